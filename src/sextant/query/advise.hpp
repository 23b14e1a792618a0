#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sextant/analysis/advice/history.hpp"
#include "sextant/query/records.hpp"
#include "sextant/table/writer.hpp"

namespace sextant::query {

struct AdviseRequest {
    RecordsRequest records;
    std::vector<std::string> group_by;  ///< With none, by user and name.
    std::optional<std::size_t> min_runs;
    std::string config;   ///< A file of thresholds, over the site's.
    bool replay = false;  ///< Tests the rule on the history, in place of advising.
    bool for_screen = false;
};

/// Each member points into the one before it.
struct AdviseResult {
    analysis::HistoryQuery query;
    accounting::JobSet records;
    std::vector<analysis::RecurringJob> recurring;
    std::vector<analysis::HistoryAdvice> advice;
    std::vector<analysis::Replay> replay;
};

AdviseResult advise(const AdviseRequest& request, const Context& context);
void write_advice(const AdviseResult& result, const AdviseRequest& request, const table::OpenTable& open);

}  // namespace sextant::query
