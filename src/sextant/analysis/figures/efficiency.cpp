#include "sextant/analysis/figures/efficiency.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "sextant/analysis/figures/ending.hpp"
#include "sextant/analysis/figures/sampling.hpp"
#include "sextant/model/measured.hpp"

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

void take_memory_peak(Figures& figures, const accounting::Run& run, const MemoryReading& reading,
                      const MemoryVerdict& verdict) {
    figures.mem_peak_bytes = reading.bytes;
    figures.mem_source = reading.source;
    figures.mem_bound = verdict.bound_from(reading.bound);
    if (verdict.killed_at_bytes > figures.mem_peak_bytes && scheduler_of(run).books.kills_at_request) {
        figures.mem_peak_bytes = verdict.killed_at_bytes;
        figures.mem_source = accounting::MemorySource::limit;
    } else if (verdict.killed) {
        figures.mem_bound |= reading.bound;
    }
    figures.mem_efficiency = ratio_of(figures.mem_peak_bytes, figures.mem_alloc_bytes).ratio();
    figures.memory = ratio_of(product_of(figures.mem_peak_bytes, figures.elapsed_s),
                              product_of(figures.mem_alloc_bytes, figures.elapsed_s));
}

/// A profile's total is the better one if it covers the work. If not, it is only a lower bound.
void choose_total(Amount& amount, Bound& bound, const accounting::Measured::Total& total) {
    if (!total.value || (total.partial && amount >= total.value)) return;
    amount = total.value;
    if (total.partial) bound |= Bound::lower;
}

void choose_totals(Figures& figures, const accounting::Measured& measured) {
    if (!figures.elapsed_s) figures.elapsed_s = measured.elapsed_s;
    if (!figures.core_s) figures.core_s = product_of(figures.elapsed_s, figures.cpus);
    if (!figures.gpu_s) figures.gpu_s = product_of(figures.elapsed_s, figures.gpus);
    // Accounting counts CPU time better, as a profile loses its first interval. A recording may show more
    // than the job's CPUs can give, where nothing confined it.
    const Amount cpu_s = measured.cpu_s.value;
    if (cpu_s && ((measured.is_recording && !figures.cpu_s) ||
                  (figures.cpu_s.value_or(0) < *cpu_s && !is_impossible_cpu_time(*cpu_s, figures)))) {
        figures.cpu_s = cpu_s;
        figures.cpu_source = Source::profile;
        figures.cpu_bound = measured.cpu_s.partial ? Bound::lower : Bound::exact;
    }
    choose_total(figures.energy_j, figures.energy_bound, measured.energy_j);
    choose_total(figures.read_bytes, figures.io_bound, measured.read_bytes);
    choose_total(figures.written_bytes, figures.io_bound, measured.written_bytes);
}

/// A meter sees all the jobs on its node.
Bound bound_of_energy(const accounting::Run& run) {
    return run.exclusive == accounting::Exclusive::yes ? Bound::exact : Bound::upper;
}

/// Slurm keeps only the highest reading, which bounds the mean from above if there were enough of them.
Bound bound_of_gpu_peak(const Figures& figures, const accounting::Run& run) {
    if (samples_in(figures.elapsed_s.value_or(0), run) < enough_samples) return Bound::estimate;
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

/// jobstats, then a profile's mean, then the peak that accounting keeps.
void choose_gpu_use(Figures& figures, const accounting::Run& run, const accounting::Measured* measured) {
    if (run.uses_gpu()) figures.gpu_mem_bytes = run.gpu_mem_bytes.get();
    if (!is_active(run.state)) {
        figures.gpu = ratio_of(run.gpu_busy_s.get(), figures.gpu_s);
        figures.gpu_bound = bound_of_gpu_peak(figures, run);
    }
    if (measured != nullptr && measured->busy_gpus.value && figures.gpu_s > 0.0) {
        // Tasks that share a GPU each report all of it.
        const Amount busy = std::min(measured->busy_gpus.value, figures.gpus);
        figures.gpu = ratio_of(product_of(busy, figures.elapsed_s), figures.gpu_s);
        figures.gpu_source = Source::profile;
        figures.gpu_bound = measured->busy_gpus.partial ? Bound::lower : Bound::exact;
    }
    if (run.detail && !run.detail->jobstats.empty()) take_gpu_readings(figures, run.jobstats());
}

}  // namespace

