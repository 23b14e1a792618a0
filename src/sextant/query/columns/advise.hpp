#pragma once

#include "sextant/analysis/advice/history.hpp"
#include "sextant/table/fields.hpp"

namespace sextant::analysis {

/// With `brief`, only what fits a terminal.
table::Fields<HistoryAdvice> history_fields(const HistoryQuery& query, bool brief);
table::Fields<Replay> replay_fields();

}  // namespace sextant::analysis
