#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/waits/explanation.hpp"
#include "sextant/analysis/waits/words.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis::rules::low_cpu {
namespace {

constexpr Threshold low_use{"low_cpu", 0.5, 0, 1, "CPU efficiency below this is low"};

Findings find(const JobReport& report, const Thresholds& thresholds) {
    const auto use = cpu_use(report, thresholds);
    if (!use || use->busy / use->cpus >= thresholds[low_use]) return {};
    const double ratio = use->busy / use->cpus;
    std::string message =
        fmt::format("The job used {}{} of its {}", report.need.cpu.counts_waiting ? "or waited for " : "",
                    format_percent(ratio),
                    use->cpus > 1 ? count_of(static_cast<std::uint64_t>(use->cpus), "CPU") : "one CPU");
    constexpr double min_named = 0.01;
    if (use->cpus > 1 && use->busy >= min_named)
        message += fmt::format(", or {} on average", format_number(use->busy));
    std::string remedy = "Find out what the program waits for.";
    if (use->cpus > 1)
        remedy = remedy_for_unasked_cpus(report.run(), *use)
                     .value_or("Ask for fewer CPUs, or find out what the program waits for.");
    Finding finding = ratio_finding(use->severity, ratio, message + ".", remedy);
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
    .needs = {.ended = true},
    .yields_to = {"serial_program", "gil_bound", "missing_data", "hang"},
    .thresholds = {&low_use},
    .about = Resource::cpu,
    .find = find,
};

}  // namespace sextant::analysis::rules::low_cpu
