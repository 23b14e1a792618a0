#pragma once

#include <span>
#include <string>

#include "sextant/base/context.hpp"
#include "sextant/import/records/collector.hpp"
#include "sextant/model/job.hpp"

// What only a running cluster can say of a job.
namespace sextant::slurm {

/// The job that this user submitted last, of this name if one is given. Empty if there is none.
/// Throws Error if none was found and Slurm failed to answer.
std::string latest_job_id(const std::string& name, const accounting::ReadOptions& options,
                          const Context& context);

/// Those that the options ask for.
accounting::RecordCollector collect_from_sacct(const accounting::ReadOptions& options,
                                               const Context& context);

/// The records of the one id in the filter: sacct's and, unless the job ended long ago, the controller's
/// news.
accounting::JobSet ask_about_job(const accounting::ReadOptions& options, const Context& context);

/// Adds what the running ones among `jobs`, which are in `set`, have used so far. It calls sstat once.
void ask_use_so_far(accounting::JobSet& set, std::span<const accounting::Job> jobs,
                    const accounting::ReadOptions& options, const Context& context);

}  // namespace sextant::slurm
