#include "sextant/table/number_text.hpp"

#include <array>
#include <charconv>
#include <cmath>

namespace sextant::table {

char* write_integer(char* out, std::int64_t value) {
    return std::to_chars(out, out + longest_number, value).ptr;
}

char* write_real(char* out, double value) {
    // Whole numbers are common (bytes, watts), and several times quicker to print as integers.
    if (std::abs(value) < 1e15 && value == static_cast<double>(static_cast<std::int64_t>(value))) {
        return write_integer(out, static_cast<std::int64_t>(value));
    }
    return std::to_chars(out, out + longest_number, value).ptr;
}

void append_integer(std::string& out, std::int64_t value) {
    std::array<char, longest_number> digits;
    out.append(digits.data(), write_integer(digits.data(), value));
}

void append_real(std::string& out, double value) {
    std::array<char, longest_number> digits;
    out.append(digits.data(), write_real(digits.data(), value));
}

}  // namespace sextant::table
