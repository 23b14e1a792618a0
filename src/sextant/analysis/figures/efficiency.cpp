#include "sextant/analysis/figures/efficiency.hpp"

#include <algorithm>
#include <cmath>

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

Share share_of(Amount used, Amount allocated) {
    return used && allocated.value_or(0) > 0 ? Share{*used, allocated.value_or(0)} : Share{};
}

Figures record_figures(const accounting::Record& record) {
    Figures figures;
    figures.elapsed_s = amount_of(record.elapsed_s);
    figures.cpus = amount_of(record.cpus);
    figures.gpus = amount_of(record.gpus);
    figures.core_s = product_of(figures.elapsed_s, figures.cpus);
    figures.gpu_s = product_of(figures.elapsed_s, figures.gpus);
    figures.mem_alloc_bytes = record.mem_alloc_bytes.get();
    figures.energy_j = record.energy_j.get();
    figures.read_bytes = record.read_bytes.get();
    figures.written_bytes = record.written_bytes.get();
    // Slurm adds a step's CPU time only when the step ends, so that of an active job is partial.
    if (!is_active(record.state)) figures.cpu_s = record.cpu_s.get();
    return figures;
}

void set_ratios(Figures& figures) {
    figures.cpu = share_of(figures.cpu_s, figures.core_s);
    figures.cpu_efficiency = figures.cpu.ratio();
    figures.gpu_utilization = figures.gpu.ratio();
    figures.time_efficiency = figures.time.ratio();
    figures.mem_efficiency = share_of(figures.mem_peak_bytes, figures.mem_alloc_bytes).ratio();
    figures.memory = share_of(product_of(figures.mem_peak_bytes, figures.elapsed_s),
                              product_of(figures.mem_alloc_bytes, figures.elapsed_s));
}

// A GPU with no reading is left out, not counted as idle.
void take_gpu_readings(Figures& figures, std::span<const accounting::NodeStats> nodes) {
    Share busy;
    Share memory;
    Amount used_bytes;
    for (const auto& node : nodes) {
        for (const auto& gpu : node.gpus) {
            busy += share_of(product_of(gpu.utilization, figures.elapsed_s), figures.elapsed_s);
            memory += share_of(gpu.mem_used_bytes, gpu.mem_total_bytes);
            add_known(used_bytes, gpu.mem_used_bytes);
        }
    }
    if (busy.allocated > 0) figures.gpu = busy;
    if (used_bytes) figures.gpu_mem_bytes = used_bytes;
    figures.gpu_mem_efficiency = memory.ratio();
}

}  // namespace

Figures figures_of(const accounting::Run& run) {
    Figures figures = record_figures(run);
    if (!run.started) {
        if (figures.elapsed_s) figures.core_s = figures.gpu_s = 0;
        return figures;
    }
    if (run.submit && run.start && *run.start >= *run.submit)
        figures.wait_s = static_cast<double>(*run.start - *run.submit);
    figures.mem_peak_bytes = run.mem_peak_bytes.get();
    figures.mem_source = run.mem_source;
    if (figures.gpus.value_or(0) > 0) figures.gpu_mem_bytes = run.gpu_mem_bytes.get();
    if (!is_active(run.state)) {
        figures.time = share_of(run.time_needed_s(), amount_of(run.limit_s));
        figures.gpu = share_of(run.gpu_busy_s.get(), figures.gpu_s);
    }
    if (run.detail) take_gpu_readings(figures, run.jobstats());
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
        if (earlier.mem_peak_bytes <= figures.mem_peak_bytes) continue;
        figures.mem_peak_bytes = earlier.mem_peak_bytes;
        figures.mem_alloc_bytes = earlier.mem_alloc_bytes;
        figures.mem_efficiency = earlier.mem_efficiency;
        figures.mem_source = earlier.mem_source;
    }
    return figures;
}

Figures figures_of(const accounting::Step& step) {
    Figures figures = record_figures(step);
    const accounting::MemoryPeak peak = peak_of(step);
    figures.mem_peak_bytes = peak.bytes.get();
    figures.mem_source = peak.source;
    if (figures.cpu_s == 0.0 && !peak.bytes) figures.cpu_s.reset();  // Nothing was gathered.
    if (figures.gpus.value_or(0) > 0) figures.gpu_mem_bytes = step.gpu_mem_bytes.get();
    figures.gpu = share_of(product_of(step.gpu_busy.get(), figures.elapsed_s), figures.gpu_s);
    set_ratios(figures);
    return figures;
}

std::optional<double> node_memory_bound(const accounting::Run& run, const accounting::Step& step) {
    const double nodes = std::max(1, step.nodes.value_or(run.nodes.value_or(1)));
    // Where the tasks are not counted, srun may have started one on each CPU.
    const bool launched = step.id.kind == StepId::Kind::numbered;
    const double tasks = step.tasks.value_or(launched ? step.cpus.value_or(run.cpus.value_or(1)) : 1);
    double bytes = step.mem_total_bytes.value_or(0) > 0 ? *step.mem_total_bytes : HUGE_VAL;
    if (step.max_rss.value.value_or(0) > 0)
        bytes = std::min(bytes, *step.max_rss.value * std::max(1.0, std::ceil(tasks / nodes)));
    return std::isfinite(bytes) ? std::optional(bytes) : std::nullopt;
}

void add_amounts(Figures& total, const Figures& part) {
    for (const auto amount :
         {&Figures::elapsed_s, &Figures::wait_s, &Figures::core_s, &Figures::gpu_s, &Figures::lost_core_s,
          &Figures::cpu_s, &Figures::energy_j, &Figures::read_bytes, &Figures::written_bytes}) {
        add_known(total.*amount, part.*amount);
    }
    for (const auto share : {&Figures::cpu, &Figures::memory, &Figures::gpu, &Figures::time})
        total.*share += part.*share;
    total.cpu_efficiency = total.cpu.ratio();
    total.gpu_utilization = total.gpu.ratio();
}

}  // namespace sextant::analysis
