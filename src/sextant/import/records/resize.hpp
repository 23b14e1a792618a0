#pragma once

#include <span>

#include "sextant/model/job.hpp"

namespace sextant::accounting {

/// Slurm ends a record at each resize and gives all usage to the last. This shares that CPU time among the
/// sizes by their core-seconds, and tells each how long the job had run before it. `runs` are one job's.
void join_sizes(std::span<Run* const> runs);

}  // namespace sextant::accounting
