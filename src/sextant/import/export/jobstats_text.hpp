#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/model/job.hpp"

namespace sextant::exports {

/// A JSON array with an object for each node; empty for no nodes.
std::string jobstats_text(std::span<const accounting::NodeStats> nodes);
/// Throws Error unless it is such an array.
std::vector<accounting::NodeStats> parse_jobstats_text(std::string_view text);

}  // namespace sextant::exports
