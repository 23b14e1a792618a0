#pragma once

#include <string_view>

#include "sextant/analysis/thresholds.hpp"
#include "sextant/analysis/timeline/timeline.hpp"

namespace sextant::analysis {

/// "compute", "read", "write", "exchange", "serial", "idle"
std::string_view activity_name(Activity activity);

/// Fills in the phases of every step.
void find_phases(Timeline& timeline, const Thresholds& thresholds);

struct JobPhase {
    StepId step;
    Activity activity = Activity::compute;
    TimeSpan span;
};

/// The phases of all steps in order of time, without those in which a batch script only waits for its steps.
std::vector<JobPhase> job_phases(const Timeline& timeline);

}  // namespace sextant::analysis
