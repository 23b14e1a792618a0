#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

// Printing numbers is most of the work of a large CSV. Each function returns the end of what it wrote, and
// may overwrite three bytes past it.
namespace sextant {

/// "0000" to "9999", and padding.
[[gnu::visibility("hidden")]] extern const std::array<char, 40'004> four_digits;

/// The last `count` of four digits. Always stores four bytes, which is faster than storing fewer.
inline char* put_digits(char* out, std::uint64_t below_10000, std::size_t count = 4) {
    std::memcpy(out, &four_digits[(below_10000 * 4) + 4 - count], 4);
    return out + count;
}

inline char* put_leading_digits(char* out, std::uint64_t below_10000) {
    const int count = 1 + int{below_10000 >= 10} + int{below_10000 >= 100} + int{below_10000 >= 1000};
    return put_digits(out, below_10000, static_cast<std::size_t>(count));
}

inline char* put_unsigned(char* out, std::uint64_t value) {
    if (value < 10'000) return put_leading_digits(out, value);
    if (value < 100'000'000) return put_digits(put_leading_digits(out, value / 10'000), value % 10'000);
    const std::uint64_t high = value / 100'000'000;
    const std::uint64_t low = value % 100'000'000;
    out = high < 10'000 ? put_leading_digits(out, high) : put_unsigned(out, high);
    return put_digits(put_digits(out, low / 10'000), low % 10'000);
}

}  // namespace sextant
