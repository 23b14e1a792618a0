#pragma once

#include "sextant/analysis/job_report.hpp"
#include "sextant/store/export/store.hpp"

// The tables that are made from a job's report. The schemas lack the leading columns that name the job.
namespace sextant::store {

table::Schema job_schema();
table::Schema step_schema();

void add_job(Store& store, const Entry& entry, const analysis::JobReport& report);
void add_steps(Store& store, const Entry& entry, const analysis::JobReport& report);
void add_findings(Store& store, const Entry& entry, const analysis::JobReport& report);

}  // namespace sextant::store
