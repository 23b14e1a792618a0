#pragma once

#include <string>
#include <vector>

namespace sextant::cli {

/// The "[ID] INPUT..." of a command that reads profiles.
struct ProfileArguments {
    std::string job_id;
    std::string step;  ///< From an ID such as 1025.1.
    std::vector<std::string> inputs;

    /// The first argument is an ID if it looks like one and is not the only input. Throws UsageError.
    static ProfileArguments from(std::vector<std::string> arguments);
};

}  // namespace sextant::cli
