#pragma once

#include "sextant/analysis/comparison.hpp"
#include "sextant/analysis/job_report.hpp"
#include "sextant/table/fields.hpp"

namespace sextant::analysis {

/// The columns of `sextant jobs`, and those that only a profile adds.
const table::Fields<JobReport>& report_fields();
const table::Fields<StepReport>& step_report_fields();
const table::Fields<profile::NodeSummary>& node_report_fields();
const table::Fields<Request>& advice_fields();
const table::Fields<ComparedFigure>& compared_fields();

}  // namespace sextant::analysis
