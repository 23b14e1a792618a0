#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace sextant::accounting {

/// Takes leading digits, at most 18. -1 if there are none.
[[gnu::always_inline]] inline std::int64_t take_digits(std::string_view& text) {
    const char* const start = text.data();
    const char* const end = start + std::min<std::size_t>(text.size(), 18);
    const char* at = start;
    std::int64_t value = 0;
    for (; at != end; ++at) {
        const unsigned digit = static_cast<unsigned char>(*at) - unsigned{'0'};
        if (digit > 9) break;
        value = value * 10 + digit;
    }
    text.remove_prefix(static_cast<std::size_t>(at - start));
    return at == start ? -1 : value;
}

inline bool take_char(std::string_view& text, char character) {
    if (!text.starts_with(character)) return false;
    text.remove_prefix(1);
    return true;
}

}  // namespace sextant::accounting
