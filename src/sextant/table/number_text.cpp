#include "sextant/table/number_text.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

namespace sextant::table {

namespace {

constexpr std::uint32_t quad = 10'000;

// "0000" to "9999": four digits a step are three times quicker than std::to_chars.
constexpr auto digit_quads = [] {
    std::array<char, std::size_t{4} * quad + 3> digits{};
    for (std::uint32_t value = 0; value < quad; ++value) {
        for (std::uint32_t rest = value, place = 4; place-- > 0; rest /= 10)
            digits[4 * value + place] = static_cast<char>('0' + rest % 10);
    }
    return digits;
}();

char* write_quad(char* out, std::uint64_t value) {
    std::memcpy(out, &digit_quads[4 * value], 4);
    return out + 4;
}

char* write_leading_quad(char* out, std::uint64_t value) {
    const std::size_t zeros = (value < 1000 ? 1 : 0) + (value < 100 ? 1 : 0) + (value < 10 ? 1 : 0);
    std::memcpy(out, &digit_quads[4 * value + zeros], 4);
    return out + 4 - zeros;
}

}  // namespace

char* write_integer(char* out, std::int64_t value) {
    constexpr std::uint64_t two_quads = std::uint64_t{quad} * quad;
    const auto size = static_cast<std::uint64_t>(value);
    if (size < quad) return write_leading_quad(out, size);
    if (size < two_quads) return write_quad(write_leading_quad(out, size / quad), size % quad);
    if (size >= two_quads * quad) return std::to_chars(out, out + longest_number, value).ptr;
    out = write_leading_quad(out, size / two_quads);
    return write_quad(write_quad(out, size % two_quads / quad), size % quad);
}

char* write_real(char* out, double value) {
    // Most measurements have at most four decimals. Up to 15 digits, those that read back are the shortest.
    if (value >= 0 && value < 1e11) {
        const auto scaled = static_cast<std::int64_t>(
            value * quad + 0.5);  // NOLINT(bugprone-incorrect-roundings): checked below
        if (static_cast<double>(scaled) / quad == value) {
            out = write_integer(out, scaled / quad);
            if (scaled % quad == 0) return out;
            *out++ = '.';
            out = write_quad(out, scaled % quad);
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
