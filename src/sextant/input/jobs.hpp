#pragma once

#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/import/records/options.hpp"
#include "sextant/model/job.hpp"

namespace sextant {
class InputStream;
}

namespace sextant::accounting {

/// Reads files, folders and "-", counting each run once, in its latest state. HDF5 files are passed
/// over, and so is a file in a folder that holds no job records. With no inputs it asks sacct.
JobSet read_jobs(const std::vector<std::string>& inputs, const ReadOptions& options, const Context& context);
/// Also reads the files that the caller `found` in folders, as a folder's are read. Never asks sacct.
JobSet read_jobs(const std::vector<std::string>& inputs, const std::vector<std::string>& found,
                 const ReadOptions& options, const Context& context);
JobSet read_jobs(InputStream& input, const ReadOptions& options, const Context& context);

}  // namespace sextant::accounting
