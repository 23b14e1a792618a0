#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/input/profiles.hpp"
#include "sextant/model/step_id.hpp"

namespace sextant::input {

/// The "[ID[.STEP]] INPUT..." of a command that reads only profiles.
struct ProfileLocator {
    std::string id;
    std::optional<StepId> step;
    std::vector<std::string> inputs;  ///< With none, the job is looked for on the cluster.

    /// The first argument is an id if it looks like one. Throws UsageError for an array task's id or the like
    /// if no sacct will be asked for its raw id.
    static ProfileLocator from(std::vector<std::string> arguments, bool may_ask_sacct);
};

/// Like from(), but a lone argument that names a file or folder is an input. Throws UsageError if there is
/// none.
ProfileLocator locate_profiles(const std::vector<std::string>& arguments);

/// Throws Error if there is none.
std::vector<profile::JobFiles> find_profiles(const ProfileLocator& locator, const Context& context);

}  // namespace sextant::input
