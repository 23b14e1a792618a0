#pragma once

#include <cstdint>
#include <span>

#include "sextant/analysis/thresholds.hpp"
#include "sextant/store/export/plan.hpp"
#include "sextant/store/export/store.hpp"

namespace sextant::store {

/// What findings are made by.
struct Judging {
    analysis::Thresholds thresholds;
    std::int64_t stamp = exports::preset_thresholds;  ///< For Entry::judged_by.
};

/// Writes each job whole, in place of what is stored of it. Jobs of one month must come together.
void write_jobs(std::span<const Offer* const> jobs, Store& store, const Shard& shard, const Judging& judging,
                const Context& context);

}  // namespace sextant::store
