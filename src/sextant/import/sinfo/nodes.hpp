#pragma once

#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/base/io/input_stream.hpp"

// What a cluster's nodes have, as sinfo lists it.
namespace sextant::sinfo {

/// A node comes once for each of its partitions.
struct Node {
    std::string name;
    std::string partition;
    double cpus = 0;
    double mem_bytes = 0;
    double gpus = 0;
};

/// Reads lines of "%N|%R|%c|%m|%G". Throws Error for any other, since a missed node would inflate
/// utilisation.
std::vector<Node> read_nodes(InputStream& input);

/// An empty `cluster` is this machine's. Throws Error if sinfo is absent, fails or lists nothing.
std::vector<Node> ask_for_nodes(const std::string& cluster, const Context& context);

}  // namespace sextant::sinfo
