#include "sextant/analysis/report/recording_hints.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sextant/analysis/stacks/unseen.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

std::string_view unknown_without(std::string_view source) {
    if (source == "perf") return "Compiled functions and time spent waiting in MPI and OpenMP are unknown";
    if (source == "python") return "Python's functions and lines are unknown";
    if (source == "waits") return "Where blocked threads wait is unknown";
    if (source == "stacks") return "Some or all stacks are missing";
    if (source == "lines") return "Source lines and inlined functions are unknown";
    if (source == "pss") return "Shared pages may count more than once";
    if (source == "io") return "Some I/O was not seen";
    if (source == "schedstat") return "Time spent waiting for a CPU is unknown";
    if (source == "cgroup") return "The job's cgroup was not read";
    if (source == "nvml" || source == "amdgpu") return "Some GPU use was not seen";
    return "Something was not measured";
}

/// Most sources are named as an administrator knows them. These are only Sextant's words.
std::string cause_of_refusal(std::string_view source) {
    if (source == "python" || source == "stacks" || source == "lines" || source == "waits") return {};
    return fmt::format(", as {} could not be used", source);
}

}  // namespace

std::optional<double> inflated_rss_bytes(const JobReport& report) {
    if (!report.profile) return std::nullopt;
    double held = 0;
    for (const auto& node : report.nodes()) held = std::max(held, node.usage["rss_bytes"].value_or(0));
    const double summed = report.profile->recorded.node_summed_rss_bytes;
    return summed >= (1.2 * held) + (64 * mib) ? std::optional(summed) : std::nullopt;
}

bool was_left_running(const JobReport& report) {
    return report.recording() != nullptr && report.recording()->state == profile::RecordingState::left &&
           report.run().state == accounting::State::unknown;
}

void add_recording_hints(JobReport& report) {
    const profile::Recording* recording = report.recording();
    if (recording == nullptr) return;
    if (recording->state == profile::RecordingState::open && accounting::is_active(report.run().state)) {
        report.hints.emplace_back(
            "The recording is still being written, or was killed just now. Its figures are lower bounds.");
    }
    for (const auto& [source, reason] : recording->refusals) {
        if (source == "proc") continue;  // That is one of the missing parts.
        report.hints.push_back(fmt::format("{}{}{}{}.", unknown_without(source), cause_of_refusal(source),
                                           reason.empty() ? "" : ": ", reason));
    }
    report.hints.insert(report.hints.end(), recording->caveats.begin(), recording->caveats.end());
    for (std::string& hint : unseen_in_stacks(*recording)) report.hints.push_back(std::move(hint));
    if (const auto summed = inflated_rss_bytes(report); summed && recording->job.id.empty()) {
        report.hints.push_back(fmt::format(
            "Its processes share pages. A cluster that kills by their sum (OverMemoryKill) would count {}.",
            format_bytes(*summed)));
    }
    if (report.run().only_recorded && !recording->job.id.empty() && !report.lacks_part_of_recording() &&
        !report.advice.requests.empty()) {
        report.hints.push_back(
            fmt::format("This assumes that the job ran only what was recorded. To check, add {}",
                        fmt::format(fmt::runtime(scheduler_of(report.run()).record_of_job), report.id)));
    }
}

}  // namespace sextant::analysis
