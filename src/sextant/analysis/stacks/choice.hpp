#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sextant/analysis/stacks/selection.hpp"
#include "sextant/analysis/timeline/timeline.hpp"
#include "sextant/model/recording.hpp"

namespace sextant::analysis {

/// The part of a job whose stacks a user asked for. What is given must all hold.
struct StackChoice {
    std::optional<std::int64_t> rank;
    std::string phase;             ///< A number from 1 in job_phases(), or an activity's name.
    std::optional<double> from_s;  ///< Since the job started, as is the next.
    std::optional<double> to_s;
    bool last_command = false;  ///< The recorded command that ended last.
    bool recent = false;        ///< The windows that reach into the last half minute that has any.

    [[nodiscard]] bool needs_timeline() const { return !phase.empty() || from_s || to_s || recent; }
    [[nodiscard]] bool is_whole_job() const { return !rank && !last_command && !needs_timeline(); }
};

/// Empty for a job without stacks.
struct ChosenStacks {
    std::shared_ptr<const profile::Stacks> stacks = std::make_shared<profile::Stacks>();
    StackFilter filter;
    StackSelection selection;
    std::string part;  ///< "rank 3, 10s to 20s"; empty for the whole job or command.
    /// Of the CPU time that was used. Unknown for a span of time.
    std::optional<double> sampled_share;
};

/// Fewer samples than this say nothing.
inline constexpr double fewest_samples = 20;

/// `recording` may be null. Throws Error if the job has no such part.
ChosenStacks choose_stacks(const profile::Recording* recording, const Timeline& timeline = {},
                           const StackChoice& choice = {});

}  // namespace sextant::analysis
