#pragma once

#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/base/io/input_stream.hpp"
#include "sextant/model/site_node.hpp"

// What a cluster's nodes have, as sinfo lists it.
namespace sextant::sinfo {

/// Reads lines of "%N|%R|%c|%m|%G". Throws Error for any other, since a missed node would inflate
/// utilisation.
std::vector<SiteNode> read_nodes(InputStream& input);

/// An empty `cluster` is this machine's. Throws Error if sinfo is absent, fails or lists nothing.
std::vector<SiteNode> ask_for_nodes(const std::string& cluster, const Context& context);

}  // namespace sextant::sinfo
