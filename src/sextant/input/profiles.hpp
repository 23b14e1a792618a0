#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sextant/base/diagnostics.hpp"
#include "sextant/import/slurm_profile/file_names.hpp"
#include "sextant/input/inputs.hpp"
#include "sextant/model/job.hpp"

namespace sextant::archive {
struct StoredProfile;
}

namespace sextant::profile {

/// The files of one job: node-step files, merged files and journals.
struct JobFiles {
    std::string id;  ///< The raw id; empty if no file name gives it.
    std::vector<std::string> paths;
    std::vector<std::shared_ptr<const archive::StoredProfile>> stored;  ///< What exports hold of it.
};

}  // namespace sextant::profile

namespace sextant::input {

/// Groups profile files by job, in numeric order. With `job_id`, only that job is returned, and a named file
/// whose name gives no id is taken to belong to it. If an export has that id more than once, `record` says
/// which.
std::vector<profile::JobFiles> group_profiles(const Inputs& inputs, const std::string& job_id,
                                              Diagnostics& diagnostics,
                                              const accounting::Job* record = nullptr);

/// The same for a command that reads nothing else: every named file must be a profile. Throws Error if there
/// is none.
std::vector<profile::JobFiles> find_profiles(Inputs inputs, const std::string& job_id,
                                             Diagnostics& diagnostics);

/// Throws UsageError if there are several. `given` are the inputs, for that message.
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
