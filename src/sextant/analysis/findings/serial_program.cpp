#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/places.hpp"
#include "sextant/analysis/findings/rule.hpp"

// The job held several CPUs, and one task kept 0.8 to 1.05 of them busy. mpirun's daemons hide the count of
// tasks, so nothing is said under them.
namespace sextant::analysis::rules::serial_program {
namespace {

Findings find(const JobReport& report, const Thresholds& thresholds) {
    const auto use = cpu_use(report, thresholds);
    if (!use || use->cpus <= 1 || report.need.cpu.launcher || !ran_serially(report, use->busy)) return {};
    Finding finding = ratio_finding(
        use->severity, use->busy / use->cpus,
        fmt::format("The job kept about one CPU busy, {} {:.0f}.", report.is_scheduled() ? "and held" : "of",
                    report.last_run.cpus.value_or(use->cpus)),
        remedy_for_unasked_cpus(report.run(), *use)
            .value_or(std::string(
                report.is_scheduled()
                    ? reworded(report.run(), "serial_program",
                               "Ask for one CPU, or tell the program to use more (threads or ranks).")
                    : "To end sooner, tell the program to use more: threads, processes or ranks.")));
    finding.cost.core_s = use->unused_s;
    name_hot_spot(finding, report);
    return {finding};
}

}  // namespace

extern const Rule rule{
    .code = "serial_program",
    .title = "Serial program",
    .stake = Stake::loss,
    .clause = "it kept only one CPU busy",
    .is_symptom = true,
    .needs = {.ended = true},
    .yields_to = {"gil_bound", "missing_data"},
    .about = Resource::cpu,
    .find = find,
};

}  // namespace sextant::analysis::rules::serial_program
