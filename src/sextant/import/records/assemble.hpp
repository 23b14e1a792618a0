#pragma once

#include "sextant/base/context.hpp"
#include "sextant/import/records/options.hpp"
#include "sextant/model/job.hpp"
#include "sextant/model/job_sink.hpp"

namespace sextant::accounting {

/// Makes jobs of set.run_storage: merges the records of one run, joins the runs of one job, and hands the
/// jobs that the filter wants to the sink, in order of id. Their runs stay in the set.
void assemble_jobs(JobSet& set, const ReadOptions& options, const Context& context, JobSink& sink);

}  // namespace sextant::accounting
