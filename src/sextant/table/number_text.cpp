#include "sextant/table/number_text.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "sextant/base/text/digits.hpp"

namespace sextant::table {

char* write_integer(char* out, std::int64_t value) {
    if (value >= 0) return put_unsigned(out, static_cast<std::uint64_t>(value));
    return std::to_chars(out, out + longest_number, value).ptr;
}

char* write_real(char* out, double value) {
    constexpr std::int64_t scale = 10'000;
    // Most measurements have at most four decimals. Up to 15 digits, those that read back are the shortest.
    if (value >= 0 && value < 1e11) {
        const auto scaled = static_cast<std::int64_t>(
            value * scale + 0.5);  // NOLINT(bugprone-incorrect-roundings): checked below
        if (static_cast<double>(scaled) / scale == value) {
            out = write_integer(out, scaled / scale);
            if (scaled % scale == 0) return out;
            *out++ = '.';
            out = put_digits(out, static_cast<std::uint64_t>(scaled % scale));
            while (out[-1] == '0') --out;
            return out;
        }
    }
    if (std::abs(value) < 1e15 && value == std::trunc(value))
        return write_integer(out, static_cast<std::int64_t>(value));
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
