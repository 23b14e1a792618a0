#include "sextant/analysis/figures/unrecorded.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "sextant/analysis/figures/sampling.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

using profile::Recording;
using Sentences = std::vector<std::string>;

void add_unrecorded_nodes(const SampledRun& job, Sentences& sentences) {
    const std::int32_t nodes = job.run.nodes.value_or(0);
    if (nodes <= std::ssize(job.digest.summary.nodes)) return;
    std::vector<std::string> seen;
    seen.reserve(job.digest.summary.nodes.size());
    for (const auto& node : job.digest.summary.nodes) seen.push_back(node.name);
    sentences.push_back(fmt::format("The recording saw only {} of the job's {}: {}.", seen.size(),
                                    count_of(nodes, "node"), compress_hosts(seen)));
}

/// Without accounting, only the numbers of later steps and the script's own sruns show that there were more.
void guess_unrecorded_steps(const SampledRun& job, const Recording& recording, Sentences& sentences) {
    std::uint64_t sampled = 0;
    std::uint64_t launched = 0;
    for (const StepReport& step : job.steps) {
        if (!step.id.is_launched()) continue;
        ++sampled;
        launched = std::max(launched, std::uint64_t{step.id.number} + 1);
    }
    const std::string_view launcher = reworded(job.run, "step_launcher", {});
    const auto calls = std::ranges::find(recording.programs, launcher, &profile::RecordedProgram::command);
    if (calls != recording.programs.end() && !launcher.empty())
        launched = std::max<std::uint64_t>(launched, calls->periods.size());
    if (launched <= sampled) return;
    sentences.push_back(fmt::format("{} that {} launched {} not recorded.",
                                    count_of(launched - sampled, "step"), launcher,
                                    launched - sampled == 1 ? "was" : "were"));
}

/// What a script and its launchers may use without being work.
double unseen_cpu_slack_s(const SampledRun& job) {
    return std::max(2.0, 0.05 * job.run.cpu_s.value_or(0));
}

/// Whether accounting shows work in a step that no samples have.
bool has_unseen_work(const SampledRun& job, const StepReport& step) {
    if (step.record == nullptr || step.id.kind == StepId::Kind::external) return false;
    if (step.record->name.view() == "sextant-record") return false;  // Of `record --job`.
    const double seen_cpu_s = step.sampled ? step.sampled->usage["cpu_s"].value_or(0) : 0;
    if (step.record->cpu_s.value_or(0) - seen_cpu_s > unseen_cpu_slack_s(job)) return true;
    if (!step.id.is_launched()) return false;
    const double seen_s = step.sampled ? step.sampled->usage.elapsed_s().value_or(0) : 0;
    const double step_s = step.record->elapsed_s.value_or(0);
    // Launching a step and clearing up after it take a while.
    return step.sampled ? step_s - seen_s > std::max(30.0, 0.1 * step_s) : step_s >= shortest_real_run_s;
}

void list_unrecorded_steps(const SampledRun& job, Sentences& sentences) {
    std::vector<std::string> names;
    for (const StepReport& step : job.steps) {
        const bool profiled_by_slurm = step.has_sampled("cpu_s") && !job.is_recorded(step);
        if (!profiled_by_slurm && !is_recorded_as_batch(job, step) &&
            (has_unseen_work(job, step) || held_unrecorded_memory(job, step)))
            names.push_back(step.id.name());
    }
    if (names.empty()) return;
    sentences.push_back(fmt::format("Accounting shows work that was not recorded, in step{} {}.",
                                    names.size() > 1 ? "s" : "",
                                    shorten(fmt::format("{}", fmt::join(names, ", ")), 60)));
}

/// For how long anything sampled the job's tasks.
double sampled_seconds(const SampledRun& job, const Recording& recording) {
    SpanSet sampled;
    for (const profile::RecordedCommand& command : recording.commands)
        sampled.add({command.period.from, command.period.to});
    for (const StepReport& step : job.steps) {
        const bool has_own_commands = job.is_recorded(step) && !recording.commands.empty();
        if (!step.sampled || !step.has_sampled("cpu_s") || step.from_earlier_run() ||
            step.id.kind == StepId::Kind::external || (has_own_commands && !step.id.is_launched()))
            continue;
        // srun takes a moment to start its tasks and to clear up.
        const double launch_s = step.id.is_launched() ? 1 : 0;
        const profile::Usage& usage = step.sampled->usage;
        sampled.add({usage.first_moment.value_or(0) - launch_s, usage.last_sample.value_or(0) + launch_s});
    }
    const profile::Usage& whole = job.digest.summary.usage;
    const FineInstant from = whole.first_moment.value_or(0) - 1;
    const FineInstant to = whole.last_sample.value_or(0) + 1;
    return (to - from) * (1 - sampled.ratio_missing({from, to}));
}

