#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sextant/model/step_id.hpp"

// Profiles hold no job id, and node-step files no step: both are only in file names.
namespace sextant::profile {

/// The parts of "<job>_<step>_<node>.h5".
struct NodeStepName {
    std::string job;
    StepId step;
    std::string step_spelling;
    std::string node;  ///< May hold '_', '.' and even ".h5".

    /// With no step, any will do.
    [[nodiscard]] bool is_of(std::string_view job_id, const std::optional<StepId>& step_id) const {
        return job == job_id && (!step_id || step == *step_id);
    }
};

/// Takes a name or a path.
std::optional<NodeStepName> parse_node_step_name(std::string_view path);

/// Empty unless the name is one that Slurm or sh5util gives.
std::string job_in_name(std::string_view path);

}  // namespace sextant::profile
