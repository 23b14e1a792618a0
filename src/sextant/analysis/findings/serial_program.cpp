#include <fmt/format.h>

#include <algorithm>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/places.hpp"
#include "sextant/analysis/findings/rule.hpp"

namespace sextant::analysis::rules::serial_program {
namespace {

/// About one core was busy on average, and never much more at once.
bool ran_serially(const JobReport& report, double cores) {
    if (cores < 0.8 || cores > 1.05) return false;
    if (!report.profile) {
        return std::all_of(report.steps.begin(), report.steps.end(), [](const StepReport& step) {
            return step.id.kind == StepId::Kind::external || step.tasks.value_or(1) == 1;
        });
    }
    const auto& timeline = report.profile->timeline;
    const auto parallel = std::count_if(timeline["cpu_s"].mean.begin(), timeline["cpu_s"].mean.end(),
                                        [](double busy) { return busy > 1.5; });
    if (static_cast<std::size_t>(parallel) * 20 > timeline["cpu_s"].mean.size()) return false;
    // Many ranks that each do a little can also add up to one core.
    return std::all_of(timeline.steps.begin(), timeline.steps.end(), [](const StepTimeline& step) {
        double serial_s = 0;
        for (const auto& phase : step.phases)
            serial_s += phase.activity == Activity::serial ? phase.span.length() : 0;
        return !step.launched() || step.ranks.size() <= 1 || serial_s >= 0.8 * step.span.length();
    });
}

Findings find(const JobReport& report, const Thresholds& thresholds) {
    const auto use = cpu_use(report, thresholds);
    if (!use || use->cpus <= 1 || report.need.cpu.launcher || !ran_serially(report, use->busy)) return {};
    Finding finding = ratio_finding(
        use->severity, use->busy / use->cpus,
        fmt::format("The job kept about one CPU busy, and held {:.0f}.", use->cpus),
        remedy_for_unasked_cpus(report.run(), *use)
            .value_or("Ask for one CPU, or tell the program to use more (threads, or ranks through srun)."));
    name_hot_spot(finding, report);
    return {finding};
}

}  // namespace

extern const Rule rule{
    .code = "serial_program",
    .title = "Serial program",
    .needs = {.ended = true},
    .about = Resource::cpu,
    .find = find,
};

}  // namespace sextant::analysis::rules::serial_program
