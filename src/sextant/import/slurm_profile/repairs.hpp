#pragma once

#include <limits>

#include "sextant/model/samples.hpp"

// A file names neither its plugin nor its Slurm version, so each fault is recognised from the values.
namespace sextant::profile {

inline constexpr double unknown_value = std::numeric_limits<double>::quiet_NaN();

/// Mends what Slurm's plugins record wrongly, and differences counters. Needs one sample for each row.
void repair_recording(const Node& node, const Series& series, Samples& samples);

/// Gives a task's utilisation and memory their meaning where times repeat or the task has exited.
void settle_task_values(const Node& node, Repeats repeats, Samples& samples);

}  // namespace sextant::profile
