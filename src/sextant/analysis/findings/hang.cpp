#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "sextant/analysis/figures/ending.hpp"
#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/report/failure.hpp"
#include "sextant/analysis/waits/explanation.hpp"
#include "sextant/analysis/waits/silence.hpp"
#include "sextant/base/text/units.hpp"

// Every task stayed under `idle_cores` and 1 KiB/s, with no GPU busy, from some moment to the end: for
// `hang_min_s`, for `hang_min_share` of the job or an hour, and for twice any earlier pause. Spinning in one
// call of MPI is no work (waits/silence.cpp). A cycle of mutexes is a hang at once. It is never said of a job
// that completed, unless `timeout` ended its command, or of one with a step or node that nothing measured.
namespace sextant::analysis::rules::hang {
namespace {

using accounting::State;

constexpr Threshold min_s{"hang_min_s", 30, 1, 1e9, "shortest silence at the end that is a hang"};
constexpr Threshold min_share{"hang_min_share", 0.1, 0, 1,
                              "share of the job that it must take, up to an hour"};

constexpr const char* remedy =
    "More time will not help, unless it only waits for other jobs. "
    "Look for a deadlock, a read from input that never comes, or a stalled file system.";

bool was_stopped(const JobReport& report) {
    return report.need.time.timed_out || report.run().state == State::cancelled;
}

/// A failure that nothing else explains is put down to the hang before it.
bool ended_by_hang(const JobReport& report) {
    const State state = report.run().state;
    return was_stopped(report) ||
           (ran_into_timeout_command(report.run(), report.measured.get()) && !is_active(state)) ||
           (state == State::failed && !output_names_cause(report));
}

/// Work that ssh starts on another node belongs to no step.
bool steps_cover_nodes(const JobReport& report) {
    const std::int64_t nodes = report.run().nodes.value_or(1);
    return nodes <= 1 || std::ssize(report.nodes()) >= nodes ||
           std::ranges::any_of(report.steps, [&](const StepReport& step) {
               return step.id.is_launched() && step.nodes >= nodes;
           });
}

Finding hang_finding(const JobReport& report, TimeSpan span, std::string message, WaitExplanation told) {
    return {.severity = ended_by_hang(report) ? Severity::critical : Severity::warning,
            .message = std::move(message) + told.sentences,
            .remedy = told.remedy.empty() ? remedy : "More time will not help. " + told.remedy,
            .from_s = span.from,
            .to_s = span.to,
            .amount = span.length(),
            .amount_unit = "s",
            .where = std::move(told.where),
            .lost_s = span.length()};
}

/// A cycle of mutexes is certain, so it need not last long, and other threads may be busy.
Findings find_deadlock(const JobReport& report, const Timeline& timeline) {
    const FineInstant end = timeline.origin + timeline.length_s;
    const FineInstant until = timeline.origin + last_undisturbed_s(report, timeline);
    const WaitList cycle = find_cycle(waits_throughout(report.recording(), {end, until}));
    if (cycle.empty()) return {};
    double from_s = 0;
    for (const profile::RecordedWait* wait : cycle)
        from_s = std::max(from_s, wait->period.from - timeline.origin);
    return {hang_finding(report, {from_s, timeline.length_s},
                         fmt::format("It has been in a deadlock since {}.",
                                     from_s < 1 ? "the start" : format_duration(from_s)),
                         explain_cycle(cycle))};
}

Findings find_in_profile(const JobReport& report, const ProfileDigest& digest, const Thresholds& thresholds) {
    const double end_s = digest.timeline.length_s;
    const double shortest_s = std::max(thresholds[min_s], std::min(thresholds[min_share] * end_s, 3600.0));
    const std::optional<Silence> silence = final_silence(report, digest, shortest_s, thresholds);
    if (!silence) return {};
    const std::string span = fmt::format(
        "{} to the end, {} later", silence->from_s == 0 ? "the start" : format_duration(silence->from_s),
        format_duration(end_s - silence->from_s));
    return {hang_finding(report, {silence->from_s, end_s},
                         silence->spun ? fmt::format("From {}, its tasks only waited in MPI or OpenMP, with "
                                                     "no work and no I/O: probably a deadlock.",
                                                     span)
                                       : fmt::format("No task used CPU or did I/O from {}.", span),
                         explain_waits(silence->waits))};
}

/// Totals do not say when the work was done, so they show only a job that hung almost from its start.
Findings find_in_record(const JobReport& report, const Thresholds& thresholds) {
    constexpr double start_up_cpu_s = 3;
    constexpr double start_up_bytes = 64 * mib;
    const Figures& run = report.last_run;
    if (!was_stopped(report) || !run.cpu_s || !run.elapsed_s || *run.elapsed_s < thresholds[min_s]) return {};
    if (may_be_higher(run.cpu_bound) || (report.run().uses_gpu() && run.gpu_utilization != 0.0)) return {};
    const double bytes = run.read_bytes.value_or(0) + run.written_bytes.value_or(0);
    if (*run.cpu_s >= thresholds.busy_cores * *run.elapsed_s ||
        *run.cpu_s > start_up_cpu_s + thresholds.idle_cores * *run.elapsed_s ||
        bytes > start_up_bytes + quiet_bytes_per_s * *run.elapsed_s) {
        return {};
    }
    // Light work can look the same.
    const bool was_idle = *run.cpu_s < thresholds.idle_cores * *run.elapsed_s;
    return {{.severity = was_idle ? Severity::warning : Severity::note,
             .message = fmt::format("The job seems to have hung: in {} it used {} of CPU time{}.",
                                    format_duration(*run.elapsed_s), format_duration(*run.cpu_s),
                                    run.read_bytes ? " and moved " + format_bytes(bytes) : ""),
             .remedy = "That is a guess from its totals. Unless it is meant to be so quiet, look for a "
                       "deadlock, input that never comes, or a stalled file system.",
             .is_guess = true}};
}

Findings find(const JobReport& report, const Thresholds& thresholds) {
    const State state = report.run().state;
    const bool may_hang = ended_by_hang(report) || !report.job || state == State::failed ||
                          state == State::running ||
                          (state == State::unknown && report.recording() != nullptr &&
                           report.recording()->state != profile::RecordingState::ended);
    if (!may_hang) return {};
    if (report.profile) {
        if (Findings deadlock = find_deadlock(report, report.profile->timeline); !deadlock.empty())
            return deadlock;
    }
    if (!steps_cover_nodes(report)) return {};
    if (report.profile && !report.profile->timeline["cpu_s"].mean.empty())
        return find_in_profile(report, *report.profile, thresholds);
    if (report.measured && report.measured->cpu_s.value) {
        if (!report.measured->hung) return {};
        return {{.severity = Severity::critical,
                 .message = "Its samples show that its work had ceased long before it was stopped.",
                 .remedy = remedy}};
    }
    return find_in_record(report, thresholds);
}

}  // namespace

extern const Rule rule{
    .code = "hang",
    .title = "Hang",
    .clause = "it seems to hang",
    .thresholds = {&min_s, &min_share},
    .about = Resource::time,
    .find = find,
};

}  // namespace sextant::analysis::rules::hang
