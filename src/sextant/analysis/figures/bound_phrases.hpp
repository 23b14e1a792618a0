#pragma once

#include <string>

#include "sextant/analysis/figures/bound.hpp"

// A figure with its bound, in a sentence. Each is rounded outwards, as in tables.
namespace sextant::analysis {

/// "at least 612 MiB"
std::string bytes_in_words(double bytes, Bound bound);
/// "at most 4.1%"
std::string percent_in_words(double fraction, Bound bound);

}  // namespace sextant::analysis
