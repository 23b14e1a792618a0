#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/phase_findings.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/units.hpp"

// The mean rank moves `io_mib_per_s`, at under `io_cpu_share` of the CPU use that the step has when it
// computes. timeline/phases.cpp finds the phases, and phase_findings.hpp chooses those to report.
namespace sextant::analysis::rules::io_phase {
namespace {

Finding io_finding(const JobReport& report, const StepTimeline& step, const Phase& phase) {
    const bool reads = phase.activity == Activity::read;
    double bytes = 0;
    for (const auto& track : step.ranks)
        bytes += phase_sum(reads ? track["read_bytes"] : track["write_bytes"], phase, step);
    auto finding = finding_at(step, phase.span, nullptr);
    finding.severity = Severity::note;
    finding.message =
        fmt::format("{} {} {} {}, at {}/s.", report.is_scheduled() ? "Step " + step.id.name() : "It",
                    reads ? "read" : "wrote", format_bytes(bytes), describe_span(phase.span),
                    format_bytes(bytes / phase.span.length()));
    finding.remedy = "CPUs wait meanwhile. Move less data, less often, or use faster storage.";
    finding.amount = bytes;
    finding.amount_unit = "bytes";
    finding.lost_s = phase.span.length();
    return finding;
}

Findings find(const JobReport& report, const Thresholds& thresholds) {
    return phase_findings(report, thresholds, {Activity::read, Activity::write}, io_finding);
}

}  // namespace

extern const Rule rule{
    .code = "io_phase",
    .title = "Waiting on I/O",
    .stake = Stake::loss,
    .clause = "it waited on I/O",
    .needs = {.profile = true},
    .span_label = "I/O",
    .shown_by = "write_bytes",
    .find = find,
};

}  // namespace sextant::analysis::rules::io_phase
