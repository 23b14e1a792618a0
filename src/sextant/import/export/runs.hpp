#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "sextant/import/export/members.hpp"
#include "sextant/import/export/reader.hpp"
#include "sextant/model/job.hpp"

namespace sextant::exports {

/// Which jobs of a part to read, and how much of them.
struct RunsWanted {
    const Keys* keys = nullptr;  ///< Null for all.
    bool steps = true;
    bool job_keys = true;
    std::vector<std::string> unread_columns;
};

/// The records of some jobs, as they were stored.
struct StoredRuns {
    std::vector<accounting::Run> runs;  ///< Each job's lie together, oldest first.
    std::vector<std::size_t> ends;      ///< Where each job's runs end.
    std::vector<std::string> keys;      ///< Of each job, if they or steps were wanted.

    [[nodiscard]] std::span<accounting::Run> runs_of(std::size_t job) {
        const std::size_t first = job == 0 ? 0 : ends[job - 1];
        return std::span(runs).subspan(first, ends[job] - first);
    }
    /// They point into `order`, and into this.
    [[nodiscard]] std::vector<KeyedJob> jobs(std::vector<const accounting::Run*>& order) const;
};

struct NumberedStep {
    std::int64_t run = 0;  ///< From 1.
    accounting::Step step;
};
using StepsByKey = std::unordered_map<std::string, std::vector<NumberedStep>>;

/// Reuses the memory of `stored`. Where the tables of runs are missing, as they are up to schema 2, the runs
/// are rebuilt from the tables of jobs and steps.
void read_runs(ExportReader& reader, const std::string& part, const RunsWanted& wanted,
               accounting::TextPool& pool, StoredRuns& stored, Diagnostics& diagnostics);

/// Adds the runs of these jobs, with all that is stored of them, to the set's storage and pools. Returns the
/// jobs' fingerprints, in the order of the entries; nothing for a job with no record.
std::vector<std::optional<std::uint64_t>> load_runs(ExportReader& reader, const Entries& entries,
                                                    accounting::JobSet& set, const Context& context);

}  // namespace sextant::exports
