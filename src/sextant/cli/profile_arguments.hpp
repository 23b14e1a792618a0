#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sextant/model/step_id.hpp"

namespace sextant::cli {

/// An argument such as 1025 or 1025.batch.
struct TypedJob {
    std::string id;
    std::optional<StepId> step;

    /// Empty unless the text looks like one. For an array task's id or the like that names no file, throws
    /// UsageError, which says how to find the raw id.
    static std::optional<TypedJob> parse(const std::string& text);
};

/// The "[ID] INPUT..." of a command that reads profiles.
struct ProfileArguments {
    std::string job_id;
    std::optional<StepId> step;  ///< From an ID such as 1025.1.
    std::vector<std::string> inputs;

    /// The first argument is an ID if it looks like one and is not the only input. Throws UsageError.
    static ProfileArguments from(std::vector<std::string> arguments);
};

}  // namespace sextant::cli
