#pragma once

#include "sextant/import/records/filter.hpp"
#include "sextant/model/job.hpp"

namespace sextant::accounting {

/// Makes set.jobs from set.run_storage: merges the records of one run, joins the runs of one job, and
/// keeps the jobs that the filter wants.
/// Returns how many jobs were left out only because they lack the time that the filter asks about.
std::size_t assemble_jobs(JobSet& set, const Filter& filter, unsigned threads = 1);

}  // namespace sextant::accounting
