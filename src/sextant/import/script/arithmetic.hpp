#pragma once

#include <functional>
#include <optional>
#include <string_view>

namespace sextant::batch {

using NumberOfVariable = std::function<std::optional<double>(std::string_view name)>;

/// The value of what stands in "$(( ))", where division drops the remainder. Decimals are taken too, as in
/// bc. Nothing if it cannot be worked out; `variable` is still asked for every name.
std::optional<double> evaluate_arithmetic(std::string_view expression, const NumberOfVariable& variable);

/// The length of the variable's name that the text starts with.
std::size_t name_length(std::string_view text);

}  // namespace sextant::batch