Figures figures_of(const accounting::Run& run, const Sources& sources) {
    Figures figures = record_figures(run);
    figures.core_s = run.core_s();
    const accounting::Bookkeeping& books = scheduler_of(run).books;
    figures.may_exceed_cpus = !books.confines_cpus;
    if (!books.has_steps && is_active(run.state) && run.cpu_s) {
        figures.cpu_s = run.cpu_s.get();
        figures.cpu_bound = Bound::lower;
    }
    if (!run.started && sources.measured == nullptr) {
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
    if (run.cpu_is_partial || may_lack_work(run)) figures.cpu_bound = Bound::lower;
    if (run.mem_source == accounting::MemorySource::jobstats && !run.jobstats().empty() &&
        run.jobstats().front().cpu_s)
        figures.cpu_source = Source::jobstats;
    figures.energy_bound = bound_of_energy(run);
    if (sources.measured != nullptr) choose_totals(figures, *sources.measured);
    const MemoryReading memory = choose_memory(run, sources.measured);
    take_memory_peak(figures, run, memory, judge_memory(run, memory, sources));
    if (!is_active(run.state)) figures.time = ratio_of(run.time_needed_s(), amount_of(run.limit_s));
    choose_gpu_use(figures, run, sources.measured);
    set_ratios(figures);
    return figures;
}

void add_earlier_runs(Figures& figures, const accounting::Job& job) {
    if (figures.core_s) figures.lost_core_s = 0;
    for (const accounting::Run* run : job.runs.first(job.runs.size() - 1)) {
        const Figures earlier = figures_of(*run);
        add_amounts(figures, earlier);
        // A profile is of the last run alone.
        if (figures.gpu_source == Source::profile && earlier.gpu_s > 0.0 && !earlier.gpu_utilization) {
            figures.gpu = {};
            figures.gpu_utilization.reset();
        }
        if (job.was_requeued(*run)) add_known(figures.lost_core_s, earlier.core_s);
        figures.gpu_mem_bytes = std::max(figures.gpu_mem_bytes, earlier.gpu_mem_bytes);
        figures.gpu_mem_efficiency = std::max(figures.gpu_mem_efficiency, earlier.gpu_mem_efficiency);
        if (earlier.mem_peak_bytes > figures.mem_peak_bytes) take_memory(figures, earlier);
    }
}

Figures figures_of(const accounting::Step& step, const accounting::Run& run,
                   const accounting::Measured* measured) {
    Figures figures = record_figures(step);
    if (figures.cpu_s == 0.0 && !peak_of(step).bytes) figures.cpu_s.reset();  // Nothing was gathered.
    if (was_sampled_live(step) && measured == nullptr) {
        figures.cpu_s = step.cpu_s.value_or(0);
        figures.cpu_bound = Bound::lower;
    }
    figures.energy_bound = bound_of_energy(run);
    if (measured != nullptr) choose_totals(figures, *measured);
    MemoryReading memory = choose_memory(step, run, measured);
    // sstat's sum is that of one moment.
    if (was_sampled_live(step) && measured == nullptr) memory.bound = Bound::exact;
    take_memory_peak(figures, run, memory, {.partial = memory.has_gaps || memory.samples < enough_samples});
    figures.gpu_bound = bound_of_gpu_peak(figures, run);
    if (figures.gpus.value_or(0) > 0) figures.gpu_mem_bytes = step.gpu_mem_bytes.get();
    figures.gpu = ratio_of(product_of(step.gpu_busy.get(), figures.elapsed_s), figures.gpu_s);
    set_ratios(figures);
    return figures;
}

std::string_view source_name(Source source) {
    return std::array<std::string_view, 3>{"accounting", "jobstats", "profile"}.at(
        static_cast<std::size_t>(source));
}

bool is_launcher(const accounting::Step& step) {
    // Of Open MPI, MPICH, Intel MPI and MVAPICH.
    constexpr std::array<std::string_view, 6> daemons{
        "orted", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy", "pmi_proxy", "mpispawn"};
    std::string_view name = step.name.view();
    // sacct cuts a long name, and ends it with a plus.
    const bool cut = name.size() > 1 && name.ends_with('+');
    if (cut) name.remove_suffix(1);
    return std::ranges::any_of(
        daemons, [&](std::string_view daemon) { return cut ? daemon.starts_with(name) : daemon == name; });
}

bool is_impossible_cpu_time(double cpu_s, const Figures& figures) {
    constexpr double most_cores_of_a_node = 1024;
    const double max_ratio = figures.may_exceed_cpus ? most_cores_of_a_node : 1.1;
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
    if (part.energy_j) total.energy_bound |= part.energy_bound;
    if (part.read_bytes || part.written_bytes) total.io_bound |= part.io_bound;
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
