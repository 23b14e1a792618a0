#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "sextant/store/merge/layout.hpp"

namespace sextant::profile {

/// Reads each node-step file and its copy in the job file afresh, and deletes it if the copy has all of it.
/// Any other is reported and kept. Returns how many were deleted.
std::size_t remove_merged_sources(const std::vector<NodeStep>& sources, const std::string& job_file,
                                  JobLayout layout, const Context& context);

}  // namespace sextant::profile
