#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sextant/base/diagnostics.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/import/slurm_profile/file_names.hpp"
#include "sextant/input/inputs.hpp"
#include "sextant/model/job.hpp"

namespace sextant::exports {
struct StoredProfile;
}

namespace sextant::profile {

/// The files of one job: node-step files, merged files and journals.
struct JobFiles {
    std::string id;  ///< The raw id; empty if no file name gives it.
    std::vector<std::string> paths;
    std::vector<std::shared_ptr<const exports::StoredProfile>> stored;  ///< What exports hold of it.

    // Of journals, these are known only where group_profiles() was asked for all jobs or for a run's id.
    std::string run_id;  ///< Of its recording, as RecordedJob::run_id. If empty, the latest run is read.
    std::vector<std::string> earlier_run_ids;  ///< Of a requeued job.
    std::string cluster;
    std::optional<Instant> start;  ///< Of its first recorder.
    /// Recordings are of one job if they share one of these, and of two if each has others: the run_id that
    /// each journal would have alone, or in Slurm that of the job's first start.
    std::vector<std::string> marks;

    [[nodiscard]] bool is_local_run() const { return id.empty() && !marks.empty(); }
};

}  // namespace sextant::profile

namespace sextant::input {

/// Groups profile files by job, in numeric order. With `job_id`, only that job is returned, and a named file
/// whose name gives no id is taken to belong to it. If an export has that id more than once, `record` says
/// which. Each run that was recorded outside Slurm is a job with no `id`, and `job_id` may be its run_id.
std::vector<profile::JobFiles> group_profiles(const Inputs& inputs, const std::string& job_id,
                                              Diagnostics& diagnostics,
                                              const accounting::Job* record = nullptr,
                                              unsigned threads = default_thread_count());

/// The same for a command that reads nothing else: every named file must be a profile. Throws Error if there
/// is none.
std::vector<profile::JobFiles> find_profiles(Inputs inputs, const std::string& job_id,
                                             Diagnostics& diagnostics);

/// Throws UsageError if there are several, unless they are recordings of one id or folder: that is the
/// latest, with the others' files. `given` are the inputs, for the message.
profile::JobFiles only_profile(std::vector<profile::JobFiles> jobs, const std::vector<std::string>& given);

/// The raw id in a journal, or in the name of one of Slurm's files; empty if there is none.
std::string job_of_file(const InputFile& file);

enum class Journals { left_out, included };

/// The node-step files of a job in the one folder, nearest to `folder`, that has any. Throws Error if two are
/// as near, since they may be of different jobs that had the same id.
std::vector<std::string> find_node_step_files(const std::string& folder, const std::string& job_id,
                                              const std::optional<StepId>& step, Diagnostics& diagnostics,
                                              Journals journals = Journals::left_out);

}  // namespace sextant::input