/// A command that uses little CPU can still hold much memory, between two of accounting's samples.
void add_unsampled_time(const SampledRun& job, const Recording& recording, Sentences& sentences) {
    // The job's own time includes the site's prolog, which the script's does not.
    const auto steps = job.run.steps();
    const auto batch = std::ranges::find(steps, StepId{StepId::Kind::batch}, &accounting::Step::id);
    const bool has_script = batch != steps.end() && batch->elapsed_s;
    const double elapsed_s = has_script ? *batch->elapsed_s : job.run.elapsed_s.value_or(0);
    // Where accounting has watched the script, it stands in for the commands around the recorded ones.
    const bool is_watched =
        !has_script || (peak_of(*batch).bytes && samples_in(elapsed_s, job.run) >= enough_samples);
    const double allowed_s =
        is_watched ? std::max(has_script ? 10.0 : 60.0, 0.1 * elapsed_s) : shortest_real_run_s;
    if (elapsed_s < allowed_s) return;
    const double unsampled_s = std::round(elapsed_s - sampled_seconds(job, recording));
    if (unsampled_s < allowed_s) return;
    sentences.push_back(fmt::format("For {} of its {}, nothing was recorded.", format_duration(unsampled_s),
                                    format_duration(elapsed_s)));
}

}  // namespace

std::vector<std::string> unrecorded_parts(const SampledRun& job) {
    Sentences sentences;
    if (job.recording() == nullptr) return sentences;
    const Recording& recording = *job.recording();
    const accounting::Run& run = job.run;
    add_unrecorded_nodes(job, sentences);
    if (!run.only_recorded && !run.steps().empty()) {
        list_unrecorded_steps(job, sentences);
    } else if (!recording.job.id.empty()) {
        guess_unrecorded_steps(job, recording, sentences);
    }
    if (recording.state == profile::RecordingState::open && !is_active(run.state))
        sentences.emplace_back("The job has ended, but its recording has no end: the recorder was killed.");
    if (sentences.empty() && recording.is_whole() && !is_active(run.state))
        add_unsampled_time(job, recording, sentences);
    constexpr double clock_slack_s = 600;
    if (run.start && recording.period.to < static_cast<double>(*run.start) - clock_slack_s)
        sentences.emplace_back("The recording ends before this run began.");
    return sentences;
}

bool is_recorded_as_batch(const SampledRun& job, const StepReport& step) {
    if (job.recording() == nullptr || step.record == nullptr || !is_launcher(*step.record) ||
        step.has_sampled("cpu_s"))
        return false;
    const auto on_several_nodes = [](const profile::StepSummary& one) {
        return one.id.kind == StepId::Kind::batch && one.nodes.size() > 1;
    };
    const profile::Summary& summary = job.digest.summary;
    return std::ranges::any_of(summary.steps, on_several_nodes) &&
           job.run.cpu_s.value_or(0) - summary.usage["cpu_s"].value_or(0) <= unseen_cpu_slack_s(job);
}

bool recording_explains_peak(const SampledRun& job, const StepReport& step) {
    if (is_recorded_as_batch(job, step)) return true;
    if (step.record == nullptr || !job.is_recorded(step)) return false;
    const double summed = job.digest.recorded.step_summed_rss_bytes.at(step.id.whole());
    // A step that was recorded whole can show more only in file cache.
    return step.record->max_rss.value.value_or(0) <= (1.1 * summed) + (32 * mib) ||
           (step.id.is_launched() && !has_unseen_work(job, step) && !may_enforce_summed_rss(job));
}

bool held_unrecorded_memory(const SampledRun& job, const StepReport& step) {
    if (step.record == nullptr || !step.sampled || !job.is_recorded(step) || step.id.is_launched() ||
        recording_explains_peak(job, step))
        return false;
    const profile::Usage& usage = step.sampled->usage;
    const double excess = step.record->max_rss.value.value_or(0) -
                          job.digest.recorded.step_summed_rss_bytes.at(step.id.whole());
    const double moved =
        std::max(step.record->read_bytes.value_or(0) + step.record->written_bytes.value_or(0),
                 usage["read_bytes"].value_or(0) + usage["write_bytes"].value_or(0));
    // The shell, the recorder and the libraries that they map are in accounting's figure.
    constexpr double script_bytes = 128 * mib;
    return excess > script_bytes && !may_be_file_cache(excess, moved);
}

bool may_enforce_summed_rss(const SampledRun& job) {
    const Recording* recording = job.recording();
    if (recording == nullptr || recording->job.id.empty()) return false;
    if (recording->job.enforces_summed_rss) return *recording->job.enforces_summed_rss;
    // A site that limits memory by cgroups has no need to, and one that let the sum pass the limit does not.
    const auto limited = [](const profile::RecordedNode& node) {
        return node.cgroup_limit_bytes.has_value();
    };
    const double limit = node_memory_limit(job.run).value_or(HUGE_VAL);
    const auto survived = [&](const accounting::Step& step) {
        return step.state == accounting::State::completed && step.max_rss.value.value_or(0) > 1.2 * limit;
    };
    return std::ranges::none_of(recording->nodes, limited) && std::ranges::none_of(job.run.steps(), survived);
}

}  // namespace sextant::analysis
