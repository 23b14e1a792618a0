#pragma once

#include "sextant/model/job.hpp"

// How a run ended, where its state alone does not say.
namespace sextant::analysis {

/// The signal that ended a run or step, or 0. A shell reports its child's as a status of 128 more.
int ending_signal(const accounting::Record& record);

/// Slurm stopped it at its limit, or it died of the warning that `sbatch --signal` sends just before.
bool timed_out(const accounting::Run& run);

/// Neither it nor a step was cut short. A record without a state is taken to have finished.
bool ran_to_end(const accounting::Run& run);

}  // namespace sextant::analysis
