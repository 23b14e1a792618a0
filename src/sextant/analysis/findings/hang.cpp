#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/robust.hpp"
#include "sextant/analysis/waits/explanation.hpp"
#include "sextant/base/text/units.hpp"

// No work and no I/O from some moment to the end. It is never said of a job that completed, or of one whose
// work may lie where nothing measured it.
namespace sextant::analysis::rules::hang {
namespace {

using accounting::State;

constexpr Threshold min_s{"hang_min_s", 30, 1, 1e9, "shortest silence at the end that is a hang"};
constexpr Threshold min_share{"hang_min_share", 0.1, 0, 1,
                              "share of the job that it must take, up to an hour"};

/// Less is a heartbeat or a poll.
constexpr double quiet_bytes_per_s = 1 * kib;
constexpr const char* remedy =
    "More time will not help, unless it only waits for other jobs. "
    "Look for a deadlock, a read from input that never comes, or a stalled file system.";

bool was_stopped(const JobReport& report) {
    return report.need.time.timed_out || report.run().state == State::cancelled;
}

/// Work that ssh starts on another node belongs to no step.
bool steps_cover_nodes(const JobReport& report) {
    const std::int64_t nodes = report.run().nodes.value_or(1);
    return nodes <= 1 || std::ssize(report.nodes()) >= nodes ||
           std::ranges::any_of(report.steps, [&](const StepReport& step) {
               return step.id.is_launched() && step.nodes >= nodes;
           });
}

/// A script is silent while it waits for a step, so every step that ran after `from_s` must be in the
/// profile.
bool all_sampled_after(const JobReport& report, const ProfileDigest& digest, double from_s) {
    return digest.gaps.empty() && std::ranges::all_of(report.steps, [&](const StepReport& step) {
               if (step.id.kind == StepId::Kind::external || (step.sampled && step.sampled->from_earlier_run))
                   return true;
               // mpirun's ranks are recorded in the batch step, and not in that of its daemons.
               if (step.record != nullptr && is_launcher(*step.record) && report.recording() != nullptr &&
                   std::ssize(report.recording()->nodes) >= report.run().nodes.value_or(1))
                   return true;
               if (step.start_s && step.figures.elapsed_s &&
                   *step.start_s + *step.figures.elapsed_s <= from_s)
                   return true;
               return step.sampled && step.sampled->usage["cpu_s"] &&
                      std::ssize(step.sampled->nodes) >= step.nodes.value_or(0);
           });
}

/// The intervals before `until_s` in which any task or GPU worked, in order of their start.
std::vector<TimeSpan> working_spans(const Timeline& timeline, double until_s, const Thresholds& thresholds) {
    std::vector<TimeSpan> spans;
    const auto add = [&](const Grid& grid, std::size_t index) {
        if (grid.edge(index) < until_s) spans.push_back({grid.edge(index), grid.edge(index + 1)});
    };
    for (const auto& step : timeline.steps) {
        for (std::size_t index = 0; index < step.grid.count; ++index) {
            const auto works = [&](const RankTrack& track) {
                return track.work()[index] >= thresholds.busy_cores ||
                       track["read_bytes"][index] > quiet_bytes_per_s ||
                       track["write_bytes"][index] > quiet_bytes_per_s;
            };
            if (std::ranges::any_of(step.ranks, works)) add(step.grid, index);
        }
    }
    const auto& gpus = timeline["gpu_utilization"].peak;
    for (std::size_t index = 0; index < gpus.size(); ++index) {
        if (gpus[index] > 0) add(timeline.grid, index);
    }
    std::ranges::sort(spans, {}, &TimeSpan::from);
    return spans;
}

/// For how much of `silence` a task was sampled; 0 if any kept working slowly.
double observed_silence_s(const Timeline& timeline, TimeSpan silence, const Thresholds& thresholds) {
    double observed_s = 0;
    for (const auto& step : timeline.steps) {
        for (const auto& track : step.ranks) {
            double cpu_s = 0;
            double sampled_s = 0;
            for (std::size_t index = 0; index < step.grid.count; ++index) {
                const double cores = track.work()[index];
                if (step.grid.edge(index) < silence.from || step.grid.edge(index) >= silence.to ||
                    std::isnan(cores))
                    continue;
                cpu_s += cores * step.grid.width;
                sampled_s += step.grid.width;
            }
            if (cpu_s > thresholds.idle_cores * silence.length()) return 0;
            // A suspended task is silent too.
            if (track.longest_gap.to > silence.from) sampled_s -= track.longest_gap.length();
            observed_s = std::max(observed_s, sampled_s);
        }
    }
    return observed_s;
}

double cpu_seconds_of(const std::vector<float>& cores, const Grid& grid, TimeSpan span) {
    double cpu_s = 0;
    for (std::size_t index = 0; index < grid.count; ++index) {
        if (grid.edge(index) >= span.from && grid.edge(index) < span.to)
            cpu_s += known_or_zero(cores[index]) * grid.width;
    }
    return cpu_s;
}

/// The CPU time of all tasks in a span: all of it, or what was not waiting in MPI or OpenMP.
double cpu_seconds_in(const Timeline& timeline, TimeSpan span, bool only_work) {
    double cpu_s = 0;
    for (const auto& step : timeline.steps) {
        for (const auto& track : step.ranks) {
            cpu_s += cpu_seconds_of(only_work ? track.work() : track["cpu_s"], step.grid, span);
        }
    }
    return cpu_s;
}

/// A program that only communicates looks the same as a deadlock, but has never worked beyond its start-up.
bool worked_before(const Timeline& timeline, double until_s) {
    constexpr double start_up_cpu_s = 1.5;
    std::size_t tasks = 1;
    for (const auto& step : timeline.steps) tasks = std::max(tasks, step.ranks.size());
    return cpu_seconds_in(timeline, {0, until_s}, true) >= start_up_cpu_s * static_cast<double>(tasks);
}

/// Each rank that spins in MPI must have stayed in one call. Without stacks, or where the return was not
/// watched for, there is only the test above.
bool spins_in_vain(const JobReport& report, const Timeline& timeline, TimeSpan silence,
                   const Thresholds& thresholds) {
    const profile::Recording* recording = report.recording();
    const auto uses_mpi = [](const profile::RecordedRank& rank) { return rank.mpi_share > 0.0; };
    if (recording == nullptr || !recording->cpu_stacks || std::ranges::none_of(recording->ranks, uses_mpi))
        return worked_before(timeline, silence.from);
    std::set<std::pair<std::string_view, std::optional<std::int64_t>>> standing;
    bool is_sure = true;
    const TimeSpan late{silence.from + (silence.length() / 2), silence.to};
    for (const profile::RecordedWait* wait :
         waits_throughout(recording, {timeline.origin + late.from, timeline.origin + late.to})) {
        if (wait->on != "mpi") continue;
        standing.emplace(wait->owner.node, wait->owner.rank);
        is_sure = is_sure && wait->is_unbroken;
    }
    for (const auto& step : timeline.steps) {
        for (const auto& track : step.ranks) {
            const bool spins =
                cpu_seconds_of(track["cpu_s"], step.grid, late) > thresholds.busy_cores * late.length();
            if (spins && !standing.contains({track.node, track.rank})) return false;
        }
    }
    return !standing.empty() && (is_sure || worked_before(timeline, silence.from));
}

/// Being stopped wakes a program: it prints a trace, or writes a checkpoint.
double last_undisturbed_s(const JobReport& report, const Timeline& timeline) {
    double last_interval_s = 0;
    for (const auto& step : timeline.steps) {
        if (!step.ranks.empty()) last_interval_s = std::max(last_interval_s, step.grid.width);
    }
    double until_s = timeline.length_s - 2 * last_interval_s;
    if (report.need.time.timed_out && report.need.time.limit)
        until_s = std::min(until_s,
                           *report.need.time.limit + report.run().suspended_s.value_or(0) - last_interval_s);
    return until_s;
}

Finding hang_finding(const JobReport& report, TimeSpan span, std::string message, WaitExplanation told) {
    return {.severity = was_stopped(report) ? Severity::critical : Severity::warning,
            .message = std::move(message) + told.sentences,
            .remedy = told.remedy.empty() ? remedy : "More time will not help. " + told.remedy,
            .from_s = span.from,
            .to_s = span.to,
            .amount = span.length(),
            .amount_unit = "s",
            .where = std::move(told.where)};
}

/// It is certain, so it needs no patience, and other threads may be busy.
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
    const Timeline& timeline = digest.timeline;
    const double until_s = last_undisturbed_s(report, timeline);
    const auto working = working_spans(timeline, until_s, thresholds);
    // Without a record, it may have been meant to sleep.
    if (working.empty() && !report.job) return {};
    double from_s = 0;
    double longest_pause_s = 0;
    for (const TimeSpan& span : working) {
        if (&span != working.data()) longest_pause_s = std::max(longest_pause_s, span.from - from_s);
        from_s = std::max(from_s, span.to);
    }
    // A script that starts a step is getting on.
    for (const auto& step : timeline.steps) from_s = std::max(from_s, step.span.from);
    const double needed_s =
        std::max({thresholds[min_s], std::min(thresholds[min_share] * timeline.length_s, 3600.0),
                  2 * longest_pause_s});
    if (until_s - from_s < needed_s ||
        observed_silence_s(timeline, {from_s, until_s}, thresholds) < needed_s ||
        !all_sampled_after(report, digest, from_s)) {
        return {};
    }
    const double length_s = timeline.length_s - from_s;
    const bool spun =
        cpu_seconds_in(timeline, {from_s, until_s}, false) > thresholds.busy_cores * (until_s - from_s);
    if (spun && !spins_in_vain(report, timeline, {from_s, until_s}, thresholds)) return {};
    const FineInstant until = timeline.origin + until_s;
    const std::string from = from_s == 0 ? "the start" : format_duration(from_s);
    return {hang_finding(report, {from_s, timeline.length_s},
                         spun ? fmt::format("From {} to the end, {} later, its tasks only waited in MPI or "
                                            "OpenMP, with no work and no I/O: probably a deadlock.",
                                            from, format_duration(length_s))
                              : fmt::format("No task used CPU or did I/O from {} to the end, {} later.", from,
                                            format_duration(length_s)),
                         explain_waits(waits_throughout(report.recording(), {until, until})))};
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
    const bool may_hang = was_stopped(report) || !report.job || state == State::failed ||
                          state == State::running ||
                          (state == State::unknown && report.recording() != nullptr &&
                           report.recording()->closure != profile::Closure::ended);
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
    .thresholds = {&min_s, &min_share},
    .about = Resource::time,
    .find = find,
};

}  // namespace sextant::analysis::rules::hang
