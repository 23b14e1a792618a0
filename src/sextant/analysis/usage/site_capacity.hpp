#pragma once

#include <span>
#include <string>
#include <vector>

#include "sextant/analysis/usage/capacity.hpp"
#include "sextant/model/site_node.hpp"

namespace sextant::analysis {

/// Each of today's nodes for the times at which the cluster had it, and a remainder for those at which it had
/// others too. `sizes` are in order of time, and end with today's. The first also stands for all earlier
/// times.
std::vector<CapacityPool> pools_of_site(const std::string& cluster, std::span<const SiteNode> nodes,
                                        std::span<const SiteSize> sizes);

}  // namespace sextant::analysis
