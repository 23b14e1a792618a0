#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"

namespace sextant::analysis::rules::memory_near_limit {
namespace {

constexpr Threshold high_use{"high_memory", 0.85, 0, 10, "share of a node's memory that is near the limit"};

Findings find(const JobReport& report, const Thresholds& thresholds) {
    const auto limit = report.node_memory_bytes();
    if (!limit || !report.fullest_node) return {};
    const auto& fullest = *report.fullest_node;
    const double share = fullest.bytes / *limit;
    // An upper bound past the limit says nothing, since the job was not killed.
    if (share < thresholds[high_use] || (!fullest.exact && share > 1)) return {};
    return {fullest_node_finding(fullest.exact ? Severity::warning : Severity::note, fullest, *limit,
                                 "A slightly larger input may be killed. Leave a margin.")};
}

}  // namespace

extern const Rule rule{
    .code = "memory_near_limit",
    .title = "Memory nearly full",
    .yields_to = {"out_of_memory"},
    .thresholds = {&high_use},
    .about = Resource::memory,
    .find = find,
};

}  // namespace sextant::analysis::rules::memory_near_limit
