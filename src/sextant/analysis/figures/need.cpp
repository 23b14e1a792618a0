#include "sextant/analysis/figures/need.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "sextant/analysis/figures/ending.hpp"

namespace sextant::analysis {
namespace {

using accounting::Run;

std::string_view doubt_about(const MemoryNeed& memory, bool whole_run, bool has_gaps) {
    if (memory.killed) return "it was killed for lack of memory";
    if (!memory.peak) return "its memory was never sampled";
    if (!whole_run) return "it did not run to its end";
    if (memory.shared_pages) return "its peak counts shared pages more than once";
    if (has_gaps) return "part of its data is missing";
    if (memory.partial) return "its memory was sampled too seldom to show the peak";
    if (memory.limit && memory.peak > memory.limit && memory.at_least < memory.limit &&
        may_be_lower(memory.bound))
        return "the sum of its tasks' peaks is too loose a bound";
    return {};
}

MemoryNeed memory_need(const Run& run, bool whole_run, const std::optional<ProfiledMemory>& profiled) {
    const auto fullest = profiled ? profiled->peak : fullest_node(run);
    const MemorySamples samples =
        profiled ? MemorySamples{profiled->peak.at_least, profiled->samples} : memory_samples(run);
    const bool has_gaps = profiled && profiled->has_gaps;
    MemoryNeed memory{judge_memory(run, samples)};
    memory.partial |= has_gaps;
    memory.limit = node_memory_limit(run);
    memory.samples = samples.count;
    memory.divided = steps_divide_memory(run);
    Bound own = Bound::exact;
    if (fullest) {
        constexpr double same_within = 1.05;
        if (fullest->at_most > same_within * fullest->at_least) own = Bound::upper;
        memory.peak = fullest->at_most;
        memory.node = fullest->node;
        if (!memory.shared_pages && !memory.may_be_cache) memory.at_least = fullest->at_least;
    }
    if (memory.killed) memory.peak = memory.at_least = std::max(memory.at_least, memory.killed_at_bytes);
    memory.bound = memory.bound_from(own);
    memory.doubt = doubt_about(memory, whole_run, has_gaps);
    if (memory.doubt.empty()) memory.at_most = memory.peak;
    return memory;
}

/// A cluster that hands out whole cores counts every thread of each, whatever was asked for.
std::optional<double> usable_cpus(const Run& run, const Figures& figures, double busy) {
    const double asked = run.requested_cpus.value_or(0);
    if (!figures.cpus || asked <= 0 || run.exclusive == accounting::Exclusive::yes) return figures.cpus;
    // Two threads to a core, and a core shared by no two tasks.
    const bool rounded_up = *figures.cpus > asked && *figures.cpus <= 2 * asked;
    constexpr double jitter = 1.05;
    return rounded_up && busy <= jitter * asked ? asked : *figures.cpus;
}

CpuNeed cpu_need(const Run& run, const Figures& figures) {
    CpuNeed cpu{.bound = figures.cpu_bound};
    // No CPU time at all means that it was not gathered.
    if (figures.cpu_s.value_or(0) > 0 && figures.elapsed_s.value_or(0) > 0)
        cpu.busy = figures.cpu_s.value_or(0) / figures.elapsed_s.value_or(1);
    cpu.usable = usable_cpus(run, figures, cpu.busy.value_or(0));
    bool counted = true;
    double launched_cpu_s = 0;
    double script_cpu_s = 0;
    for (const accounting::Step& step : run.steps()) {
        const bool launched = step.id.kind == StepId::Kind::numbered;
        (launched ? launched_cpu_s : script_cpu_s) += step.cpu_s.value_or(0);
        if (!launched) continue;
        cpu.launcher |= is_launcher(step);
        counted &= static_cast<bool>(step.tasks);
        cpu.ranks = std::max(cpu.ranks, step.tasks.get());
    }
    // What the script runs itself, mpirun included, is one task however many ranks it has.
    if (cpu.launcher || !counted || script_cpu_s > launched_cpu_s) cpu.ranks.reset();
    return cpu;
}

void raise_memory(MemoryNeed& memory, const MemoryNeed& other) {
    memory.at_least = std::max(memory.at_least, other.at_least);
    if (other.peak <= memory.peak) return;
    memory.peak = other.peak;
    memory.node = other.node;
    memory.bound |= other.bound;
    if (memory.at_most) memory.at_most = memory.peak;
}

}  // namespace

Need need_of(const Run& run, const Figures& figures, const std::optional<ProfiledMemory>& profiled) {
    Need need{.ran_to_end = ran_to_end(run)};
    need.memory = memory_need(run, need.ran_to_end, profiled);
    need.ran_to_end &= !need.memory.killed;
    need.cpu = cpu_need(run, figures);
    TimeNeed& time = need.time;
    if (run.limit_s.value_or(0) > 0) time.limit = *run.limit_s;
    time.timed_out = timed_out(run);
    time.at_least = run.elapsed_s ? run.time_needed_s() : figures.elapsed_s;
    if (time.timed_out && time.limit) time.at_least = time.limit;
    if (need.ran_to_end) time.at_most = time.at_least;
    return need;
}

Need need_of(const Run& run) {
    return need_of(run, figures_of(run), std::nullopt);
}

Need need_of(const accounting::Job& job) {
    Need need = need_of(job.last());
    add_earlier_runs(need, job);
    return need;
}

void add_earlier_runs(Need& need, const accounting::Job& job) {
    for (const Run* run : job.runs.first(job.runs.size() - 1)) {
        if (!run->started) continue;
        const Need earlier = need_of(*run);
        raise_memory(need.memory, earlier.memory);
        // The last run may have gone on from a checkpoint, so the whole work may take as long as all runs.
        if (need.time.at_most && job.was_requeued(*run)) *need.time.at_most += run->elapsed_s.value_or(0);
    }
}

void add_other_task(Need& need, const Need& other, bool unfinished) {
    MemoryNeed& memory = need.memory;
    raise_memory(memory, other.memory);
    if (other.ran_to_end) {
        memory.samples = std::min(memory.samples, other.memory.samples);
        memory.partial |= other.memory.partial;
    }
    // A task that only failed says nothing about the rest.
    if (unfinished || other.memory.killed || (other.ran_to_end && !other.memory.at_most)) {
        if (memory.at_most) memory.doubt = "another task of its array may need more";
        if (!other.ran_to_end) memory.samples = 0;
        memory.at_most.reset();
        memory.bound |= Bound::lower;
    }
    need.time.at_least = std::max(need.time.at_least, other.time.at_least);
    if (need.time.at_most)
        need.time.at_most = std::max({need.time.at_most, other.time.at_most, other.time.at_least});
    if (unfinished || other.time.timed_out) need.time.at_most.reset();
    constexpr double alike_within = 1.5;
    if (other.cpu.busy > std::max(1.0, alike_within * need.cpu.busy.value_or(0)))
        need.cpu.bound |= Bound::lower;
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

}  // namespace sextant::analysis
