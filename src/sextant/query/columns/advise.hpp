#pragma once

#include "sextant/analysis/advice/replay.hpp"
#include "sextant/table/fields.hpp"

namespace sextant::analysis {

/// With `brief`, only what fits a terminal.
table::Fields<HistoryAdvice> history_fields(const HistoryQuery& query, bool brief);
table::Fields<ReplayScore> replay_fields();
table::Fields<ReplayedRun> replayed_run_fields();

}  // namespace sextant::analysis
