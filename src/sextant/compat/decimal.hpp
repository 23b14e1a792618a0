#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>

namespace sextant::compat {

/// Room that put_unsigned and put_fixed may use: the largest double has 309 digits.
inline constexpr std::size_t longest_decimal = 328;

namespace decimal_detail {

inline constexpr auto four_digits = [] {
    std::array<char, 40'004> digits{};
    for (std::size_t number = 0; number < 10'000; ++number) {
        for (std::size_t place = 4, rest = number; place-- > 0; rest /= 10) {
            digits[(number * 4) + place] = static_cast<char>('0' + (rest % 10));
        }
    }
    return digits;
}();

/// The last `count` of four digits. Always stores four bytes, which is faster than storing fewer.
inline char* put_digits(char* out, std::uint64_t below_10000, std::size_t count) {
    std::memcpy(out, &four_digits[(below_10000 * 4) + 4 - count], 4);
    return out + count;
}

inline char* put_leading_digits(char* out, std::uint64_t below_10000) {
    const int count = 1 + int{below_10000 >= 10} + int{below_10000 >= 100} + int{below_10000 >= 1000};
    return put_digits(out, below_10000, static_cast<std::size_t>(count));
}

}  // namespace decimal_detail

/// Writes the number in decimal, and returns the end of the text.
inline char* put_unsigned(char* out, std::uint64_t value) {
    using namespace decimal_detail;
    if (value < 10'000) return put_leading_digits(out, value);
    if (value < 100'000'000) return put_digits(put_leading_digits(out, value / 10'000), value % 10'000, 4);
    const std::uint64_t high = value / 100'000'000;
    const std::uint64_t low = value % 100'000'000;
    out = high < 10'000 ? put_leading_digits(out, high) : put_unsigned(out, high);
    return put_digits(put_digits(out, low / 10'000, 4), low % 10'000, 4);
}

/// Writes exactly what printf's "%.6f" does, and returns the end of the text.
inline char* put_fixed(char* out, double value) {
    using namespace decimal_detail;
    __extension__ using Wide = unsigned __int128;
    const auto bits = std::bit_cast<std::uint64_t>(value);
    // Negative numbers, infinities and NaNs all compare above this limit.
    if (bits >= std::bit_cast<std::uint64_t>(1e13))
        return out + std::snprintf(out, longest_decimal, "%.6f", value);

    // The value is mantissa / 2^shift, so its millionths are an exact integer division, rounded half to even.
    const std::uint64_t shift = 1075 - (bits >> 52);
    std::uint64_t millionths = 0;
    if (shift < 76) {
        constexpr std::uint64_t hidden_bit = std::uint64_t{1} << 52;
        const Wide scaled = Wide{(bits & (hidden_bit - 1)) | hidden_bit} * 1'000'000;
        const Wide odd = (scaled >> shift) & 1;
        millionths = static_cast<std::uint64_t>((scaled + (Wide{1} << (shift - 1)) - 1 + odd) >> shift);
    }
    const std::uint64_t fraction = millionths % 1'000'000;
    out = put_unsigned(out, millionths / 1'000'000);
    *out++ = '.';
    return put_digits(put_digits(out, fraction / 10'000, 2), fraction % 10'000, 4);
}

}  // namespace sextant::compat
