#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "sextant/analysis/thresholds.hpp"
#include "sextant/analysis/usage/usage.hpp"

// What a recurring job should request, judging by its earlier runs.
namespace sextant::analysis {

struct HistoryQuery {
    std::vector<UsageKey> group_by{UsageKey::user, UsageKey::name};  ///< Keys from user to name.
    std::size_t fewest_runs = 5;
    Thresholds thresholds;
};

/// The runs of one recurring job that ended.
struct RecurringJob {
    std::vector<std::string> keys;
    std::string name;  ///< Its name without running numbers, if it was grouped by name.
    std::vector<const accounting::Run*> runs;
};

std::vector<RecurringJob> find_recurring_jobs(std::span<const accounting::Job> jobs,
                                              const HistoryQuery& query);

/// The advice for one resource.
struct Recommendation {
    std::optional<double> amount;
    std::size_t runs = 0;             ///< That it rests on.
    bool is_lower_bound = false;      ///< The largest need is that of a run killed at its limit.
    std::optional<double> requested;  ///< By the latest run.
    /// Resource-seconds that the completed runs would not have reserved. Negative if it asks for more.
    accounting::Maybe<double> saved;
};

struct HistoryAdvice {
    const RecurringJob* job = nullptr;
    Recommendation time;    ///< Seconds; saves core-seconds of reservation.
    Recommendation memory;  ///< Bytes on each node; saves byte-seconds.
    Recommendation cpus;    ///< Only for jobs of one task; saves core-seconds.

    /// That it rests on.
    [[nodiscard]] std::size_t runs() const { return std::max({time.runs, memory.runs, cpus.runs}); }
    /// Why it may not be enough; usually empty.
    [[nodiscard]] std::string_view caution() const;
};

/// For the jobs with enough runs, the largest saving first. Memory on several nodes is judged best with steps
/// kept.
std::vector<HistoryAdvice> advise_from_history(const std::vector<RecurringJob>& jobs,
                                               const HistoryQuery& query);

/// How the rule would have fared on one resource.
struct Replay {
    std::string_view resource;
    std::uint64_t completed = 0;  ///< Runs whose need is known.
    std::uint64_t advised = 0;    ///< Of those, the runs with enough history.
    std::uint64_t killed = 0;
    Ratio reserved;  ///< With the advice and as requested, over advised runs that would have survived.
};

/// Judges each completed run on advice from the runs that ended before it was submitted. Time, then memory.
std::vector<Replay> replay_history(const std::vector<RecurringJob>& jobs, const HistoryQuery& query);

}  // namespace sextant::analysis
