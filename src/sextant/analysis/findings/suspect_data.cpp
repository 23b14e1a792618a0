#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/units.hpp"

// CPU time is over `suspect_cpu` of what the CPUs can give, or a record or profile has impossible values.
namespace sextant::analysis::rules::suspect_data {
namespace {

constexpr Threshold max_cpu{"suspect_cpu", 1.1, 1, 1000, "CPU efficiency above this is suspect"};

Findings find(const JobReport& report, const Thresholds& thresholds) {
    Findings findings;
    const char* remedy = "Treat these figures with care, and tell the cluster's administrators if it recurs.";
    const auto& run = report.run();
    const auto& figures = report.last_run;
    const double core_s = figures.core_s.value_or(0);
    const double cpu_ratio = core_s > 0 ? run.cpu_s.value_or(figures.cpu_s.value_or(0)) / core_s : 0;
    const bool may_be_overuse = figures.may_exceed_cpus && figures.cpu_s;
    if (cpu_ratio > thresholds[max_cpu] && !may_be_overuse && figures.elapsed_s >= thresholds.min_elapsed_s) {
        findings.push_back(
            ratio_finding(Severity::warning, cpu_ratio,
                          fmt::format("The CPU time is {} of what the allocated CPUs can give. Either it "
                                      "was miscounted, or the job used CPUs that were not its own.",
                                      format_percent(cpu_ratio)),
                          remedy));
    }
    if (has_impossible_energy(run))
        findings.push_back({Severity::note,
                            "The energy recorded is more than its nodes can draw, and was left out.",
                            remedy});
    if (run.had_impossible_value)
        findings.push_back(
            {Severity::note, "The record has a reading that cannot be true, which was left out.", remedy});
    using profile::Caveat;
    for (const auto& [caveat, what] :
         {std::pair{Caveat::impossible_value, "impossible values, which were left out"},
          {Caveat::cpu_spike, "a sample with far more CPU time than its CPUs can give"},
          {Caveat::time_disorder, "samples whose times are out of order"}}) {
        for (const auto& step : report.steps) {
            if (!step.sampled || !step.sampled->caveats[static_cast<std::size_t>(caveat)]) continue;
            findings.push_back({Severity::note,
                                report.is_scheduled()
                                    ? fmt::format("The profile of step {} has {}.", step.id.name(), what)
                                    : fmt::format("The recording has {}.", what),
                                remedy, step.id.name()});
            break;
        }
    }
    return findings;
}

}  // namespace

extern const Rule rule{
    .code = "suspect_data",
    .title = "Suspect data",
    .stake = Stake::remark,
    .clause = "some of its data cannot be true",
    .thresholds = {&max_cpu},
    .find = find,
};

}  // namespace sextant::analysis::rules::suspect_data
