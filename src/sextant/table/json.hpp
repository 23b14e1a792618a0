#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sextant/base/time/instant.hpp"
#include "sextant/table/fields.hpp"

namespace sextant::table {

/// Appends a JSON string. Control characters are escaped, and bytes that are not UTF-8 become U+FFFD.
void append_json_string(std::string& out, std::string_view text);

/// Appends a cell as a JSON value of that type.
void append_json_value(std::string& out, const Cell& cell, Type type, const Zone& zone);

/// Builds a nested document, for results that are more than one table.
class JsonBuilder {
public:
    /// `indented` is for people; otherwise the document takes one line.
    explicit JsonBuilder(Zone zone, bool indented = true) : zone_(std::move(zone)), indented_(indented) {}

    /// Names the next value or container of an object.
    JsonBuilder& key(std::string_view name);
    JsonBuilder& value(const Cell& cell);
    JsonBuilder& value(const Cell& cell, Type type);
    JsonBuilder& begin_object() { return begin('{'); }
    JsonBuilder& end_object() { return end('}'); }
    JsonBuilder& begin_array() { return begin('['); }
    JsonBuilder& end_array() { return end(']'); }

    JsonBuilder& member(std::string_view name, const Cell& cell) { return key(name).value(cell); }

    /// Adds a record's fields to the open object.
    template <typename Record>
    JsonBuilder& members(const Fields<Record>& fields, const Record& record) {
        for (const auto& field : fields) key(field.column.name).value(field.get(record), field.column.type);
        return *this;
    }

    /// Adds an array with one object for each record.
    template <typename Record, typename Records>
    JsonBuilder& records(const Fields<Record>& fields, const Records& all) {
        begin_array();
        for (const Record& record : all) begin_object().members(fields, record).end_object();
        return end_array();
    }

    /// The document, with a final newline.
    [[nodiscard]] std::string finish() const { return text_ + '\n'; }

private:
    JsonBuilder& begin(char bracket);
    JsonBuilder& end(char bracket);
    void separate();
    void start_line();

    Zone zone_;
    bool indented_;
    std::string text_;
    std::size_t depth_ = 0;
    bool container_is_empty_ = true;
    bool after_key_ = false;
};

}  // namespace sextant::table
