#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/model/field_registry.hpp"

namespace sextant::profile {

/// "Tasks", "Energy", "Network", "Filesystem", "GPUs", "Processes", "Other"
std::string_view name_of(SeriesKind kind);
std::string_view name_of(FieldKind kind);

/// What a series measures, which decides how it counts towards its job.
enum class Scope {
    task,    ///< One of the job's tasks. These add up.
    shared,  ///< A node or a device. Each moment counts once, however many steps recorded it.
    detail,  ///< A part of a task, which has counted it already.
};

Scope scope_of(SeriesKind kind);

inline bool adds_over_time(FieldKind kind) {
    return kind == FieldKind::amount || kind == FieldKind::counter;
}

/// An entry of the registry, written as its name: timeline["cpu_s"]. A wrong name does not compile.
class FieldId {
public:
    consteval FieldId(const char* name) {
        while (index_ < field_registry.size() && field_registry[index_].name != name) ++index_;
        if (index_ == field_registry.size()) throw std::logic_error("no such field in the registry");
    }

    /// The entries that pass a test, in the registry's order.
    template <typename Test>
    static std::vector<FieldId> where(Test test) {
        std::vector<FieldId> found;
        for (FieldId id; id.index_ < field_registry.size(); ++id.index_) {
            if (test(field_registry[id.index_])) found.push_back(id);
        }
        return found;
    }

    [[nodiscard]] constexpr std::size_t index() const { return index_; }
    constexpr const FieldEntry* operator->() const { return &field_registry[index_]; }
    bool operator==(const FieldId&) const = default;

private:
    FieldId() = default;

    std::size_t index_ = 0;
};

/// One value for each entry of the registry.
template <typename Value>
class ByField {
public:
    Value& operator[](FieldId id) { return values_[id.index()]; }
    const Value& operator[](FieldId id) const { return values_[id.index()]; }

private:
    std::array<Value, field_registry.size()> values_{};
};

const std::vector<FieldId>& totalled_fields();
/// In order of their charts' places.
const std::vector<FieldId>& charted_fields();
const std::vector<FieldId>& fields_by_rank();

/// The column of a field's total.
table::Column total_column(FieldId id);

/// One column of a series, as its source stores it.
struct Field {
    std::string name;  ///< As stored: "RSS".
    bool is_real = false;

    std::string key;  ///< Our column: "rss_bytes".
    FieldKind kind = FieldKind::unknown;
    double scale = 1;  ///< From the stored unit to the key's.
    table::Unit unit = table::Unit::none;
    std::string stored_unit;
    std::string meaning;
    std::optional<FieldId> id;  ///< Nothing for a field that the registry lacks.

    [[nodiscard]] bool adds_over_time() const { return profile::adds_over_time(kind); }
    /// True for the stored name or the key, ignoring case and underscores, and for the old manual's
    /// spellings.
    [[nodiscard]] bool is_called(std::string_view wanted) const;
};

/// In stored order.
using FieldList = std::vector<Field>;

/// A field stored as real numbers, under the registry's name and in its unit. A source that stores an amount
/// as a running total then sets the kind to FieldKind::counter.
Field field_for(FieldId id);

inline table::Column step_column() {
    return {"step", table::Type::text, table::Unit::none, "Number, batch, extern or interactive"};
}

/// A name without case or separators, and in today's spelling: "Read_Megabytes" gives "readmb".
std::string plain_field_name(std::string_view name);

/// Where the list has that field.
std::optional<std::size_t> find_field(const FieldList& fields, FieldId id);

}  // namespace sextant::profile
