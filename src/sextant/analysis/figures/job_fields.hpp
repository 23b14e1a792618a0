#pragma once

#include <string_view>

#include "sextant/analysis/figures/job_row.hpp"
#include "sextant/table/fields.hpp"

// Here, and not with the other columns, because the export stores them.
namespace sextant::analysis {

/// The columns of one job.
const table::Fields<JobRow>& job_fields();
/// The columns of one step: its job_id, run and step, then its own figures and extremes.
const table::Fields<JobRow>& step_fields();
/// What the figures rest on. They come last, as they came later than the rest.
const table::Fields<JobRow>& evidence_fields();
/// job_fields(), evidence_fields(), and those that only a run, a step or an array has.
const table::Fields<JobRow>& listing_fields();
/// One of those. Throws UsageError, which lists them.
const table::Field<JobRow>& listing_field(std::string_view name);

}  // namespace sextant::analysis
