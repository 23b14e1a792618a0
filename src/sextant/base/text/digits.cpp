#include "sextant/base/text/digits.hpp"

namespace sextant {

constexpr std::array<char, 40'004> four_digits = [] {
    std::array<char, 40'004> digits{};
    for (std::size_t number = 0; number < 10'000; ++number) {
        for (std::size_t place = 4, rest = number; place-- > 0; rest /= 10)
            digits[(number * 4) + place] = static_cast<char>('0' + (rest % 10));
    }
    return digits;
}();

}  // namespace sextant
