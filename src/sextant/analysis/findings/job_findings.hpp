#pragma once

#include <vector>

#include "sextant/analysis/job_report.hpp"

// The parts of explain_job(). Each reads the report as far as it has been filled in.
namespace sextant::analysis {

/// How the job ended or was interrupted, and what is wrong with its data.
void add_outcome_findings(JobReport& report, const Thresholds& thresholds);

/// What was allocated and unused, or nearly used up.
void add_resource_findings(JobReport& report, const Thresholds& thresholds);

/// The nodes that did no work while others did.
std::vector<std::string> idle_nodes(const JobReport& report, const Thresholds& thresholds);

/// Needs the findings.
Advice advise_job(const JobReport& report, const Thresholds& thresholds);

}  // namespace sextant::analysis
