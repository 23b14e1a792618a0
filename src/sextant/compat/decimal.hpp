#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdio>

#include "sextant/base/text/digits.hpp"

namespace sextant::compat {

/// Room that put_unsigned and put_fixed may use: the largest double has 309 digits.
inline constexpr std::size_t longest_decimal = 328;

/// Writes exactly what printf's "%.6f" does, and returns the end of the text.
inline char* put_fixed(char* out, double value) {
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
    return put_digits(put_digits(out, fraction / 10'000, 2), fraction % 10'000);
}

}  // namespace sextant::compat
