#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/model/recent_use.hpp"

namespace sextant::squeue {

/// squeue's rows, each of which stops at `ending`.
RunningJobs read_running_jobs(std::string_view answer, std::string_view ending, const Context& context);

/// The running jobs of these users, or with none of all, from one call. Throws Error if Slurm does not
/// answer.
RunningJobs ask_for_running(const std::vector<std::string>& users, const Context& context);

}  // namespace sextant::squeue
