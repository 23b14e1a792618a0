#include "sextant/analysis/figures/measure.hpp"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <map>
#include <utility>

#include "sextant/analysis/figures/sampling.hpp"
#include "sextant/analysis/robust.hpp"

namespace sextant::analysis {
namespace {

using accounting::Measured;
using profile::Recording;

bool was_refused(const SampledRun& job, std::string_view source) {
    return job.recording() != nullptr &&
           std::ranges::count(job.recording()->refusals, source, &profile::Refusal::source) > 0;
}

/// A node's file is unreadable, or absent although a step ran there.
bool lacks_nodes(const StepReport& step) {
    return step.sampled && std::cmp_less(step.sampled->nodes.size(), step.nodes.value_or(0));
}

bool lacks_part_of_recording(const SampledRun& job) {
    return job.recording() != nullptr && !job.recording()->is_whole();
}

bool has_gaps(const SampledRun& job) {
    return !job.digest.gaps.empty() || lacks_part_of_recording(job) ||
           std::ranges::any_of(job.steps, lacks_nodes);
}

/// The record shows steps and nodes of which the profile has no trace.
void mark_partial_totals(const SampledRun& job, profile::Usage& usage) {
    if (has_gaps(job)) {
        for (const auto id : profile::totalled_fields()) usage.partial[id] = true;
    }
    if (was_refused(job, "io")) usage.partial["read_bytes"] = usage.partial["write_bytes"] = true;
    // A step too brief to matter often has no samples.
    const double brief_s = 0.05 * (job.run.elapsed_s ? *job.run.elapsed_s : usage.elapsed_s().value_or(0));
    const bool launched_any = std::ranges::any_of(
        job.steps, [&](const StepReport& step) { return step.id.is_launched() && step.elapsed_s > brief_s; });
    for (const StepReport& step : job.steps) {
        const bool works = launched_any ? step.id.is_launched() : step.id.kind == StepId::Kind::batch;
        if (!works || step.elapsed_s <= brief_s || step.from_earlier_run() || is_recorded_as_batch(job, step))
            continue;
        for (const auto id : profile::totalled_fields()) usage.partial[id] |= !step.has_sampled(id);
    }
}

Measured totals_of(const profile::Usage& usage) {
    const auto total = [&](profile::FieldId id) { return Measured::Total{usage[id], usage.partial[id]}; };
    return {usage.elapsed_s(), total("cpu_s"), total("energy_j"), total("read_bytes"), total("write_bytes")};
}

double memory_samples_of(const SampledRun& job, const StepReport& step) {
    if (!step.sampled || !step.has_sampled("rss_bytes"))
        return samples_in(step.elapsed_s.value_or(0), job.run);
    // A recorder also has the peaks between its samples, so a few are enough.
    return static_cast<double>(step.sampled->samples) * (job.is_recorded(step) ? 3 : 1);
}

/// The most that accounting saw in a step, if the profile did not.
double unsampled_bytes(const SampledRun& job, const StepReport& step) {
    const bool is_seen = step.has_sampled("rss_bytes") && !held_unrecorded_memory(job, step);
    if (step.record == nullptr || is_seen || is_recorded_as_batch(job, step)) return 0;
    return peak_of(*step.record).bytes.value_or(0);
}

/// Raises the fullest node's peak to what the job's limit is checked against.
void count_memory_as_enforced(const SampledRun& job, const Recording& recording, NodePeak& peak) {
    for (const profile::RecordedNode& node : recording.nodes) {
        if (node.cgroup_peak_bytes <= peak.at_least) continue;
        peak.at_least = node.cgroup_peak_bytes.value_or(0);
        peak.node = node.name;
    }
    peak.at_most = std::max(peak.at_most, peak.at_least);
    if (!may_enforce_summed_rss(job)) return;
    const double summed = job.digest.recorded.node_summed_rss_bytes;
    peak.at_most = std::max(peak.at_most, summed);
    if (recording.job.enforces_summed_rss) peak.at_least = std::max(peak.at_least, summed);
}

NodePeak fullest_sampled_node(const SampledRun& job, double most_unsampled) {
    NodePeak peak;
    const auto consider = [&](std::optional<double> bytes, std::string_view node) {
        if (bytes && *bytes > peak.at_most) peak = {*bytes, *bytes, std::string(node)};
    };
    for (const auto& node : job.digest.summary.nodes) consider(node.usage["rss_bytes"], node.name);
    // Accounting may have caught a spike between the profile's samples.
    for (const StepReport& step : job.steps) {
        if (step.record != nullptr && !recording_explains_peak(job, step))
            consider(step.record->max_rss.value.get(), step.record->max_rss.node.view());
    }
    // A step that was not profiled may have run beside those that were.
    constexpr double material_ratio = 0.1;
    if (const Recording* recording = job.recording()) {
        count_memory_as_enforced(job, *recording, peak);
        peak.at_most += most_unsampled;
    } else if (most_unsampled > material_ratio * peak.at_most) {
        if (const auto by_record = fullest_node(job.run))
            peak.at_most = std::max(peak.at_most, by_record->at_most);
    }
    return peak;
}

std::optional<Measured::Memory> memory_of(const SampledRun& job, double elapsed_s) {
    double most_unsampled = 0;
    double launched_s = 0;
    double launched_samples = 0;
    double script_samples = samples_in(elapsed_s, job.run);
    for (const StepReport& step : job.steps) {
        if (step.from_earlier_run() || is_recorded_as_batch(job, step)) continue;
        most_unsampled = std::max(most_unsampled, unsampled_bytes(job, step));
        if (step.id.is_launched()) launched_s += step.elapsed_s.value_or(0);
        double& samples = step.id.is_launched() ? launched_samples : script_samples;
        samples = std::max(samples, memory_samples_of(job, step));
    }
    const auto bytes = job.digest.summary.usage["rss_bytes"];
    if (!bytes || most_unsampled > *bytes) return std::nullopt;
    NodePeak peak = fullest_sampled_node(job, most_unsampled);
    const bool recorded = !job.digest.recorded.step_summed_rss_bytes.empty();
    return Measured::Memory{*bytes,
                            peak.at_least,
                            peak.at_most,
                            std::move(peak.node),
                            works_in_steps(launched_s, elapsed_s) ? launched_samples : script_samples,
                            recorded,
                            recorded && job.recording()->counts_shared_pages_again};
}

/// A job's clock begins at a whole second, and so up to a second before anything can have run.
double lead_of_clock_s(const SampledRun& job) {
    if (job.recording() == nullptr) return 0;
    return std::clamp(job.recording()->period.from - job.digest.timeline.origin, 0.0, 1.0);
}

Measured::Total busy_gpus_of(const SampledRun& job) {
    const Timeline& timeline = job.digest.timeline;
    const std::vector<double>& busy = timeline["gpu_utilization"].mean;
    const double length_s = timeline.length_s - lead_of_clock_s(job);
    if (busy.empty() || length_s <= 0) return {};
    double busy_s = 0;
    for (std::size_t index = 0; index < busy.size(); ++index) {
        busy_s += known_or_zero(busy[index]) *
                  std::clamp(timeline.length_s - timeline.grid.edge(index), 0.0, timeline.grid.width);
    }
    const auto seen = std::ssize(job.digest.recorded.gpus);
    const bool lacks_some = was_refused(job, "nvml") || was_refused(job, "amdgpu") ||
                            seen < job.run.gpus.value_or(0) || lacks_part_of_recording(job) ||
                            (job.recording() != nullptr && job.recording()->gpu_use_unknown_until);
    return {busy_s / length_s, seen > 0 && lacks_some};
}

void add_what_ran(const Recording& recording, FineInstant origin, Measured& measured) {
    measured.is_recording = true;
    // A recorder counts whole milliseconds, so the sum does not depend on which samples were added.
    if (auto& cpu_s = measured.cpu_s.value) cpu_s = std::round(*cpu_s * 1000) / 1000;
    measured.queued_share = queued_share(recording.nodes);
    std::map<std::int64_t, std::int64_t> ranks;
    for (const profile::RecordedRank& rank : recording.ranks)
        measured.most_ranks = std::max(measured.most_ranks, ++ranks[rank.launch]);
    measured.ran_jvm = std::ranges::any_of(recording.programs, [](const profile::RecordedProgram& one) {
        return one.command == "java" || one.command.starts_with("java ");
    });
    if (const profile::RecordedFile* input = main_input(recording)) measured.input_left_s = input->left_s;
    for (const profile::RecordedCommand& command : recording.commands) {
        const double at_s = command.period.to - origin;
        if (has_failed(command) && (!measured.failure || at_s < measured.failure->at_s))
            measured.failure = {command.command, command.exit_code, command.signal, at_s};
    }
}

}  // namespace

Measured measure_run(const accounting::Run& run, ProfileDigest& digest, std::span<const StepReport> steps) {
    const SampledRun job{run, digest, steps};
    if (digest.recording)
        std::ranges::move(unrecorded_parts(job), std::back_inserter(digest.recording->missing_parts));
    mark_partial_totals(job, digest.summary.usage);
    Measured measured = totals_of(digest.summary.usage);
    measured.has_gaps = has_gaps(job);
    // A command that ran unrecorded left no samples.
    if (measured.has_gaps && measured.elapsed_s == 0.0) measured.elapsed_s.reset();
    measured.memory = memory_of(job, run.elapsed_s ? *run.elapsed_s : measured.elapsed_s.value_or(0));
    measured.busy_gpus = busy_gpus_of(job);
    if (digest.recording) add_what_ran(*digest.recording, digest.timeline.origin, measured);
    return measured;
}

Measured measure_step(const SampledRun& job, const StepReport& step) {
    if (!step.sampled) return {};
    Measured measured = totals_of(step.sampled->usage);
    const bool recorded = job.is_recorded(step);
    const auto is_of_step = [&](const profile::Gap& gap) { return gap.step == step.sampled->id; };
    measured.has_gaps = lacks_nodes(step) || std::ranges::any_of(job.digest.gaps, is_of_step) ||
                        (recorded && lacks_part_of_recording(job));
    if (const auto bytes = step.sampled->usage["rss_bytes"]; bytes && unsampled_bytes(job, step) <= *bytes) {
        measured.memory = {
            .bytes = *bytes,
            .samples = step.from_earlier_run() ? enough_samples : memory_samples_of(job, step),
            .recorded = recorded,
            .counts_shared_pages_again = recorded && job.recording()->counts_shared_pages_again};
    }
    return measured;
}

KernelTime kernel_time(std::span<const profile::RecordedNode> nodes) {
    KernelTime time;
    for (const profile::RecordedNode& node : nodes) {
        time.cpu_s += node.cpu_s;
        time.system_s += node.system_s;
        if (node.blocked_s) time.blocked_s = time.blocked_s.value_or(0) + *node.blocked_s;
    }
    return time;
}

const profile::RecordedFile* main_input(const profile::Recording& recording) {
    const double length_s = recording.period.length();
    const profile::RecordedFile* input = nullptr;
    for (const profile::RecordedFile& file : recording.files) {
        const bool is_current = file.period.to >= recording.period.to - std::max(3.0, length_s / 8);
        if (file.left_s > 0.0 && is_current && file.period.length() >= length_s / 2 &&
            (input == nullptr || file.left_s > input->left_s))
            input = &file;
    }
    return input;
}

std::optional<double> queued_share(std::span<const profile::RecordedNode> nodes) {
    Ratio waited;
    for (const profile::RecordedNode& node : nodes) {
        if (node.queued_s) waited += {*node.queued_s, *node.queued_s + node.cpu_s};
    }
    return waited.ratio();
}

bool has_failed(const profile::RecordedCommand& command) {
    return (command.exit_code > 0 && command.exit_code != 128 + SIGPIPE) ||
           (command.signal && command.signal != SIGPIPE);
}

}  // namespace sextant::analysis
