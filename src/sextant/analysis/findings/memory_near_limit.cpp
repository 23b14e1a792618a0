

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"

// The fullest node held `high_memory` of its limit. It is only a note if that is a sum of peaks, or may be
// file cache.
namespace sextant::analysis::rules::memory_near_limit {
namespace {

constexpr Threshold high_use{"high_memory", 0.85, 0, 10, "share of a node's memory that is near the limit"};

Findings find(const JobReport& report, const Thresholds& thresholds) {
    const MemoryNeed& memory = report.need.memory;
    if (!memory.limit || memory.peak < thresholds[high_use] * *memory.limit) return {};
    if (memory.at_least >= thresholds[high_use] * *memory.limit)
        return {fullest_node_finding(Severity::warning, report,
                                     accounting::is_active(report.run().state)
                                         ? "It may be killed if it grows, and a running job cannot get more. "
                                           "Have it write a checkpoint."
                                         : "A slightly larger input may be killed. Leave a margin.")};
    // A sum over the nodes says too little of the fullest.
    if (memory.sums_nodes) return {};
    if (memory.may_be_cache) {
        return {fullest_node_finding(
            Severity::note, report,
            "The peak may be file cache, which grows to any limit. Ask for more only if a run is killed.")};
    }
    // An upper bound past the limit says nothing, since the job was not killed.
    if (memory.peak > memory.limit) return {};
    return {fullest_node_finding(Severity::note, report,
                                 "If those peaks came together, a slightly larger input may be killed.")};
}

}  // namespace

extern const Rule rule{
    .code = "memory_near_limit",
    .title = "Memory nearly full",
    .stake = Stake::risk,
    .clause = "its memory is near the limit",
    .yields_to = {"out_of_memory", "shared_memory"},
    .thresholds = {&high_use},
    .about = Resource::memory,
    .find = find,
};

}  // namespace sextant::analysis::rules::memory_near_limit
