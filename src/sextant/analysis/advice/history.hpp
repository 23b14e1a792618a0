#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "sextant/analysis/advice/recurring.hpp"
#include "sextant/analysis/advice/rule.hpp"

// What a recurring job should request, judging by its earlier runs.
namespace sextant::analysis {

struct HistoryQuery {
    std::vector<UsageKey> group_by{UsageKey::user, UsageKey::name};  ///< Keys from user to name.
    std::size_t min_runs = 5;
    Thresholds thresholds;
    AdjustmentNames without;  ///< Only a replay leaves any out.
};

/// For another run like the latest.
struct HistoryAdvice : Recommendations {
    const RecurringJob* job = nullptr;
    bool one_task = false;  ///< Known of the latest run.
    // What the completed runs would not have reserved. Negative if it asks for more.
    std::optional<double> saved_reserved_core_s;
    std::optional<double> saved_byte_s;
    std::optional<double> saved_core_s;

    /// That it rests on.
    [[nodiscard]] std::size_t runs() const { return std::max({time.runs, memory.runs, cpus.runs}); }
    /// Why it may not be enough, and why time or memory has no advice. Usually empty.
    [[nodiscard]] std::string caution() const;
};

bool has_completed_run(const RecurringJob& job);

/// Its need, without the time of a run that hung: more time would not have helped it. From a record alone
/// that is a guess, which counts only where other runs of the job completed.
Need need_in_history(const RecurringJob& recurring, const accounting::Run& run, bool others_completed,
                     const Thresholds& thresholds);

/// For the jobs with enough runs, the largest saving first. Read them with ReadOptions::keep_steps.
std::vector<HistoryAdvice> advise_from_history(const std::vector<RecurringJob>& jobs,
                                               const HistoryQuery& query);

}  // namespace sextant::analysis
