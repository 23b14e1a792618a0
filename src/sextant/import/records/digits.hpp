#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace sextant::accounting {

/// Takes leading digits, at most 18. -1 if there are none.
[[gnu::always_inline]] inline std::int64_t take_digits(std::string_view& text) {
    const std::size_t max_length = std::min<std::size_t>(text.size(), 18);
    std::int64_t value = 0;
    std::size_t length = 0;
    for (; length < max_length && text[length] >= '0' && text[length] <= '9'; ++length) {
        value = value * 10 + (text[length] - '0');
    }
    text.remove_prefix(length);
    return length == 0 ? -1 : value;
}

inline bool take_char(std::string_view& text, char character) {
    if (!text.starts_with(character)) return false;
    text.remove_prefix(1);
    return true;
}

}  // namespace sextant::accounting
