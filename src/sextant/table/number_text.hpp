#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace sextant::table {

/// Room that write_integer and write_real may use.
inline constexpr std::size_t longest_number = 32;

/// Each returns the end of what it wrote.
char* write_integer(char* out, std::int64_t value);
/// The shortest decimal that reads back as the same finite double.
char* write_real(char* out, double value);

void append_integer(std::string& out, std::int64_t value);
void append_real(std::string& out, double value);

}  // namespace sextant::table
