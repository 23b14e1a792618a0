#include "sextant/analysis/figures/memory.hpp"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <map>

#include "sextant/analysis/figures/ending.hpp"
#include "sextant/analysis/figures/sampling.hpp"
#include "sextant/model/step_overlap.hpp"

namespace sextant::analysis {
namespace {

using accounting::MemorySource;
using accounting::Run;
using accounting::State;
using accounting::Step;

constexpr double at_limit_ratio = 0.9;
constexpr double far_above_limit_ratio = 1.2;

bool is_launched(const Step& step) {
    return step.id.kind == StepId::Kind::numbered;
}

double node_count(const Run& run, const Step& step) {
    return std::max(1, step.nodes.value_or(is_launched(step) ? run.nodes.value_or(1) : 1));
}

double step_node_bytes(const Run& run, const Step& step) {
    return std::max(step.max_rss.value.value_or(0), step.mem_total_bytes.value_or(0) / node_count(run, step));
}

/// The most that a step can have held on one node: its part of the tasks, each as large as the largest.
double step_node_bound(const Run& run, const Step& step) {
    // Where the tasks are not counted, srun may have started one on each CPU.
    const double tasks =
        step.tasks.value_or(is_launched(step) ? step.cpus.value_or(run.cpus.value_or(1)) : 1);
    const double by_tasks =
        step.max_rss.value.value_or(0) * std::max(1.0, std::ceil(tasks / node_count(run, step)));
    const double total = step.mem_total_bytes.value_or(0);
    return by_tasks > 0 && total > 0 ? std::min(by_tasks, total) : std::max(by_tasks, total);
}

/// Where the kernel does not report it, a kill for memory is only a signal 9.
bool killed_by_signal_9(const accounting::Record& record) {
    return (record.state == State::failed || record.state == State::cancelled) &&
           ending_signal(record) == SIGKILL;
}

void find_memory_kill(const Run& run, std::span<const Step> steps, const MemorySamples& samples, double limit,
                      MemoryVerdict& verdict) {
    // Slurm also ends with signal 9 what outlives a time limit or a user's scancel.
    const bool ended_by_itself = run.state == State::failed || run.state == State::completed ||
                                 (run.state == State::cancelled && run.cancelled_by.value_or(1) == 0);
    verdict.killed = run.state == State::out_of_memory || run.step_out_of_memory ||
                     (ended_by_itself && limit > 0 && samples.node_bytes >= at_limit_ratio * limit &&
                      killed_by_signal_9(run));
    double killed_at = limit;
    for (const Step& step : steps) {
        if (step.state == State::completed) continue;
        const double own_limit = is_launched(step) ? node_memory_limit(step).value_or(limit) : limit;
        const bool at_limit = own_limit > 0 && step_node_bytes(run, step) >= at_limit_ratio * own_limit;
        if (step.state != State::out_of_memory && !(ended_by_itself && at_limit && killed_by_signal_9(step)))
            continue;
        verdict.killed = true;
        // The batch step only passes on the failure of a step that it launched.
        if (verdict.killed_step != nullptr && is_launched(*verdict.killed_step)) continue;
        verdict.killed_step = &step;
        killed_at = limit > 0 ? std::min(limit, own_limit) : own_limit;
    }
    if (verdict.killed && killed_at > 0) verdict.killed_at_bytes = killed_at;
}

/// The steps that share a node.
class NodeLoad {
public:
    void add(const Step& step, double bytes) {
        if (is_launched(step)) {
            overlap_.add({step.start, step.end, step.elapsed_s}, bytes);
        } else {
            overlap_.add_spanning(bytes);
        }
        sum_ += bytes;
    }

