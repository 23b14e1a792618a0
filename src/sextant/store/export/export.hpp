#pragma once

#include <string>
#include <vector>

#include "sextant/analysis/thresholds.hpp"
#include "sextant/base/context.hpp"
#include "sextant/input/jobs.hpp"
#include "sextant/store/export/shard.hpp"

namespace sextant::store {

struct ExportRequest {
    enum class Kind { parquet, sqlite };

    std::vector<std::string> inputs;  ///< Job records and profiles: files, folders and "-".
    accounting::ReadOptions reading;
    analysis::Thresholds thresholds;
    std::string output;
    Kind kind = Kind::parquet;
    Shard shard;
};

/// Counts of this shard's jobs.
struct ExportResult {
    std::size_t added = 0;
    std::size_t updated = 0;
    std::size_t unchanged = 0;
};

/// Creates the export, or adds what it lacks. A damaged job is reported, and exported as far as it can be
/// read.
ExportResult export_jobs(const ExportRequest& request, const Context& context);

}  // namespace sextant::store
