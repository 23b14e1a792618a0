#pragma once

#include <optional>
#include <vector>

#include "sextant/analysis/findings/finding.hpp"
#include "sextant/analysis/thresholds.hpp"
#include "sextant/analysis/timeline/timeline.hpp"

// Findings that need samples over time. The timeline's phases must have been found.
namespace sextant::analysis {

/// Past this many ranks with one fault in one step, a single finding names the worst.
inline constexpr std::size_t most_ranks_named = 3;

/// serial_phase and io_phase
std::vector<Finding> find_waiting(const Timeline& timeline, const Thresholds& thresholds);

std::vector<Finding> find_imbalance(const StepTimeline& step, const Thresholds& thresholds);

/// `node_limit_bytes` is the memory granted on each node.
std::vector<Finding> find_growth(const StepTimeline& step, std::optional<double> node_limit_bytes,
                                 const Thresholds& thresholds);

/// A finding that points at a step, a time span and, if given, a rank.
Finding finding_at(FindingCode code, const StepTimeline& step, TimeSpan span, const RankTrack* track);

/// "Rank 5 (step 1, node03)"; "The batch step (node01)"
std::string describe_rank(const StepTimeline& step, const RankTrack& track);

/// "from 35s to 3m00s"
std::string describe_span(TimeSpan span);

}  // namespace sextant::analysis
