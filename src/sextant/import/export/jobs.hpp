#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/import/records/options.hpp"
#include "sextant/model/job_sink.hpp"

// An export as an input of job records.
namespace sextant::exports {

class ExportReader;

struct ExportInput {
    std::shared_ptr<ExportReader> reader;
    std::uint32_t source = 0;  ///< As Run::source.
};

/// Adds to the set's runs those of the exports that the filter may want, or that must be merged with another
/// input's. If there are more jobs than `most_held`, those that need no merging go straight to the sink
/// instead, a part at a time, so that memory does not grow with the exports.
void add_stored_runs(const std::vector<ExportInput>& exports, const accounting::ReadOptions& options,
                     const Context& context, accounting::JobSet& set, accounting::JobSink* sink,
                     std::int64_t most_held = accounting::JobSink::usual_batch_size);

}  // namespace sextant::exports
