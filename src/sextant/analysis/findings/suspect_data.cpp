#include <fmt/format.h>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis::rules::suspect_data {
namespace {

Findings find(const JobReport& report, const Thresholds& thresholds) {
    Findings findings;
    const char* remedy = "Treat these figures with care, and tell the cluster's administrators if it recurs.";
    const auto& run = report.last_run;
    if (run.cpu_efficiency > thresholds.suspect_cpu && run.elapsed_s >= thresholds.min_elapsed_s) {
        findings.push_back(
            {.message = fmt::format("The CPU time is {} of what the allocated CPUs can give. Either it "
                                    "was miscounted, or the job used CPUs that were not its own.",
                                    format_percent(*run.cpu_efficiency)),
             .remedy = remedy,
             .amount = run.cpu_efficiency,
             .amount_unit = "fraction"});
    }
    using profile::Caveat;
    for (const auto& [caveat, what] :
         {std::pair{Caveat::impossible_value, "impossible values, which were left out"},
          {Caveat::cpu_spike, "a sample with far more CPU time than its CPUs can give"},
          {Caveat::time_disorder, "samples whose times are out of order"}}) {
        for (const auto& step : report.steps) {
            if (!step.sampled || !step.sampled->caveats[static_cast<std::size_t>(caveat)]) continue;
            findings.push_back({Severity::note,
                                fmt::format("The profile of step {} has {}.", step.id.name(), what), remedy,
                                step.id.name()});
            break;
        }
    }
    return findings;
}

}  // namespace

extern const Rule rule{
    .code = "suspect_data",
    .title = "Suspect data",
    .find = find,
};

}  // namespace sextant::analysis::rules::suspect_data
