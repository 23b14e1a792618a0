#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sextant/profile/step_id.hpp"

namespace sextant::cli {

/// An argument such as 1025, 1025.batch or 1016_3.
struct TypedJob {
    std::string id;
    std::optional<profile::StepId> step;

    /// Empty unless the text looks like one.
    static std::optional<TypedJob> parse(const std::string& text);
    /// Not an array task's id, a list or the like.
    [[nodiscard]] bool is_raw() const;
    /// Throws UsageError, which says how to find the raw id.
    void require_raw_id() const;
};

/// The "[ID] INPUT..." of a command that reads profiles.
struct ProfileArguments {
    std::string job_id;
    std::optional<profile::StepId> step;  ///< From an ID such as 1025.1.
    std::vector<std::string> inputs;

    /// The first argument is an ID if it looks like one and is not the only input. Throws UsageError.
    static ProfileArguments from(std::vector<std::string> arguments);
};

}  // namespace sextant::cli
