#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sextant/analysis/advice/replay.hpp"
#include "sextant/model/batch_script.hpp"
#include "sextant/query/records.hpp"
#include "sextant/table/writer.hpp"

namespace sextant::query {

struct AdviseRequest {
    RecordsRequest records;
    std::vector<std::string> group_by;  ///< With none, by user and name.
    std::optional<std::size_t> min_runs;
    std::string config;                ///< A file of thresholds, over the site's.
    bool replay = false;               ///< Tests the rule on the history, in place of advising.
    bool each_run = false;             ///< Of a replay: lists the runs, in place of the scores.
    std::vector<std::string> without;  ///< Of a replay: adjustments to leave out of the rule.
    std::string script;                ///< A batch script to advise on, in place of every job.
    bool for_screen = false;
};

/// Later members point into earlier ones.
struct AdviseResult {
    analysis::HistoryQuery query;
    accounting::JobSet records;
    std::vector<analysis::RecurringJob> recurring;
    std::vector<std::string> output_files;  ///< Of the runs, as far as they were read.
    std::vector<analysis::HistoryAdvice> advice;
    analysis::Replay replay;
    batch::Script script;
    std::vector<batch::OptionChange> script_changes;
};

AdviseResult advise(const AdviseRequest& request, const Context& context);
void write_advice(const AdviseResult& result, const AdviseRequest& request, const table::OpenTable& open);

}  // namespace sextant::query
