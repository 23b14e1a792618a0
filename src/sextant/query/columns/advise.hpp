#pragma once

#include "sextant/analysis/advice/replay.hpp"
#include "sextant/table/fields.hpp"

namespace sextant::query {

/// With `brief`, only what fits a terminal.
table::Fields<analysis::HistoryAdvice> history_fields(const analysis::HistoryQuery& query, bool brief);
table::Fields<analysis::ReplayScore> replay_fields();
table::Fields<analysis::ReplayedRun> replayed_run_fields();

}  // namespace sextant::query
