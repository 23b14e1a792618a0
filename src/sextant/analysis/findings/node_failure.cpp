#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"

// The job's state is NODE_FAIL or BOOT_FAIL.
namespace sextant::analysis::rules::node_failure {
namespace {

Findings find(const JobReport& report, const Thresholds& /*thresholds*/) {
    const auto& run = report.run();
    if (run.state != accounting::State::node_fail && run.state != accounting::State::boot_fail) return {};
    Finding finding{.severity = Severity::critical,
                    .message = fmt::format("A node failed{}.", after_elapsed(run)),
                    .remedy = std::string(reworded(report.run(), "node_failure",
                                                   "This is rarely the job's fault. Submit it again."))};
    if (run.nodes.value_or(0) == 1) finding.node = run.node_list.get();
    return {finding};
}

}  // namespace

extern const Rule rule{
    .code = "node_failure",
    .title = "Node failure",
    .needs = {.record = true},
    .find = find,
};

}  // namespace sextant::analysis::rules::node_failure
