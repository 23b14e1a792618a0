#pragma once

#include <string>
#include <vector>

#include "sextant/analysis/thresholds.hpp"
#include "sextant/base/context.hpp"
#include "sextant/input/profiles.hpp"
#include "sextant/model/job.hpp"
#include "sextant/store/export/shard.hpp"

namespace sextant::store {

struct ExportTarget {
    enum class Kind { parquet, sqlite };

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
ExportResult export_jobs(const accounting::JobSet& jobs, const std::vector<profile::JobFiles>& profiles,
                         const ExportTarget& target, const Context& context);

}  // namespace sextant::store
