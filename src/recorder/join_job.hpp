#pragma once

// Recording a Slurm job that is already running: `record --job`.
//
// srun starts a visitor on each node, in a step that overlaps the job's own. A visitor forks a sampler for
// each task and for the batch script. It leaves when its standard input closes, which srun passes on: so the
// step ends well, and nothing is left behind if the user's terminal goes.

#include "recorder/options.hpp"

namespace sextant::recorder {

/// Both return the exit status.
int join_job(const Options& options);
int visit_node(const Options& options);

/// What a visitor prints: once, "found" with the tasks that it records and those that others do; and
/// "failed" for each journal that is incomplete.
inline constexpr std::string_view visitor_found = "found ";
inline constexpr std::string_view visitor_failed = "failed";

}  // namespace sextant::recorder
