#pragma once

#include <span>

#include "sextant/base/context.hpp"
#include "sextant/base/io/input_stream.hpp"
#include "sextant/import/records/collector.hpp"
#include "sextant/import/records/options.hpp"
#include "sextant/input/inputs.hpp"
#include "sextant/model/job.hpp"

// Job records from any source. Each run counts once, in its latest state.
namespace sextant::input {

/// HDF5 files are passed over, and so is a file from a folder that holds no job records.
accounting::RecordCollector collect_records(std::span<const InputFile> files,
                                            const accounting::ReadOptions& options, const Context& context,
                                            accounting::RecordTaker taker = {});
/// From the scheduler of this machine.
accounting::RecordCollector collect_from_site(const accounting::ReadOptions& options, const Context& context);

/// The same, with all the jobs kept in memory.
accounting::JobSet read_jobs(std::span<const InputFile> files, const accounting::ReadOptions& options,
                             const Context& context);
accounting::JobSet read_jobs(InputStream& input, const accounting::ReadOptions& options,
                             const Context& context);

}  // namespace sextant::input
