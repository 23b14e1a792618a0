#pragma once

#include <functional>
#include <span>
#include <vector>

#include "sextant/analysis/report/job_report.hpp"

// One report on several jobs that were submitted as one.
namespace sextant::analysis {

/// How much of a job's output file is read.
enum class OutputDepth : bool { brief, full };
using JobContextOf = std::function<JobContext(const accounting::Job&, OutputDepth)>;

/// However many tasks there are, `job_context_of` is asked for a bounded number.
JobReport explain_array(std::span<const accounting::Job> tasks, const Thresholds& thresholds,
                        const JobContextOf& job_context_of = {});

/// From the reports on its parts, in order.
JobReport explain_het_job(std::vector<JobReport> parts);

}  // namespace sextant::analysis
