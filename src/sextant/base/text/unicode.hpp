#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sextant {

struct CodePoint {
    char32_t value = 0;
    std::size_t length = 1;  ///< Bytes it takes; 1 for a byte that is not UTF-8.
    bool valid = false;
};

/// Decodes the first character of a non-empty text.
CodePoint decode_utf8(std::string_view text);

/// True for characters that a terminal would obey instead of show.
bool is_control(char32_t value);

/// Of the escape sequence that starts the text.
std::size_t escape_length(std::string_view text);

/// Without the codes for colours, as grep --color leaves them.
std::string without_colours(std::string text);

/// Spells control characters and broken UTF-8 as escapes (\n, \x1b), so that the text is safe on a terminal.
std::string printable(std::string_view text);

/// Replaces bytes that are not UTF-8 with U+FFFD, for formats that demand valid text.
std::string valid_utf8(std::string_view text);

/// Terminal columns that printable text takes.
std::size_t display_width(std::string_view text);

/// Cuts printable text to `width` columns, ending in "..." if anything was lost.
std::string shorten(std::string_view text, std::size_t width);

}  // namespace sextant
