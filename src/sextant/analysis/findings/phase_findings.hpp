#pragma once

#include <initializer_list>
#include <vector>

#include "sextant/analysis/findings/rule.hpp"

// What the rules about phases share. A phase is reported if it lasts `phase_min_s`, and those of its kind
// take `phase_min_share` of the job.
namespace sextant::analysis {

/// The amount that a rank's rates add up to over a phase.
double phase_sum(const std::vector<float>& rates, const Phase& phase, const StepTimeline& step);

/// One finding for each phase of these kinds, if together they matter. A long list is summed up.
Findings phase_findings(const JobReport& report, const Thresholds& thresholds,
                        std::initializer_list<Activity> activities,
                        Finding (*describe)(const JobReport&, const StepTimeline&, const Phase&));

}  // namespace sextant::analysis
