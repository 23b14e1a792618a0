#include "sextant/analysis/findings/common.hpp"

#include <fmt/format.h>

#include "sextant/base/text/units.hpp"

namespace sextant::analysis {

void append(Findings& findings, const Findings& more) {
    findings.insert(findings.end(), more.begin(), more.end());
}

Finding finding_at(const StepTimeline& step, TimeSpan span, const RankTrack* track) {
    Finding finding;
    finding.step = step.id.name();
    finding.from_s = span.from;
    finding.to_s = span.to;
    if (track != nullptr) {
        finding.rank = track->rank;
        finding.node = track->node;
    }
    return finding;
}

Finding ratio_finding(Severity severity, double ratio, std::string message, std::string remedy) {
    return {.severity = severity,
            .message = std::move(message),
            .remedy = std::move(remedy),
            .amount = ratio,
            .amount_unit = "fraction"};
}

Finding fullest_node_finding(Severity severity, const FullestNode& fullest, double limit,
                             std::string remedy) {
    auto finding = ratio_finding(
        severity, fullest.bytes / limit,
        fmt::format("The fullest node held {}{} of its {} ({}).", fullest.exact ? "" : "at most ",
                    format_bytes(fullest.bytes), format_bytes(limit), format_percent(fullest.bytes / limit)),
        std::move(remedy));
    if (!fullest.node.empty()) finding.node = fullest.node;
    return finding;
}

std::string describe_rank(const StepTimeline& step, const RankTrack& track) {
    if (!step.launched()) return fmt::format("The {} step ({})", step.id.name(), track.node);
    return fmt::format("Rank {} (step {}, {})", track.rank, step.id.name(), track.node);
}

std::string describe_span(TimeSpan span) {
    return fmt::format("from {} to {}", format_duration(span.from), format_duration(span.to));
}

std::string after_elapsed(const accounting::Run& run) {
    return run.elapsed_s ? " after " + format_duration(*run.elapsed_s) : "";
}

const accounting::Step* first_step_in(const accounting::Run& run, accounting::State state) {
    const accounting::Step* found = nullptr;
    for (const auto& step : run.steps()) {
        if (step.state == state && (found == nullptr || found->id.kind != StepId::Kind::numbered))
            found = &step;
    }
    return found;
}

Severity severity_of_waste(double unused_core_s, const Thresholds& thresholds) {
    return unused_core_s >= thresholds.waste_core_hours * 3600 ? Severity::warning : Severity::note;
}

std::optional<CpuUse> cpu_use(const JobReport& report, const Thresholds& thresholds) {
    const double cpus = report.least_cpus().value_or(0);
    const double cpu_s = report.last_run.cpu_s.value_or(0);
    const double elapsed_s = report.last_run.elapsed_s.value_or(0);
    // No CPU time at all means that it was not gathered. A GPU job's CPUs only feed the GPUs.
    if (cpus <= 0 || cpu_s <= 0 || elapsed_s <= 0 || report.last_run.gpus > 0.0) return std::nullopt;
    return CpuUse{cpus, cpu_s / elapsed_s, severity_of_waste(cpus * elapsed_s - cpu_s, thresholds)};
}

}  // namespace sextant::analysis
