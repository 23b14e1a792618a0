#include "sextant/analysis/figures/efficiency.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include "sextant/analysis/figures/sampling.hpp"

namespace sextant::analysis {
namespace {

using Amount = std::optional<double>;

template <typename Number>
Amount amount_of(accounting::Maybe<Number> value) {
    return value ? Amount(static_cast<double>(*value)) : std::nullopt;
}

Amount product_of(Amount first, Amount second) {
    return first && second ? Amount(*first * *second) : std::nullopt;
}

Ratio ratio_of(Amount used, Amount allocated) {
    return used && allocated.value_or(0) > 0 ? Ratio{*used, allocated.value_or(0)} : Ratio{};
}

Figures record_figures(const accounting::Record& record) {
    Figures figures;
    figures.elapsed_s = amount_of(record.elapsed_s);
    figures.cpus = amount_of(record.cpus);
    figures.gpus = amount_of(record.gpus);
    figures.core_s = product_of(figures.elapsed_s, figures.cpus);
    figures.gpu_s = product_of(figures.elapsed_s, figures.gpus);
    figures.mem_alloc_bytes = record.mem_alloc_bytes.get();
    if (has_impossible_energy(record)) {
        figures.suspect_runs = 1;
    } else {
        figures.energy_j = record.energy_j.get();
    }
    figures.read_bytes = record.read_bytes.get();
    figures.written_bytes = record.written_bytes.get();
    // Slurm adds a step's CPU time only when the step ends, so that of an active job is partial.
    if (!is_active(record.state)) figures.cpu_s = record.cpu_s.get();
    return figures;
}

void set_ratios(Figures& figures) {
    if (figures.cpu_s && !is_impossible_cpu_time(*figures.cpu_s, figures))
        figures.cpu = ratio_of(figures.cpu_s, figures.core_s);
    figures.cpu_efficiency = figures.cpu.ratio();
    figures.gpu_utilization = figures.gpu.ratio();
    figures.time_efficiency = figures.time.ratio();
}

void take_memory_peak(Figures& figures, const accounting::Run& run, std::span<const accounting::Step> steps) {
    figures.mem_peak_bytes = run.mem_peak_bytes.get();
    figures.mem_source = run.mem_source;
    Bound own = bound_of_source(run.mem_source, run, run.tasks);
    // The shell that waits for a step adds too little to call the sum a bound.
    constexpr double shell_bytes = 64.0 * 1024 * 1024;
    constexpr double same_within = 1.05;
    const double largest = run.mem_peak_bytes.value_or(0);
    if (run.mem_together_bytes.value_or(0) > std::max(largest + shell_bytes, largest * same_within)) {
        figures.mem_peak_bytes = *run.mem_together_bytes;
        own |= Bound::upper;
    }
    apply_verdict(figures, judge_memory(run, steps, memory_samples(run, steps)), own);
}

/// Slurm keeps only the highest reading, which bounds the mean from above if there were enough of them.
Bound bound_of_gpu_peak(const Figures& figures) {
    if (figures.elapsed_s < enough_samples * accounting_interval_s) return Bound::estimate;
    return figures.gpu.used > 0 ? Bound::upper : Bound::exact;
}

// A GPU with no reading is left out, not counted as idle.
void take_gpu_readings(Figures& figures, std::span<const accounting::NodeStats> nodes) {
    Ratio busy;
    Ratio memory;
    Amount used_bytes;
    for (const auto& node : nodes) {
        for (const auto& gpu : node.gpus) {
            busy += ratio_of(product_of(gpu.utilization, figures.elapsed_s), figures.elapsed_s);
            memory += ratio_of(gpu.mem_used_bytes, gpu.mem_total_bytes);
            add_known(used_bytes, gpu.mem_used_bytes);
        }
    }
    if (busy.allocated > 0) {
        figures.gpu = busy;
        figures.gpu_source = Source::jobstats;
        figures.gpu_bound = Bound::exact;
    }
    if (used_bytes) figures.gpu_mem_bytes = used_bytes;
    figures.gpu_mem_efficiency = memory.ratio();
}

}  // namespace

Figures figures_of(const accounting::Run& run) {
    return figures_of(run, run.steps());
}

Figures figures_of(const accounting::Run& run, std::span<const accounting::Step> steps) {
    Figures figures = record_figures(run);
    figures.core_s = run.core_s();
    if (!run.started) {
        if (figures.elapsed_s) figures.core_s = figures.gpu_s = 0;
        return figures;
    }
    if (run.submit && run.start && *run.start >= *run.submit)
        figures.wait_s = static_cast<double>(*run.start - *run.submit);
    figures.eligible_wait_s = run.eligible_wait_s();
    if (run.had_impossible_value) figures.suspect_runs = 1;
    if (figures.cpu_s && is_impossible_cpu_time(*figures.cpu_s, figures)) {
        figures.cpu_s.reset();
        figures.suspect_runs = 1;
    }
    if (run.cpu_is_partial) figures.cpu_bound = Bound::lower;
    take_memory_peak(figures, run, steps);
    if (run.uses_gpu()) figures.gpu_mem_bytes = run.gpu_mem_bytes.get();
    if (!is_active(run.state)) {
        figures.time = ratio_of(run.time_needed_s(), amount_of(run.limit_s));
        figures.gpu = ratio_of(run.gpu_busy_s.get(), figures.gpu_s);
        figures.gpu_bound = bound_of_gpu_peak(figures);
    }
    if (run.detail && !run.detail->jobstats.empty()) {
        take_gpu_readings(figures, run.jobstats());
        if (run.jobstats().front().cpu_s && run.mem_source == accounting::MemorySource::jobstats)
            figures.cpu_source = Source::jobstats;
    }
    set_ratios(figures);
    return figures;
}

Figures figures_of(const accounting::Job& job) {
    Figures figures = figures_of(job.last());
    if (figures.core_s) figures.lost_core_s = 0;
    for (const accounting::Run* run : job.runs.first(job.runs.size() - 1)) {
        const Figures earlier = figures_of(*run);
        add_amounts(figures, earlier);
        if (job.was_requeued(*run)) add_known(figures.lost_core_s, earlier.core_s);
        figures.gpu_mem_bytes = std::max(figures.gpu_mem_bytes, earlier.gpu_mem_bytes);
        figures.gpu_mem_efficiency = std::max(figures.gpu_mem_efficiency, earlier.gpu_mem_efficiency);
        if (earlier.mem_peak_bytes > figures.mem_peak_bytes) take_memory(figures, earlier);
    }
    return figures;
}

Figures figures_of(const accounting::Step& step) {
    Figures figures = record_figures(step);
    const accounting::MemoryPeak peak = peak_of(step);
    figures.mem_peak_bytes = peak.bytes.get();
    figures.mem_source = peak.source;
    if (figures.cpu_s == 0.0 && !peak.bytes) figures.cpu_s.reset();  // Nothing was gathered.
    const MemoryVerdict verdict{
        .partial = is_active(step.state) || step.state == accounting::State::out_of_memory ||
                   step.elapsed_s.value_or(INT32_MAX) < enough_samples * accounting_interval_s};
    apply_verdict(figures, verdict, bound_of_source(peak.source, step, step.tasks));
    figures.gpu_bound = bound_of_gpu_peak(figures);
    if (figures.gpus.value_or(0) > 0) figures.gpu_mem_bytes = step.gpu_mem_bytes.get();
    figures.gpu = ratio_of(product_of(step.gpu_busy.get(), figures.elapsed_s), figures.gpu_s);
    set_ratios(figures);
    return figures;
}

std::string_view source_name(Source source) {
    return std::array<std::string_view, 3>{"accounting", "jobstats", "profile"}.at(
        static_cast<std::size_t>(source));
}

void apply_verdict(Figures& figures, const MemoryVerdict& verdict, Bound own) {
    figures.mem_bound = verdict.bound_from(own);
    if (verdict.killed_at_bytes > figures.mem_peak_bytes) {
        figures.mem_peak_bytes = verdict.killed_at_bytes;
        figures.mem_source = accounting::MemorySource::limit;
    } else if (verdict.killed) {
        figures.mem_bound |= own;
    }
    figures.mem_efficiency = ratio_of(figures.mem_peak_bytes, figures.mem_alloc_bytes).ratio();
    figures.memory = ratio_of(product_of(figures.mem_peak_bytes, figures.elapsed_s),
                              product_of(figures.mem_alloc_bytes, figures.elapsed_s));
}

bool is_impossible_cpu_time(double cpu_s, const Figures& figures) {
    constexpr double max_ratio = 1.1;
    return figures.core_s && cpu_s > max_ratio * (*figures.core_s + figures.cpus.value_or(1));
}

bool has_impossible_energy(const accounting::Record& record) {
    if (!record.energy_j || !record.elapsed_s || !(record.nodes || record.cpus)) return false;
    constexpr double max_node_watts = 50'000;
    constexpr double meter_lag_s = 60;
    const double max_nodes = std::max(1, record.nodes.value_or(record.cpus.value_or(1)));
    return *record.energy_j > max_node_watts * max_nodes * (*record.elapsed_s + meter_lag_s);
}

void take_memory(Figures& figures, const Figures& other) {
    figures.mem_peak_bytes = other.mem_peak_bytes;
    figures.mem_alloc_bytes = other.mem_alloc_bytes;
    figures.mem_efficiency = other.mem_efficiency;
    figures.mem_source = other.mem_source;
    figures.mem_bound = other.mem_bound;
}

void add_amounts(Figures& total, const Figures& part) {
    if (part.cpu_s) total.cpu_bound = total.cpu_s ? total.cpu_bound | part.cpu_bound : part.cpu_bound;
    if (part.gpu_utilization)
        total.gpu_bound = total.gpu_utilization ? total.gpu_bound | part.gpu_bound : part.gpu_bound;
    total.suspect_runs += part.suspect_runs;
    for (const auto amount : {&Figures::elapsed_s, &Figures::wait_s, &Figures::eligible_wait_s,
                              &Figures::core_s, &Figures::gpu_s, &Figures::lost_core_s, &Figures::cpu_s,
                              &Figures::energy_j, &Figures::read_bytes, &Figures::written_bytes}) {
        add_known(total.*amount, part.*amount);
    }
    for (const auto ratio : {&Figures::cpu, &Figures::memory, &Figures::gpu, &Figures::time})
        total.*ratio += part.*ratio;
    total.cpu_efficiency = total.cpu.ratio();
    total.gpu_utilization = total.gpu.ratio();
}

}  // namespace sextant::analysis
