#pragma once

#include <span>
#include <string>
#include <vector>

#include "sextant/analysis/advice/recurring.hpp"
#include "sextant/base/diagnostics.hpp"
#include "sextant/input/inputs.hpp"

namespace sextant::query {

/// Reads what the latest runs of each job printed, as `job` does, and keeps the failures that only this
/// shows. Jobs with under `min_runs` get no advice, and are left out. Returns the files that were read.
std::vector<std::string> find_failures_in_output(std::span<analysis::RecurringJob> jobs, std::size_t min_runs,
                                                 std::span<const input::InputFile> output_files,
                                                 Diagnostics& diagnostics);

}  // namespace sextant::query
