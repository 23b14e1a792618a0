#pragma once

#include "sextant/analysis/report/job_report.hpp"
#include "sextant/table/fields.hpp"

namespace sextant::query {

/// The columns of `sextant jobs`, and those that only a profile adds.
const table::Fields<analysis::JobReport>& report_fields();
const table::Fields<analysis::StepReport>& step_report_fields();
const table::Fields<profile::NodeSummary>& node_report_fields();
const table::Fields<analysis::Request>& advice_fields();

}  // namespace sextant::query
