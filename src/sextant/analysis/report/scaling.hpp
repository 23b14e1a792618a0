#pragma once

#include <string>
#include <vector>

#include "sextant/analysis/report/compared_runs.hpp"

namespace sextant::analysis {

/// Against the smallest run without a doubt. A run that is not whole gets none, nor do runs of one size.
void add_speedups(ComparedRuns& all);

/// Marks the best run, and says in sentences how many to use and why. A run with a doubt does not decide.
std::vector<std::string> judge_scaling(ComparedRuns& all);

}  // namespace sextant::analysis
