

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/units.hpp"

// Even at its upper bound, the fullest node held under `low_memory` of its limit, and left
// `unused_memory_mib`.
namespace sextant::analysis::rules::memory_over_request {
namespace {

constexpr Threshold low_use{"low_memory", 0.35, 0, 1, "memory efficiency below this is an over-request"};
constexpr Threshold min_unused_mib{"unused_memory_mib", 1024, 0, 1e9,
                                   "least unused memory on a node to report"};

Findings find(const JobReport& report, const Thresholds& thresholds) {
    const MemoryNeed& memory = report.need.memory;
    // On whole nodes unused memory costs nothing.
    if (!memory.limit || !memory.at_most || report.run().exclusive == accounting::Exclusive::yes) return {};
    const double ratio = *memory.at_most / *memory.limit;
    if (ratio >= thresholds[low_use] || *memory.limit - *memory.at_most < thresholds[min_unused_mib] * mib)
        return {};
    if (report.run().may_have_whole_nodes())
        return {
            fullest_node_finding(Severity::note, report,
                                 "Unless the job had whole nodes, unused memory keeps other jobs off them.")};
    const auto severity = severity_of_waste(report.last_run.core_s.value_or(0) * (1 - ratio), thresholds);
    if (memory.divided) {
        return {fullest_node_finding(
            severity, report,
            std::string(reworded(report.run(), "divided_memory",
                                 "Lower each step's memory towards what the largest held.")))};
    }
    return {fullest_node_finding(severity, report,
                                 "Unused memory keeps other jobs off the node, and yours in the queue.")};
}

}  // namespace

extern const Rule rule{
    .code = "memory_over_request",
    .title = "Too much memory requested",
    .stake = Stake::spare,
    .clause = "it asked for too much memory",
    .needs = {.ended = true, .completed = true},
    .yields_to = {"out_of_memory", "memory_near_limit"},
    .thresholds = {&low_use, &min_unused_mib},
    .about = Resource::memory,
    .find = find,
};

}  // namespace sextant::analysis::rules::memory_over_request
