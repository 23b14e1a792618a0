#pragma once

#include <string>
#include <vector>

#include "sextant/analysis/job_report.hpp"
#include "sextant/input/jobs.hpp"

namespace sextant::query {

/// A report, and the records that it points into.
struct LoadedJob {
    accounting::JobSet records;
    analysis::JobReport report;
    std::vector<std::string> files;  ///< All that were read.
};

/// Which job is wanted, and where to look.
struct JobQuery {
    std::string id;  ///< Empty if the inputs hold just one job.
    std::vector<std::string> inputs;
    /// Searched only once the job is known, so that they may hold many.
    std::vector<std::string> shared_inputs;

    /// Takes an argument as the id if it looks like one and is not a file, else as an input.
    void take_id_or_input(const std::string& argument);
};

/// Finds a job's record and profile, and explains it. With no inputs it asks sacct and looks in Slurm's
/// profile folder. Throws Error if it finds neither.
LoadedJob load_job(const JobQuery& query, const accounting::ReadOptions& options,
                   const analysis::Thresholds& thresholds, const Context& context);

/// Whether an input is a file for the profile reader, not one of job records.
bool is_profile_input(const std::string& path);

}  // namespace sextant::query
