#include "sextant/analysis/findings/common.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sextant/analysis/figures/bound_phrases.hpp"
#include "sextant/analysis/figures/measure.hpp"
#include "sextant/analysis/waits/words.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/table/outwards.hpp"

namespace sextant::analysis {
namespace {

double serial_seconds(const StepTimeline& step) {
    double serial_s = 0;
    for (const auto& phase : step.phases)
        serial_s += phase.activity == Activity::serial ? phase.span.length() : 0;
    return serial_s;
}

}  // namespace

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

Finding fullest_node_finding(Severity severity, const JobReport& report, std::string remedy) {
    const MemoryNeed& memory = report.need.memory;
    const auto [bytes, bound, remark] = quoted_peak(report);
    const double limit = memory.limit.value_or(0);
    auto finding = ratio_finding(
        severity, memory.peak.value_or(0) / limit,
        fmt::format("The fullest node held {} of its {} ({}){}.", bytes_in_words(bytes, bound),
                    format_bytes(limit),
                    format_percent(rounded_outwards(bytes / limit, table::Unit::fraction, bound_mark(bound))),
                    remark),
        std::move(remedy));
    if (!memory.node.empty()) finding.node = memory.node;
    return finding;
}

QuotedPeak quoted_peak(const JobReport& report) {
    const MemoryNeed& memory = report.need.memory;
    const Figures& gauge = report.last_run;
    const double peak = memory.peak.value_or(0);
    if (memory.is_virtual) return {peak, memory.bound, " in address space"};
    if (memory.from_earlier_run) return {peak, memory.bound, " in an earlier run"};
    const accounting::Run& run = report.run();
    const bool is_of_array = run.id.kind == accounting::JobId::Kind::array_task && report.id != run.id_text();
    if (run.nodes.value_or(0) != 1 || !gauge.mem_peak_bytes || is_of_array) return {peak, memory.bound};
    // The gauge leaves out the shell that waits for a step, which is not worth a second figure.
    const double slack = std::max(0.05 * peak, std::min(64 * mib, 0.05 * memory.limit.value_or(0)));
    if (std::abs(peak - *gauge.mem_peak_bytes) <= slack) return {*gauge.mem_peak_bytes, gauge.mem_bound};
    return {peak, memory.bound, " of what counts towards its limit"};
}

std::string runs_of_time(const JobReport& report) {
    const bool adds_runs = report.need.time.at_most > report.need.time.at_least;
    return report.job && report.job->runs.size() > 1 && adds_runs
               ? " in " + count_of(report.job->runs.size(), "run")
               : "";
}

std::string describe_rank(const JobReport& report, const StepTimeline& step, const RankTrack& track) {
    if (step.tracks == Tracks::recorded_commands) return fmt::format("The command on {}", track.node);
    if (!report.is_scheduled()) return fmt::format("Rank {} ({})", track.rank, track.node);
    if (!step.launched()) return fmt::format("The {} step ({})", step.id.name(), track.node);
    return fmt::format("Rank {} (step {}, {})", track.rank, step.id.name(), track.node);
}

std::string describe_span(TimeSpan span) {
    return fmt::format("from {} to {}", format_duration(span.from), format_duration(span.to));
}

std::string describe_price(const Finding& finding, std::string_view what_ends, bool saw_waiting) {
    if (!finding.lost_s || !finding.waiting_cpu_s) return {};
    return fmt::format(" {} would end the {} about {} sooner, and save {} of CPU time spent waiting.",
                       saw_waiting ? "Sharing the work evenly"
                                   : "If the others wait for the busiest, sharing the work evenly",
                       what_ends, format_duration(*finding.lost_s), format_duration(*finding.waiting_cpu_s));
}

std::string after_elapsed(const accounting::Run& run) {
    return run.elapsed_s ? " after " + format_duration(*run.elapsed_s) : "";
}

std::optional<double> add_progress(Finding& finding, const JobReport& report) {
    const profile::RecordedFile* input =
        report.recording() != nullptr ? main_input(*report.recording()) : nullptr;
    if (input == nullptr) return std::nullopt;
    finding.message += fmt::format(" It {} read {:.0f}% of {}, and at that pace the rest takes about {}.",
                                   is_active(report.run().state) ? "has" : "had",
                                   std::floor(100 * input->progress.value_or(0)), describe_path(input->path),
                                   format_duration(std::ceil(input->left_s.value_or(0))));
    finding.where.push_back({.path = input->path});
    return input->left_s;
}

Severity severity_of_waste(double unused_core_s, const Thresholds& thresholds) {
    return unused_core_s >= thresholds.waste_core_hours * 3600 ? Severity::warning : Severity::note;
}

double time_lost_queueing(const profile::RecordedNode& node) {
    const double length_s = node.period.length();
    const double queued_s = node.queued_s.value_or(0);
    if (length_s <= 0 || queued_s <= 0) return 0;
    double cores = (node.cpu_s + queued_s) / length_s;
    if (node.cpus > 0) cores = std::min(cores, static_cast<double>(node.cpus));
    return std::clamp(length_s - (node.cpu_s / cores), 0.0, queued_s);
}

bool is_serial_throughout(const StepTimeline& step) {
    return serial_seconds(step) >= 0.9 * step.span.length();
}

std::optional<CpuUse> cpu_use(const JobReport& report, const Thresholds& thresholds) {
    const CpuNeed& cpu = report.need.cpu;
    // A GPU job's CPUs only feed the GPUs.
    if (!cpu.usable || *cpu.usable <= 0 || !cpu.busy || may_be_higher(cpu.bound) || report.run().uses_gpu())
        return std::nullopt;
    const double elapsed_s = report.last_run.elapsed_s.value_or(0);
    return CpuUse{*cpu.usable, *cpu.busy, (*cpu.usable * elapsed_s) - report.last_run.cpu_s.value_or(0),
                  severity_of_waste((*cpu.usable - *cpu.busy) * elapsed_s, thresholds)};
}

bool ran_serially(const JobReport& report, double cores) {
    if (cores < 0.8 || cores > 1.05) return false;
    if (!report.profile) {
        return std::all_of(report.steps.begin(), report.steps.end(), [](const StepReport& step) {
            return step.id.kind == StepId::Kind::external || step.tasks.value_or(1) == 1;
        });
    }
    const auto& timeline = report.profile->timeline;
    const auto parallel = std::count_if(timeline["cpu_s"].mean.begin(), timeline["cpu_s"].mean.end(),
                                        [](double busy) { return busy > 1.5; });
    if (static_cast<std::size_t>(parallel) * 20 > timeline["cpu_s"].mean.size()) return false;
    // Many ranks that each do a little can also add up to one core.
    return std::all_of(timeline.steps.begin(), timeline.steps.end(), [](const StepTimeline& step) {
        return !step.launched() || step.ranks.size() <= 1 || serial_seconds(step) >= 0.8 * step.span.length();
    });
}

std::optional<std::string> remedy_for_unasked_cpus(const accounting::Run& run, const CpuUse& use) {
    const std::int32_t asked = run.requested_cpus.value_or(0);
    if (asked <= 0 || asked >= use.cpus) return std::nullopt;
    return fmt::format(
        "It asked for {} and was given {:.0f}. {}", count_of(asked, "CPU"), use.cpus,
        run.exclusive == accounting::Exclusive::no
            ? "The site's rules may tie CPUs to memory. Put them to use, or ask for less memory."
            : reworded(run, "unasked_cpus", "Put them to use, or run on shared nodes."));
}

}  // namespace sextant::analysis
