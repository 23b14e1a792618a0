#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/waits/explanation.hpp"
#include "sextant/analysis/waits/words.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

// Under `low_cpu` of the CPUs were busy, leaving out hardware threads that came unasked. A thread that waited
// for a CPU counts as using one, so that a busy neighbour does not lead to advice of fewer CPUs.
namespace sextant::analysis::rules::low_cpu {
namespace {

constexpr Threshold low_use{"low_cpu", 0.5, 0, 1, "CPU efficiency below this is low"};

Findings find(const JobReport& report, const Thresholds& thresholds) {
    const auto use = cpu_use(report, thresholds);
    if (!use || use->busy / use->cpus >= thresholds[low_use]) return {};
    // The figures are the gauge's, whatever else the judgement allows for.
    const Figures& run = report.last_run;
    const double cpus = run.cpus.value_or(use->cpus);
    const double busy = run.cpu_s.value_or(0) / run.elapsed_s.value_or(1);
    std::string message =
        fmt::format("The job used {} of its {}", format_percent(run.cpu_efficiency.value_or(busy / cpus)),
                    cpus > 1 ? count_of(static_cast<std::uint64_t>(cpus), "CPU") : "one CPU");
    constexpr double min_named = 0.01;
    if (cpus > 1 && busy >= min_named) message += fmt::format(", or {} on average", format_number(busy));
    if (report.need.cpu.counts_waiting)
        message +=
            fmt::format(". With the threads that waited for one, it wanted {}", format_number(use->busy));
    std::string remedy = "Find out what the program waits for.";
    if (use->cpus > 1) {
        remedy = remedy_for_unasked_cpus(report.run(), *use)
                     .value_or(report.is_scheduled()
                                   ? "Ask for fewer CPUs, or find out what the program waits for."
                                   : "Tell the program to use more CPUs, or find out what it waits for.");
    }
    Finding finding = ratio_finding(use->severity, use->busy / use->cpus, message + ".", remedy);
    finding.cost.core_s = use->unused_s;
    if (const auto groups = long_waits(report.recording()); !groups.empty()) {
        const profile::RecordedWait& wait = groups.front().first();
        finding.message += fmt::format(" For {} it was {}.", format_duration(groups.front().wait_s),
                                       describe_wait(groups.front()));
        finding.where.push_back(place_of(wait.site, wait.path));
    }
    return {finding};
}

}  // namespace

extern const Rule rule{
    .code = "low_cpu",
    .title = "Low CPU use",
    .stake = Stake::loss,
    .clause = "it used little CPU",
    .is_symptom = true,
    .needs = {.ended = true},
    .yields_to = {"serial_program", "gil_bound", "missing_data", "hang"},
    .thresholds = {&low_use},
    .about = Resource::cpu,
    .find = find,
};

}  // namespace sextant::analysis::rules::low_cpu
