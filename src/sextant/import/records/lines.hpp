#pragma once

#include <cstddef>
#include <string_view>

namespace sextant::accounting {

/// How many lines of other text may stand above the records.
inline constexpr std::size_t max_title_lines = 50;

/// Takes a line off the text, without its LF or CRLF.
std::string_view take_line(std::string_view& text);

/// A shell's prompt, with or without a command, as text copied from a terminal has: "[ann@login1 ~]$ ".
bool is_prompt(std::string_view line);

}  // namespace sextant::accounting
