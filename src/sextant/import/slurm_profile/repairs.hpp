#pragma once

#include "sextant/model/samples.hpp"

// A file names neither its plugin nor its Slurm version, so each fault is recognised from the values.
namespace sextant::profile {

/// Fixes what Slurm's plugins record wrongly. Needs one sample for each row.
/// With `holds_amounts`, Lustre fields are never taken for running counters.
void repair_slurm_rows(const Node& node, const Series& series, bool holds_amounts, Samples& samples);

/// Gives a task's utilisation and memory their meaning where times repeat or the task has exited.
void settle_task_values(const Node& node, Repeats repeats, Samples& samples);

}  // namespace sextant::profile
