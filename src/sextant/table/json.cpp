#include "sextant/table/json.hpp"

#include <fmt/format.h>

#include <utility>

#include "sextant/base/text/unicode.hpp"
#include "sextant/table/number_text.hpp"

namespace sextant::table {

void append_json_string(std::string& out, std::string_view text) {
    out += '"';
    while (!text.empty()) {
        const CodePoint point = decode_utf8(text);
        if (!point.valid) {
            out += "\\ufffd";
        } else if (point.value == '"' || point.value == '\\') {
            out += '\\';
            out += text.front();
        } else if (point.value == '\n') {
            out += "\\n";
        } else if (is_control(point.value)) {
            out += fmt::format("\\u{:04x}", static_cast<unsigned>(point.value));
        } else {
            out += text.substr(0, point.length);
        }
        text.remove_prefix(point.length);
    }
    out += '"';
}

void append_json_value(std::string& out, const Cell& cell, Type type, const Zone& zone) {
    const auto* integer = std::get_if<std::int64_t>(&cell.value());
    if (!cell.known()) {
        out += "null";
    } else if (const auto text = cell.text()) {
        append_json_string(out, *text);
    } else if (type == Type::boolean) {
        out += cell.number().value() != 0 ? "true" : "false";
    } else if (type == Type::instant) {
        append_json_string(
            out, zone.format_iso(integer != nullptr ? *integer : std::llround(cell.number().value())));
    } else if (integer != nullptr) {
        append_integer(out, *integer);
    } else {
        append_real(out, type == Type::integer ? std::round(cell.number().value()) : cell.number().value());
    }
}

JsonBuilder& JsonBuilder::key(std::string_view name) {
    separate();
    append_json_string(text_, name);
    text_ += indented_ ? ": " : ":";
    after_key_ = true;
    return *this;
}

JsonBuilder& JsonBuilder::value(const Cell& cell) {
    return value(cell, Type::real);
}

JsonBuilder& JsonBuilder::value(const Cell& cell, Type type) {
    separate();
    append_json_value(text_, cell, type, zone_);
    return *this;
}

JsonBuilder& JsonBuilder::begin(char bracket) {
    separate();
    text_ += bracket;
    ++depth_;
    container_is_empty_ = true;
    return *this;
}

JsonBuilder& JsonBuilder::end(char bracket) {
    --depth_;
    if (!container_is_empty_) start_line();
    text_ += bracket;
    container_is_empty_ = false;
    return *this;
}

void JsonBuilder::separate() {
    if (std::exchange(after_key_, false) || depth_ == 0) return;
    if (!std::exchange(container_is_empty_, false)) text_ += ',';
    start_line();
}

void JsonBuilder::start_line() {
    if (!indented_) return;
    text_ += '\n';
    text_.append(2 * depth_, ' ');
}

}  // namespace sextant::table
