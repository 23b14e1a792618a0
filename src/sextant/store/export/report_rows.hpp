#pragma once

#include "sextant/analysis/report/job_report.hpp"
#include "sextant/store/export/matching.hpp"
#include "sextant/store/export/schema.hpp"

// The tables that are made from a job's report. The schemas lack the leading columns that name the job.
namespace sextant::store {

table::Schema job_schema();
table::Schema step_schema();

void add_entry(Rows& rows, const Entry& entry);
void add_job(Rows& rows, const Entry& entry, const analysis::JobReport& report);
void add_steps(Rows& rows, const Entry& entry, const analysis::JobReport& report);
void add_findings(Rows& rows, const Entry& entry, const analysis::JobReport& report);
void add_recording_tables(Rows& rows, const Entry& entry, const analysis::JobReport& report);

}  // namespace sextant::store
