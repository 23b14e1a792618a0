#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "sextant/analysis/advice/history.hpp"

// How the rule would have fared, had every user followed it.
namespace sextant::analysis {

/// What one completed run would have been told when it was submitted. Nothing means "keep the request".
struct ReplayedRun {
    const accounting::Run* run = nullptr;
    std::optional<double> time_s;
    std::optional<double> mem_bytes;  ///< On each node.
    std::optional<double> cpus;
};

/// Of one resource, over all completed runs whose use of it is known.
struct ReplayScore {
    std::string_view resource;
    std::uint64_t completed = 0;
    std::uint64_t advised = 0;  ///< Had enough history.
    std::uint64_t killed = 0;
    /// With the advice and as requested. A killed run pays for its attempt, and then for its own request.
    Ratio reserved;
};

struct Replay {
    std::vector<ReplayedRun> runs;  ///< In order of submission.
    std::array<ReplayScore, 2> scores{{{"time"}, {"memory"}}};
};

/// Judges each completed run on advice from the runs that ended before it was submitted.
Replay replay_history(const std::vector<RecurringJob>& jobs, const HistoryQuery& query);

}  // namespace sextant::analysis
