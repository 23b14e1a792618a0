#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/places.hpp"
#include "sextant/analysis/findings/rule.hpp"

namespace sextant::analysis::rules::serial_program {
namespace {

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
    .yields_to = {"gil_bound"},
    .about = Resource::cpu,
    .find = find,
};

}  // namespace sextant::analysis::rules::serial_program
