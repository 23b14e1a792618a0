#include "sextant/base/text/unicode.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>

namespace sextant {
namespace {

std::size_t columns_of(char32_t value) {
    return value < 0x7F ? 1
                        : static_cast<std::size_t>(utf8proc_charwidth(static_cast<utf8proc_int32_t>(value)));
}

}  // namespace

CodePoint decode_utf8(std::string_view text) {
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
    if (bytes[0] < 0x80) return {bytes[0], 1, true};
    utf8proc_int32_t value = 0;
    const auto length = utf8proc_iterate(bytes, static_cast<utf8proc_ssize_t>(text.size()), &value);
    if (length < 0) return {bytes[0], 1, false};
    return {static_cast<char32_t>(value), static_cast<std::size_t>(length), true};
}

bool is_control(char32_t value) {
    const bool reorders_text = (value >= 0x202A && value <= 0x202E) || (value >= 0x2066 && value <= 0x2069);
    return value < 0x20 || (value >= 0x7F && value < 0xA0) || reorders_text;
}

std::size_t escape_length(std::string_view text) {
    if (text.starts_with("\x1b]")) {
        const std::size_t end = std::min(text.find_first_of("\a\x1b", 2), text.size());
        return end + (text.substr(end).starts_with('\a') ? 1 : 0);
    }
    // Parameters follow the bracket of a control sequence, and then one final byte.
    const bool is_control_sequence = text.starts_with("\x1b[");
    std::size_t length = is_control_sequence ? 2 : 1;
    while (length < text.size() && text[length] >= ' ' && text[length] <= (is_control_sequence ? '?' : '/'))
        ++length;
    return std::min(length + 1, text.size());
}

std::string without_colours(std::string text) {
    if (text.find('\x1b') == std::string::npos) return text;
    std::string plain;
    for (std::string_view rest = text; !rest.empty();) {
        const std::size_t before = std::min(rest.find('\x1b'), rest.size());
        plain += rest.substr(0, before);
        rest.remove_prefix(before);
        const std::size_t length = rest.starts_with("\x1b[") ? escape_length(rest) : 0;
        if (length > 0 && (rest[length - 1] == 'm' || rest[length - 1] == 'K')) {
            rest.remove_prefix(length);
        } else if (!rest.empty()) {
            plain += rest.front();
            rest.remove_prefix(1);
        }
    }
    return plain;
}

std::string printable(std::string_view text) {
    if (std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; })) {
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
