#include <fmt/format.h>

#include "sextant/analysis/findings/rank_findings.hpp"
#include "sextant/analysis/robust.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

/// Past this many phases of one kind, a single finding sums them up.
constexpr std::size_t most_phases_named = 6;

double phase_sum(const std::vector<float>& rates, const Phase& phase, const StepTimeline& step) {
    double sum = 0;
    for (std::size_t index = phase.first; index < phase.last; ++index) {
        sum += known_or_zero(rates[index]) *
               (std::min(step.grid.edge(index + 1), step.span.to) - step.grid.edge(index));
    }
    return sum;
}

Finding serial_finding(const StepTimeline& step, const Phase& phase) {
    const auto& worker =
        *std::max_element(step.ranks.begin(), step.ranks.end(), [&](const auto& one, const auto& other) {
            return phase_sum(one.cores, phase, step) < phase_sum(other.cores, phase, step);
        });
    auto finding = finding_at(FindingCode::serial_phase, step, phase.span, &worker);
    finding.message = fmt::format("{} worked alone {} while {} waited.", describe_rank(step, worker),
                                  describe_span(phase.span), count_of(step.ranks.size() - 1, "other rank"));
    finding.remedy = "Share this work among the ranks, or move it to a small job of its own.";
    finding.amount = phase.span.length();
    finding.amount_unit = "s";
    return finding;
}

Finding io_finding(const StepTimeline& step, const Phase& phase) {
    const bool reads = phase.activity == Activity::read;
    double bytes = 0;
    for (const auto& track : step.ranks)
        bytes += phase_sum(reads ? track.read_rate : track.write_rate, phase, step);
    auto finding = finding_at(FindingCode::io_phase, step, phase.span, nullptr);
    finding.severity = Severity::note;
    finding.message =
        fmt::format("Step {} {} {} {}, at {}/s.", step.name, reads ? "read" : "wrote", format_bytes(bytes),
                    describe_span(phase.span), format_bytes(bytes / phase.span.length()));
    finding.remedy = "CPUs wait meanwhile. Move less data, less often, or use faster storage.";
    finding.amount = bytes;
    finding.amount_unit = "bytes";
    return finding;
}

/// Keeps phases only if together they matter, and sums up a long list.
std::vector<Finding> material_phases(std::vector<Finding> found, double job_s, const Thresholds& thresholds) {
    // Steps may run side by side, so time is counted once.
    std::stable_sort(found.begin(), found.end(),
                     [](const auto& one, const auto& other) { return one.from_s < other.from_s; });
    double total_s = 0;
    double reached = 0;
    for (const auto& finding : found) {
        total_s += std::max(0.0, *finding.to_s - std::max(reached, *finding.from_s));
        reached = std::max(reached, *finding.to_s);
    }
    if (total_s < thresholds.phase_min_share * job_s) return {};
    for (auto& finding : found) {
        if (total_s >= thresholds.phase_major_share * job_s) finding.severity = Severity::warning;
    }
    if (found.size() <= most_phases_named) return found;

    Finding longest =
        *std::max_element(found.begin(), found.end(), [](const Finding& one, const Finding& other) {
            return *one.to_s - *one.from_s < *other.to_s - *other.from_s;
        });
    longest.message += fmt::format(" It is the longest of {} such phases, which take {} of the job.",
                                   found.size(), format_percent(total_s / job_s));
    return {longest};
}

}  // namespace

std::vector<Finding> find_waiting(const Timeline& timeline, const Thresholds& thresholds) {
    std::vector<Finding> serial;
    std::vector<Finding> io;
    for (const auto& step : timeline.steps) {
        if (step.span.length() / step.interval_s < thresholds.min_samples) continue;
        for (const auto& phase : step.phases) {
            if (phase.span.length() < thresholds.phase_min_s || phase.span.length() <= 0) continue;
            if (phase.activity == Activity::serial) serial.push_back(serial_finding(step, phase));
            if (phase.activity == Activity::read || phase.activity == Activity::write) {
                io.push_back(io_finding(step, phase));
            }
        }
    }
    auto findings = material_phases(std::move(serial), timeline.length_s, thresholds);
    for (auto& finding : material_phases(std::move(io), timeline.length_s, thresholds)) {
        findings.push_back(std::move(finding));
    }
    return findings;
}

}  // namespace sextant::analysis
