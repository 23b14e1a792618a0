#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/base/diagnostics.hpp"
#include "sextant/import/slurm_profile/file_names.hpp"

// Profiles hold no job id, and node-step files no step: both are only in file names.
namespace sextant::profile {

/// The files of one job: node-step files, merged files, or both.
struct JobFiles {
    std::string id;  ///< The raw id; empty if no file name gives it.
    std::vector<std::string> paths;
};

/// Groups profile files by job, in numeric order. An input is a file or a folder; folders are listed once,
/// four levels deep, without following links to folders. With `job_id`, only that job is returned, and
/// a named file whose name gives no id is taken to belong to it. Throws Error for a missing input.
/// The folders' files that are not HDF5 go to `other_files`, so that no one need list them again.
std::vector<JobFiles> find_jobs(const std::vector<std::string>& inputs, const std::string& job_id,
                                Diagnostics& diagnostics, std::vector<std::string>* other_files = nullptr);

/// The one job in the inputs. Throws Error if there is none, and UsageError if there are several.
JobFiles find_job(const std::vector<std::string>& inputs, const std::string& job_id,
                  Diagnostics& diagnostics);

}  // namespace sextant::profile
