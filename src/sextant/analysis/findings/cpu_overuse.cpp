// Most schedulers but Slurm let a job use CPUs that it was not given, unless the site confines it. Reported
// from a quarter more than the allocation, and at least half a CPU more, since helper threads take a little.

#include <fmt/format.h>

#include <cmath>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis::rules::cpu_overuse {
namespace {

Findings find(const JobReport& report, const Thresholds& /*thresholds*/) {
    const CpuNeed& cpu = report.need.cpu;
    if (!report.last_run.may_exceed_cpus || !cpu.busy || !cpu.usable || cpu.counts_waiting) return {};
    const double busy = cpu.busy.value();
    const double given = cpu.usable.value();
    if (given <= 0 || busy < 1.25 * given || busy < given + 0.5) return {};
    return {ratio_finding(
        Severity::warning, busy / given,
        fmt::format("The job kept {} CPUs busy, but was given {:.0f}. That slows other jobs on its node, and "
                    "they slow it.",
                    format_number(busy), given),
        fmt::format("Ask for at least {:.0f} CPUs, or tell the program to use {}, as with OMP_NUM_THREADS.",
                    std::ceil(busy - 0.05), count_of(std::llround(given), "thread")))};
}

}  // namespace

extern const Rule rule{
    .code = "cpu_overuse",
    .title = "More CPUs used than requested",
    .stake = Stake::risk,
    .clause = "it used more CPUs than it was given",
    .needs = {.record = true, .ended = true},
    .about = Resource::cpu,
    .find = find,
};

}  // namespace sextant::analysis::rules::cpu_overuse