    /// Steps of which the record does not say when they ran may all have run at once.
    double take_peak(const Run& run) { return overlap_.take_peak(run.elapsed_s).value_or(sum_); }

private:
    accounting::StepOverlap overlap_;
    double sum_ = 0;
};

/// Nothing if a step's nodes are not known, or are too many to go through.
std::optional<double> peak_node_by_node(const Run& run) {
    constexpr double max_placements = 200'000;
    double placements = 0;
    for (const Step& step : run.steps()) placements += node_count(run, step);
    if (placements > max_placements) return std::nullopt;
    std::map<std::string, NodeLoad> loads;
    for (const Step& step : run.steps()) {
        const double bytes = step_node_bound(run, step);
        if (bytes <= 0) continue;
        const auto hosts = hosts_of(step);
        if (hosts.empty()) return std::nullopt;
        for (const auto& host : hosts) loads[host].add(step, bytes);
    }
    double peak = 0;
    for (auto& [host, load] : loads) peak = std::max(peak, load.take_peak(run));
    return peak;
}

std::optional<NodePeak> fullest_by_steps(const Run& run) {
    NodePeak peak;
    NodeLoad one_node;
    double largest_step = 0;
    for (const Step& step : run.steps()) {
        const double bytes = step_node_bound(run, step);
        if (bytes <= 0) continue;
        one_node.add(step, bytes);
        largest_step = std::max(largest_step, bytes);
        const double mean_task =
            step.tasks.value_or(0) > 0 ? step.mem_total_bytes.value_or(0) / *step.tasks : 0;
        peak.at_least = std::max({peak.at_least, step.max_rss.value.value_or(0), mean_task});
    }
    if (largest_step <= 0) return std::nullopt;
    peak.at_most = one_node.take_peak(run);
    constexpr double worth_refining = 1.05;
    if (run.nodes.value_or(1) > 1 && peak.at_most > worth_refining * largest_step)
        peak.at_most = peak_node_by_node(run).value_or(peak.at_most);
    peak.at_least = std::min(peak.at_least, peak.at_most);
    return peak;
}

}  // namespace

MemorySamples memory_samples(const Run& run, std::span<const Step> steps) {
    // A record without its length is taken at its word.
    const double seconds = run.elapsed_s ? *run.elapsed_s : HUGE_VAL;
    MemorySamples samples{.count = seconds / accounting_interval_s};
    // Nextflow reads the kernel's high-water mark. Snakemake samples closely at first, and then as Slurm
    // does.
    constexpr double closely_sampled_s = 15;
    if (run.origin == accounting::Origin::snakemake)
        samples.count += 1 - (closely_sampled_s / accounting_interval_s);
    if (run.origin == accounting::Origin::nextflow ||
        (run.origin == accounting::Origin::snakemake && seconds <= closely_sampled_s))
        samples.count = HUGE_VAL;
    const double peak = run.mem_peak_bytes.value_or(0);
    if (run.mem_source == MemorySource::max_rss) {
        samples.node_bytes = peak;
    } else {
        const auto parts = run.mem_source == MemorySource::max_rss_times_tasks ? run.tasks : run.nodes;
        samples.node_bytes = peak / std::max(1, parts.value_or(1));
    }
    if (steps.empty() || run.mem_source == MemorySource::jobstats || run.origin != accounting::Origin::slurm)
        return samples;
    SampleCount count;
    for (const Step& step : steps) {
        samples.node_bytes = std::max(samples.node_bytes, step_node_bytes(run, step));
        const double step_s = step.elapsed_s.value_or(0);
        count.add_step(is_launched(step), step_s, step_s / accounting_interval_s);
    }
    samples.count = count.of_run(seconds, samples.count);
    return samples;
}

MemoryVerdict judge_memory(const Run& run, std::span<const Step> steps, const MemorySamples& samples) {
    MemoryVerdict verdict{.partial = samples.count < enough_samples || is_active(run.state)};
    const double limit = node_memory_limit(run).value_or(0);
    if (run.state != State::completed || run.step_out_of_memory || !steps.empty())
        find_memory_kill(run, steps, samples, limit, verdict);
    // jobstats leaves out file cache, and counts a shared page once.
    if (verdict.killed || limit <= 0 || samples.node_bytes < at_limit_ratio * limit ||
        run.mem_source == MemorySource::jobstats)
        return verdict;
    if (samples.node_bytes > far_above_limit_ratio * limit) {
        verdict.shared_pages = run.state == State::completed || run.state == State::timeout;
    } else {
        const double moved = run.read_bytes.value_or(0) + run.written_bytes.value_or(0);
        verdict.may_be_cache = moved >= samples.node_bytes / 2;
    }
    return verdict;
}

Bound bound_of_source(MemorySource source, const accounting::Record& record,
                      accounting::Maybe<std::int32_t> tasks) {
    const bool one_task = tasks ? *tasks <= 1 : record.cpus.value_or(0) == 1;
    switch (source) {
        case MemorySource::max_rss:
            return record.cpus.value_or(0) == 1 ? Bound::exact : Bound::lower;
        case MemorySource::max_rss_times_tasks:
        case MemorySource::step_total:
            return one_task ? Bound::exact : Bound::upper;
        case MemorySource::jobstats:
            return record.nodes.value_or(1) == 1 ? Bound::exact : Bound::upper;
        default:
            return Bound::exact;
    }
}

std::optional<double> node_memory_limit(const accounting::Record& record) {
    if (record.mem_alloc_bytes.value_or(0) <= 0) return std::nullopt;
    return *record.mem_alloc_bytes / std::max(1, record.nodes.value_or(1));
}

bool steps_divide_memory(const Run& run) {
    if (run.steps().size() < 2) return false;
    const double limit = node_memory_limit(run).value_or(0);
    accounting::StepOverlap overlap;
    for (const Step& step : run.steps()) {
        if (is_launched(step) && node_memory_limit(step).value_or(limit) < limit)
            overlap.add({step.start, step.end, step.elapsed_s}, 1);
    }
    return overlap.take_peak(run.elapsed_s).value_or(0) > 1;
}

std::optional<NodePeak> fullest_node(const Run& run) {
    if (run.mem_source == MemorySource::jobstats) {
        NodePeak peak;
        for (const auto& node : run.jobstats()) {
            const double bytes = node.mem_used_bytes.value_or(0);
            if (bytes > peak.at_most) peak = {bytes, bytes, node.node};
        }
        if (peak.at_most > 0) return peak;
    }
    if (auto peak = fullest_by_steps(run)) return peak;
    if (run.mem_peak_bytes.value_or(0) <= 0) return std::nullopt;
    const double tasks =
        run.mem_source == MemorySource::max_rss && !run.only_batch_step ? run.cpus.value_or(1) : 1;
    return NodePeak{
        memory_samples(run).node_bytes, run.mem_together_bytes.value_or(*run.mem_peak_bytes) * tasks, {}};
}

}  // namespace sextant::analysis
