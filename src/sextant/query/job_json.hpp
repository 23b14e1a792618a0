#pragma once

#include "sextant/analysis/report/job_report.hpp"
#include "sextant/analysis/stacks/choice.hpp"
#include "sextant/table/json.hpp"

namespace sextant::query {

/// Adds one object: the job's fields, with its steps, nodes, phases, findings and advice.
void add_job_json(table::JsonBuilder& json, const analysis::JobReport& report,
                  const analysis::StackChoice& choice = {});

}  // namespace sextant::query
