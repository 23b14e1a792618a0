#pragma once

#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/import/records/filter.hpp"
#include "sextant/model/job.hpp"

namespace sextant {
class InputStream;
}

namespace sextant::accounting {

struct ReadOptions {
    std::vector<std::string> columns;  ///< Of sacct text without a header.
    std::string delimiter;             ///< Of sacct text; found from the content if empty.
    std::string log_version;           ///< The Slurm release that wrote a text accounting log.
    bool keep_steps = false;           ///< Otherwise steps are only folded into their run.
    bool all_users = false;            ///< Asks a live sacct for everyone's jobs.
    Filter filter;
};

/// Reads files, folders and "-", counting each run once, in its latest state. HDF5 files are passed
/// over, and so is a file in a folder that holds no job records. With no inputs it asks sacct.
JobSet read_jobs(const std::vector<std::string>& inputs, const ReadOptions& options, const Context& context);
/// Also reads the files that the caller `found` in folders, as a folder's are read. Never asks sacct.
JobSet read_jobs(const std::vector<std::string>& inputs, const std::vector<std::string>& found,
                 const ReadOptions& options, const Context& context);
JobSet read_jobs(InputStream& input, const ReadOptions& options, const Context& context);

/// True if there is an sacct on PATH that is not this program's stand-in.
bool live_sacct_available();

}  // namespace sextant::accounting
