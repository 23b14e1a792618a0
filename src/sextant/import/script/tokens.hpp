#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sextant/import/script/shell.hpp"

namespace sextant::batch {

using Tokens = std::vector<ShellWord>;

/// Splits the words that hold several options, or code in another language. "a = 4" and "a(4)" become "a=4".
Tokens tokens_of(std::span<const ShellWord> words);

/// The name in "$THREADS" or "${THREADS}"; otherwise empty.
std::string_view sole_variable(std::string_view source);

}  // namespace sextant::batch
