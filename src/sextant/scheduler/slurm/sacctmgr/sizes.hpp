#pragma once

#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/base/io/input_stream.hpp"
#include "sextant/model/site_node.hpp"

// How a cluster has grown and shrunk, as its database remembers.
namespace sextant::sacctmgr {

/// Reads events as lines of "TimeStart|TRES|ClusterNodes", and returns them in order of time. Throws Error
/// for any other line.
std::vector<SiteSize> read_sizes(InputStream& input);

/// An empty `cluster` is this machine's. Empty if there is no database, or it keeps its events private.
std::vector<SiteSize> ask_for_sizes(const std::string& cluster, const Context& context);

}  // namespace sextant::sacctmgr
