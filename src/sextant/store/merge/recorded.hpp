#pragma once

#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/store/merge/layout.hpp"

namespace sextant::profile {

/// The node-steps of the latest run in these journals, each with its conversion. Throws Error.
std::vector<NodeStep> recorded_node_steps(const std::vector<std::string>& journals, const Context& context);

}  // namespace sextant::profile
