#pragma once

#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/import/records/collector.hpp"
#include "sextant/import/records/options.hpp"
#include "sextant/model/job.hpp"

namespace sextant::query {

/// Where job records come from, and which are wanted.
struct RecordsRequest {
    std::vector<std::string> inputs;  ///< Files, folders and "-". With none, sacct is asked.
    accounting::ReadOptions options;
};

/// For a command that takes the jobs in batches.
accounting::RecordCollector collect_records(const RecordsRequest& request, const Context& context);
accounting::JobSet read_records(const RecordsRequest& request, const Context& context);

}  // namespace sextant::query
