#pragma once

#include <functional>
#include <span>
#include <vector>

#include "sextant/analysis/report/job_report.hpp"

// One report on several jobs that were submitted as one.
namespace sextant::analysis {

/// Only some tasks, which stand for the others, are given to `circumstances_of`.
JobReport explain_array(std::span<const accounting::Job> tasks, const Thresholds& thresholds,
                        const std::function<Circumstances(const accounting::Job&)>& circumstances_of = {});

/// From the reports on its parts, in order.
JobReport explain_het_job(std::vector<JobReport> parts);

}  // namespace sextant::analysis
