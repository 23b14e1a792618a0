#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sextant {

std::string_view trim(std::string_view text);
/// Keeps empty pieces: "a,,b" has three.
std::vector<std::string_view> split(std::string_view text, std::string_view separator);
/// Adds the items of "a, b,,c" without their blanks, leaving out empty ones.
void append_items(std::vector<std::string>& items, std::string_view list);
/// With a blank for each no-break space, as text from a mail or a web page has them.
std::string with_plain_blanks(std::string text);
std::string to_lower(std::string_view text);
bool equal_ignoring_case(std::string_view first, std::string_view second);

/// Orders sequences of digits by value, so that node2 precedes node10.
bool natural_less(std::string_view first, std::string_view second);

/// The whole text as a decimal number, or nothing.
std::optional<std::int64_t> parse_integer(std::string_view text);
/// The whole text as a finite number, or nothing.
std::optional<double> parse_real(std::string_view text);

/// "1 step", "2 steps", "4,285 jobs".
std::string count_of(std::uint64_t count, std::string_view singular);

}  // namespace sextant
