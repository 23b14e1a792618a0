#include "sextant/analysis/figures/memory.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "sextant/analysis/figures/ending.hpp"
#include "sextant/analysis/figures/sampling.hpp"
#include "sextant/model/measured.hpp"
#include "sextant/model/step_overlap.hpp"

namespace sextant::analysis {
namespace {

using accounting::MemorySource;
using accounting::Run;
using accounting::State;
using accounting::Step;

constexpr double far_above_limit_ratio = 1.2;

/// The most that a step can have held on one node: its part of the tasks, each as large as the largest.
double step_node_bound(const Run& run, const Step& step) {
    // Where the tasks are not counted, srun may have started one on each CPU.
    const double tasks =
        step.tasks.value_or(step.id.is_launched() ? step.cpus.value_or(run.cpus.value_or(1)) : 1);
    const double by_tasks =
        step.max_rss.value.value_or(0) * std::max(1.0, std::ceil(tasks / run.nodes_of(step)));
    const double total = step.mem_total_bytes.value_or(0);
    return by_tasks > 0 && total > 0 ? std::min(by_tasks, total) : std::max(by_tasks, total);
}

void find_memory_kill(const Run& run, double node_bytes, double limit, MemoryVerdict& verdict) {
    // A scheduler also ends with signal 9 what outlives its time limit or its cancellation.
    const bool ended_by_itself = run.state == State::failed || run.state == State::completed ||
                                 (run.state == State::cancelled && run.cancelled_by.value_or(1) == 0);
    const auto ended_at = [&](double own_limit, double bytes) {
        return ended_by_itself && own_limit > 0 && bytes >= at_limit_ratio * own_limit;
    };
    verdict.killed |= run.state == State::out_of_memory || run.step_out_of_memory ||
                      (ended_at(limit, node_bytes) && died_of_signal_9(run));
    double killed_at = limit;
    if (const accounting::KilledStep* step = run.killed_step()) {
        const double own_limit = step->limit_bytes.value_or(limit);
        if (step->reported || ended_at(own_limit, step->node_bytes.value_or(0))) {
            verdict.killed = true;
            verdict.killed_step = step->id;
            killed_at = limit > 0 ? std::min(limit, own_limit) : own_limit;
        }
    }
    if (verdict.killed && killed_at > 0) verdict.killed_at_bytes = killed_at;
}

/// The steps that share a node.
class NodeLoad {
public:
    void add(const Step& step, double bytes) {
        if (step.id.is_launched()) {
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
    for (const Step& step : run.steps()) placements += run.nodes_of(step);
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

/// What the source alone says of a peak over all tasks.
Bound bound_of_source(MemorySource source, const accounting::Record& record,
                      accounting::Maybe<std::int32_t> tasks) {
    const bool one_task = tasks ? *tasks <= 1 : record.cpus.value_or(0) == 1;
    switch (source) {
        case MemorySource::max_rss:
            return record.cpus.value_or(0) == 1 ? Bound::exact : Bound::lower;
        case MemorySource::max_rss_times_tasks:
        case MemorySource::step_total:
            return one_task ? Bound::exact : Bound::upper;
        case MemorySource::largest_process:
            return Bound::lower;
        case MemorySource::jobstats:
        case MemorySource::node_peaks:
            return record.nodes.value_or(1) == 1 ? Bound::exact : Bound::upper;
        default:
            return Bound::exact;
    }
}

double samples_of(const Run& run) {
    // A record without its length is taken at its word, and the kernel's high-water mark needs no samples.
    if (!run.elapsed_s || run.engine == accounting::Engine::nextflow ||
        run.mem_source == MemorySource::largest_process)
        return HUGE_VAL;
    const double seconds = *run.elapsed_s;
    if (run.engine == accounting::Engine::snakemake) {
        constexpr double closely_sampled_s = 15;
        constexpr double later_interval_s = 30;
        return seconds <= closely_sampled_s ? HUGE_VAL
                                            : 1 + ((seconds - closely_sampled_s) / later_interval_s);
    }
    // jobstats does its own sampling, of the whole job.
    constexpr double jobstats_interval_s = 30;
    if (run.mem_source == MemorySource::jobstats) return seconds / jobstats_interval_s;
    return samples_in(works_in_steps(run.launched_s, seconds) ? run.longest_launched_s : seconds, run);
}

MemoryReading reading_of_record(const Run& run) {
    MemoryReading reading{.bytes = run.mem_peak_bytes.get(),
                          .source = run.mem_source,
                          .bound = bound_of_source(run.mem_source, run, run.tasks),
                          .samples = samples_of(run),
                          .counts_pages_once = run.mem_source == MemorySource::jobstats ||
                                               run.mem_source == MemorySource::largest_process};
    const double largest = run.mem_peak_bytes.value_or(0);
    const auto parts = run.mem_source == MemorySource::max_rss_times_tasks ? run.tasks : run.nodes;
    reading.node_bytes =
        run.mem_source == MemorySource::max_rss ? largest : largest / std::max(1, parts.value_or(1));
    if (run.mem_source != MemorySource::jobstats)
        reading.node_bytes = std::max(reading.node_bytes, run.step_node_bytes.value_or(0));
    // The shell that waits for a step adds too little to call the sum a bound.
    constexpr double shell_bytes = 64.0 * 1024 * 1024;
    constexpr double same_within = 1.05;
    if (run.mem_together_bytes.value_or(0) > std::max(largest + shell_bytes, largest * same_within)) {
        reading.bytes = *run.mem_together_bytes;
        reading.bound |= Bound::upper;
    }
    return reading;
}

/// A profile has the sum at each moment, where a record has only the peaks of tasks and steps.
std::optional<MemoryReading> reading_of_samples(const accounting::Measured* measured) {
    if (measured == nullptr || !measured->memory) return std::nullopt;
    const accounting::Measured::Memory& memory = *measured->memory;
    return MemoryReading{.bytes = memory.bytes,
                         .source = memory.recorded ? MemorySource::recording : MemorySource::profile,
                         .bound = memory.counts_shared_pages_again ? Bound::upper : Bound::exact,
                         .node_bytes = memory.node_at_least_bytes,
                         .samples = memory.samples,
                         .has_gaps = measured->has_gaps,
                         .counts_pages_once = memory.recorded && !memory.counts_shared_pages_again};
}

}  // namespace

MemoryReading choose_memory(const Run& run, const accounting::Measured* measured) {
    if (const auto sampled = reading_of_samples(measured)) return *sampled;
    MemoryReading reading = reading_of_record(run);
    reading.has_gaps = may_lack_work(run) || run.mem_source == MemorySource::largest_process;
    return reading;
}

MemoryReading choose_memory(const Step& step, const Run& run, const accounting::Measured* measured) {
    if (const auto sampled = reading_of_samples(measured)) return *sampled;
    const accounting::MemoryPeak peak = peak_of(step);
    return {.bytes = peak.bytes.get(),
            .source = peak.source,
            .bound = bound_of_source(peak.source, step, step.tasks),
            .samples = step.elapsed_s ? samples_in(*step.elapsed_s, run) : HUGE_VAL,
            .has_gaps = is_active(step.state) || step.state == State::out_of_memory};
}

MemoryVerdict judge_memory(const Run& run, const MemoryReading& reading, const Sources& sources) {
    MemoryVerdict verdict{
        .killed = sources.output_shows_memory_kill,
        .partial = reading.samples < enough_samples || reading.has_gaps || is_active(run.state)};
    // What such a job was killed for says nothing of its resident memory.
    const double limit = run.has_virtual_limit() ? 0 : node_memory_limit(run).value_or(0);
    if (run.state != State::completed || run.step_out_of_memory || run.detail || verdict.killed)
        find_memory_kill(run, reading.node_bytes, limit, verdict);
    if (verdict.killed || limit <= 0 || reading.node_bytes < at_limit_ratio * limit ||
        reading.counts_pages_once)
        return verdict;
    if (reading.node_bytes > far_above_limit_ratio * limit) {
        verdict.shared_pages = run.state == State::completed || run.state == State::timeout;
    } else {
        verdict.may_be_cache =
            may_be_file_cache(reading.node_bytes, run.read_bytes.value_or(0) + run.written_bytes.value_or(0));
    }
    return verdict;
}

bool steps_divide_memory(const Run& run) {
    if (run.steps().size() < 2) return false;
    const double limit = node_memory_limit(run).value_or(0);
    accounting::StepOverlap overlap;
    for (const Step& step : run.steps()) {
        if (step.id.is_launched() && node_memory_limit(step).value_or(limit) < limit)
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
        reading_of_record(run).node_bytes, run.mem_together_bytes.value_or(*run.mem_peak_bytes) * tasks, {}};
}

}  // namespace sextant::analysis
