#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace sextant::analysis {

/// How a figure stands to the truth.
enum class Bound : std::uint8_t {
    exact = 0,
    lower = 1,
    upper = 2,
    estimate = 3,  ///< An upper bound on samples that were too few, and so no bound on the truth.
};

/// Of a sum of two figures, or of one figure with two flaws.
constexpr Bound operator|(Bound one, Bound other) {
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): every union of the two bits has a name.
    return static_cast<Bound>(static_cast<unsigned>(one) | static_cast<unsigned>(other));
}

constexpr Bound& operator|=(Bound& one, Bound other) {
    return one = one | other;
}

/// The truth may be higher, so the figure cannot show waste.
constexpr bool may_be_higher(Bound bound) {
    return bound == Bound::lower || bound == Bound::estimate;
}

/// The truth may be lower, so the figure cannot show shortage.
constexpr bool may_be_lower(Bound bound) {
    return bound == Bound::upper || bound == Bound::estimate;
}

constexpr std::string_view bound_name(Bound bound) {
    return std::array<std::string_view, 4>{"exact", "lower", "upper", "estimate"}.at(
        static_cast<std::size_t>(bound));
}

/// What goes before the figure in text.
constexpr std::string_view bound_mark(Bound bound) {
    return std::array<std::string_view, 4>{"", ">", "<", "~<"}.at(static_cast<std::size_t>(bound));
}

/// The same in a sentence.
constexpr std::string_view bound_words(Bound bound) {
    return std::array<std::string_view, 4>{"", "at least ", "at most ", "perhaps up to "}.at(
        static_cast<std::size_t>(bound));
}

}  // namespace sextant::analysis
