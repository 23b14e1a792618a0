#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sextant/model/step_id.hpp"

// Where Slurm leaves node-step files: <ProfileHDF5Dir>/<user>/.
namespace sextant::profile {

/// The node-step files of a job that lie directly in `folder`, sorted. Throws Error if it cannot be listed.
std::vector<std::string> list_node_step_files(const std::string& folder, const std::string& job_id,
                                              const std::optional<StepId>& step);

/// The same for `folder`, or else for the one user's folder in it that has the job.
/// Throws Error if several have it.
std::vector<std::string> search_node_step_files(const std::string& folder, const std::string& job_id,
                                                const std::optional<StepId>& step);

}  // namespace sextant::profile
