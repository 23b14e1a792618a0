#pragma once

#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/model/scheduler.hpp"
#include "sextant/model/site_node.hpp"

// What this machine's scheduler says of the site.
namespace sextant::input {

/// The one that $SEXTANT_SCHEDULER names, else one whose commands are on PATH, at best one that is set up.
/// Null if there is none.
const accounting::Scheduler* site_scheduler();
/// Whether it can be asked for more than one job by its id.
bool site_lists_jobs();

/// Whether Slurm is set up to write profiles.
bool site_has_profiles();

/// The folders in which a job's files wait to be merged: Slurm's, else this one, and those of its recordings.
std::vector<std::string> usual_merge_places(const std::string& raw_id, bool with_recordings);

/// An empty `cluster` is this machine's. Throws Error if Slurm does not list any.
std::vector<SiteNode> site_nodes(const std::string& cluster, const Context& context);
/// In order of time; empty if Slurm does not say.
std::vector<SiteSize> site_sizes(const std::string& cluster, const Context& context);

}  // namespace sextant::input
