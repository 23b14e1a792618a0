#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis::rules::low_cpu {
namespace {

constexpr Threshold low_use{"low_cpu", 0.5, 0, 1, "CPU efficiency below this is low"};

Findings find(const JobReport& report, const Thresholds& thresholds) {
    const auto use = cpu_use(report, thresholds);
    if (!use || use->busy / use->cpus >= thresholds[low_use]) return {};
    return {ratio_finding(use->severity, use->busy / use->cpus,
                          fmt::format("On average {} of {} were busy ({}).", format_number(use->busy),
                                      count_of(static_cast<std::uint64_t>(use->cpus), "CPU"),
                                      format_percent(use->busy / use->cpus)),
                          "Ask for fewer CPUs, or find out what the program waits for.")};
}

}  // namespace

extern const Rule rule{
    .code = "low_cpu",
    .title = "Low CPU use",
    .needs = {.ended = true},
    .yields_to = {"serial_program", "missing_data"},
    .thresholds = {&low_use},
    .about = Resource::cpu,
    .find = find,
};

}  // namespace sextant::analysis::rules::low_cpu
