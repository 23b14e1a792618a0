#include "sextant/base/text/unicode.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

namespace sextant {
namespace {

// The C library's width tables, whatever locale the user has.
std::size_t columns_of(char32_t value) {
    if (value < 0x300) return 1;
    static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    if (utf8 == nullptr) return 1;
    const locale_t previous = ::uselocale(utf8);
    const int width = ::wcwidth(static_cast<wchar_t>(value));
    ::uselocale(previous);
    return width < 0 ? 1 : static_cast<std::size_t>(width);
}

}  // namespace

CodePoint decode_utf8(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text.front());
    if (lead < 0x80) return {lead, 1, true};
    const CodePoint broken{lead, 1, false};
    const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return broken;
    char32_t value = lead & (0x7FU >> length);
    for (std::size_t index = 1; index < length; ++index) {
        const auto next = static_cast<unsigned char>(text[index]);
        if ((next & 0xC0U) != 0x80) return broken;
        value = (value << 6U) | (next & 0x3FU);
    }
    const bool overlong = (length == 3 && value < 0x800) || (length == 4 && value < 0x10000);
    const bool surrogate = value >= 0xD800 && value <= 0xDFFF;
    return overlong || surrogate || value > 0x10FFFF ? broken : CodePoint{value, length, true};
}

bool is_control(char32_t value) {
    const bool reorders_text = (value >= 0x202A && value <= 0x202E) || (value >= 0x2066 && value <= 0x2069);
    return value < 0x20 || (value >= 0x7F && value < 0xA0) || reorders_text;
}

std::string printable(std::string_view text) {
    if (std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; })) {
        return std::string(text);
    }
    std::string shown;
    while (!text.empty()) {
        const CodePoint point = decode_utf8(text);
        const auto value = static_cast<unsigned>(point.value);
        if (point.valid && !is_control(value)) {
            shown += text.substr(0, point.length);
        } else if (value == '\n') {
            shown += "\\n";
        } else if (value == '\t') {
            shown += "\\t";
        } else {
            shown += point.length == 1 ? fmt::format("\\x{:02x}", value) : fmt::format("\\u{:04x}", value);
        }
        text.remove_prefix(point.length);
    }
    return shown;
}

std::string valid_utf8(std::string_view text) {
    std::string valid;
    while (!text.empty()) {
        const CodePoint point = decode_utf8(text);
        valid += point.valid ? text.substr(0, point.length) : "\uFFFD";
        text.remove_prefix(point.length);
    }
    return valid;
}

std::size_t display_width(std::string_view text) {
    std::size_t width = 0;
    while (!text.empty()) {
        const CodePoint point = decode_utf8(text);
        width += columns_of(point.value);
        text.remove_prefix(point.length);
    }
    return width;
}

std::string shorten(std::string_view text, std::size_t width) {
    if (display_width(text) <= width) return std::string(text);
    const std::string ellipsis(std::min<std::size_t>(3, width), '.');
    std::size_t end = 0;
    for (std::size_t used = ellipsis.size();;) {
        const CodePoint point = decode_utf8(text.substr(end));
        used += columns_of(point.value);
        if (used > width) break;
        end += point.length;
    }
    return std::string(text.substr(0, end)) + ellipsis;
}

}  // namespace sextant
