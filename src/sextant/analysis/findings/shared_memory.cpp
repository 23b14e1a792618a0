#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis::rules::shared_memory {
namespace {

Findings find(const JobReport& report, const Thresholds& /*thresholds*/) {
    const MemoryNeed& memory = report.need.memory;
    if (!memory.shared_pages || !memory.peak || !memory.limit) return {};
    auto finding = ratio_finding(Severity::note, *memory.peak / *memory.limit,
                                 fmt::format("Its processes add up to {} on a node that gave it {}, yet it "
                                             "was not killed. Most likely they share "
                                             "pages, which Slurm counts once for each process.",
                                             format_bytes(*memory.peak), format_bytes(*memory.limit)),
                                 "Keep the request: the true peak is unknown. Only if the cluster does not "
                                 "enforce memory limits may the job need more.");
    if (!memory.node.empty()) finding.node = memory.node;
    return {finding};
}

}  // namespace

extern const Rule rule{
    .code = "shared_memory",
    .title = "Shared memory",
    .needs = {.record = true},
    .find = find,
};

}  // namespace sextant::analysis::rules::shared_memory
