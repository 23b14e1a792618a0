#pragma once

#include <string>
#include <vector>

#include "sextant/model/recording.hpp"

namespace sextant::analysis {

/// A sentence for each thing that hides much of the time from the stacks: a build without -g, or a language
/// whose own functions cannot be read.
std::vector<std::string> unseen_in_stacks(const profile::Recording& recording);

}  // namespace sextant::analysis
