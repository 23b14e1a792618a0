#include "sextant/analysis/figures/need.hpp"

#include <algorithm>
#include <cmath>

#include "sextant/analysis/figures/ending.hpp"
#include "sextant/analysis/figures/sampling.hpp"
#include "sextant/model/measured.hpp"

namespace sextant::analysis {
namespace {

using accounting::Measured;
using accounting::Run;

std::string_view doubt_about(const MemoryNeed& memory, bool whole_run, bool has_gaps) {
    if (memory.killed) return "it was killed for lack of memory";
    if (!memory.peak) return "its memory was never sampled";
    if (!whole_run) return "it did not run to its end";
    if (memory.shared_pages) return "its peak counts shared pages more than once";
    if (has_gaps) return "only part of it was measured";
    if (memory.partial) return "its memory was sampled too seldom to show the peak";
    if (memory.limit && memory.peak > memory.limit && memory.at_least < memory.limit &&
        may_be_lower(memory.bound))
        return "the sum of its tasks' peaks is too loose a bound";
    return {};
}

/// Address space bears no relation to resident memory, so only the scheduler's own samples of it count.
MemoryNeed virtual_memory_need(const Run& run, const Need& need, const Sources& sources) {
    const accounting::OwnRequest request = run.request();
    const double nodes = std::max(1, run.nodes.value_or(1));
    MemoryNeed memory{.limit = *request.virtual_limit_bytes / nodes,
                      .peak = request.virtual_peak_bytes.get(),
                      .samples = samples_in(run.elapsed_s.value_or(0), run),
                      .is_virtual = true};
    memory.killed = run.state == accounting::State::out_of_memory || sources.output_shows_memory_kill;
    memory.partial = memory.samples < enough_samples || is_active(run.state);
    memory.runs_jvm = sources.measured != nullptr && sources.measured->ran_jvm;
    if (memory.peak) memory.at_least = *memory.peak / nodes;
    if (memory.killed) {
        memory.killed_at_bytes = memory.limit;
        memory.peak = memory.at_least = std::max(memory.at_least, memory.limit);
    }
    memory.bound = memory.bound_from(nodes > 1 ? Bound::upper : Bound::exact);
    memory.doubt = doubt_about(memory, need.ran_to_end, may_lack_work(run));
    if (request.virtual_peak_may_be_resident && !memory.killed) {
        memory.bound |= Bound::lower;
        memory.samples = HUGE_VAL;  // More would not help.
        memory.doubt = "its limit is on address space, and its peak may count only resident memory";
    }
    if (memory.doubt.empty()) memory.at_most = memory.peak;
    return memory;
}

MemoryNeed memory_need(const Run& run, const Need& need, const Sources& sources) {
    if (run.has_virtual_limit()) return virtual_memory_need(run, need, sources);
    const Measured* measured = sources.measured;
    const Measured::Memory* sampled = measured != nullptr && measured->memory ? &*measured->memory : nullptr;
    const auto fullest = sampled != nullptr ? NodePeak{sampled->node_at_least_bytes,
                                                       sampled->node_at_most_bytes, sampled->node}
                                            : fullest_node(run);
    const MemoryReading reading = choose_memory(run, measured);
    MemoryNeed memory{judge_memory(run, reading, sources)};
    memory.limit = node_memory_limit(run);
    memory.samples = reading.samples;
    memory.runs_jvm = measured != nullptr && measured->ran_jvm;
    memory.divided = steps_divide_memory(run);
    Bound own = Bound::exact;
    if (fullest) {
        constexpr double same_within = 1.05;
        if (fullest->at_most > same_within * fullest->at_least) own = Bound::upper;
        memory.peak = fullest->at_most;
        memory.node = fullest->node;
        const bool counts_again = sampled != nullptr && sampled->counts_shared_pages_again;
        if (!memory.shared_pages && !memory.may_be_cache && !counts_again)
            memory.at_least = fullest->at_least;
    }
    if (memory.killed) memory.peak = memory.at_least = std::max(memory.at_least, memory.killed_at_bytes);
    memory.bound = memory.bound_from(own);
    memory.sums_nodes = reading.source == accounting::MemorySource::node_peaks && run.nodes.value_or(1) > 1;
    memory.doubt = reading.source == accounting::MemorySource::largest_process && !memory.killed
                       ? "its peak is only that of its largest process"
                       : doubt_about(memory, need.ran_to_end, !need.seen_whole);
    if (memory.doubt.empty() && memory.sums_nodes && !memory.limit)
        memory.doubt = "its peak is a sum over its nodes";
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

CpuNeed cpu_need(const Run& run, const Figures& figures, const Measured* measured) {
    CpuNeed cpu{.bound = figures.cpu_bound};
    // No CPU time at all means that it was not gathered.
    if (figures.cpu_s.value_or(0) > 0 && figures.elapsed_s.value_or(0) > 0)
        cpu.busy = figures.cpu_s.value_or(0) / figures.elapsed_s.value_or(1);
    cpu.usable = usable_cpus(run, figures, cpu.busy.value_or(0));
    bool counted = true;
    double launched_cpu_s = 0;
    double script_cpu_s = 0;
    for (const accounting::Step& step : run.steps()) {
        const bool launched = step.id.is_launched();
        (launched ? launched_cpu_s : script_cpu_s) += step.cpu_s.value_or(0);
        if (!launched) continue;
        cpu.launcher |= is_launcher(step);
        counted &= static_cast<bool>(step.tasks);
        cpu.ranks = std::max(cpu.ranks, step.tasks.get());
    }
    // What the script runs itself, mpirun included, is one task however many ranks it has.
    if (cpu.launcher || !counted || script_cpu_s > launched_cpu_s) cpu.ranks.reset();
    if (measured == nullptr) return cpu;
    cpu.launcher |= measured->most_ranks > cpu.ranks.value_or(1);
    // It needs the CPUs that it waited for too.
    if (const double share = measured->queued_share.value_or(0);
        cpu.busy && share >= notable_queued_share / 2) {
        cpu.busy = std::max(*cpu.busy, std::min(*cpu.busy / (1 - share), cpu.usable.value_or(0)));
        cpu.counts_waiting = true;
    }
    return cpu;
}

void raise_memory(MemoryNeed& memory, const MemoryNeed& other) {
    if (memory.is_virtual != other.is_virtual) return;
    memory.at_least = std::max(memory.at_least, other.at_least);
    if (other.peak <= memory.peak) return;
    memory.peak = other.peak;
    memory.node = other.node;
    memory.bound |= other.bound;
    if (memory.at_most) memory.at_most = memory.peak;
}

}  // namespace

Need need_of(const Run& run, const Figures& figures, const Sources& sources) {
    const Measured* measured = sources.measured;
    Need need{.ran_to_end = ran_to_end(run) && !sources.output_shows_failure &&
                            (measured == nullptr || !measured->failure),
              .seen_whole = (measured == nullptr || !measured->has_gaps) && !may_lack_work(run)};
    need.memory = memory_need(run, need, sources);
    need.ran_to_end &= !need.memory.killed;
    need.cpu = cpu_need(run, figures, measured);
    TimeNeed& time = need.time;
    if (run.limit_s.value_or(0) > 0) time.limit = *run.limit_s;
    time.timed_out = timed_out(run);
    time.at_least = run.elapsed_s ? run.time_needed_s() : figures.elapsed_s;
    if (time.timed_out && time.limit) time.at_least = time.limit;
    if (need.ran_to_end && need.seen_whole) time.at_most = time.at_least;
    time.hung = measured != nullptr && measured->hung;
    if (time.timed_out && time.at_least && measured != nullptr && measured->input_left_s)
        time.projected = *time.at_least + *measured->input_left_s;
    return need;
}

Need need_of(const Run& run) {
    return need_of(run, figures_of(run), {run.measured()});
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
        need.memory.from_earlier_run |= earlier.memory.peak > need.memory.peak;
        raise_memory(need.memory, earlier.memory);
        // The last run may have gone on from a checkpoint, so the whole work may take as long as all runs.
        if (need.time.at_most && job.was_requeued(*run)) *need.time.at_most += run->elapsed_s.value_or(0);
    }
}

void add_other_task(Need& need, const Need& other, bool unfinished) {
    MemoryNeed& memory = need.memory;
    if (other.memory.peak > memory.peak) memory.from_earlier_run = other.memory.from_earlier_run;
    raise_memory(memory, other.memory);
    memory.runs_jvm |= other.memory.runs_jvm;
    need.seen_whole &= other.seen_whole || !other.ran_to_end;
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

}  // namespace sextant::analysis
