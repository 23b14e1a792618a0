#pragma once

#include "sextant/model/profile.hpp"

// A requeued job keeps its id, and its new run overwrites only the files whose names recur.
namespace sextant::profile {

/// When the step began on this node, from its first sample; nothing if there is none to read.
std::optional<FineInstant> start_of(const Node& node);

/// Fills each step's `start`, and `from_earlier_run` of steps and nodes.
void mark_earlier_runs(Profile& profile);

/// A sentence for each step that is, or has nodes, from an earlier run.
std::vector<std::string> describe_earlier_runs(const Profile& profile);

}  // namespace sextant::profile
