#pragma once

#include <optional>
#include <string>

#include "sextant/store/prune/prune.hpp"

namespace sextant::store {

/// The part of a folder's real path below the site's store, such as "" or "alice/"; nothing if it is
/// elsewhere.
std::optional<std::string> path_below_store(const std::string& folder);

/// As prune_recordings(), for the jobs at or below that place. It keeps those that Slurm lists as running
/// and, unless a user is removed, those whose journals no export holds as they are now.
PruneResult prune_store(const std::string& place, const PruneRequest& request, const Context& context);

}  // namespace sextant::store
