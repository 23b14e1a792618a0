#include <algorithm>
#include <cmath>

#include "sextant/analysis/advice/rule.hpp"
#include "sextant/analysis/figures/sampling.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

/// A shorter run is mostly its start.
constexpr double shortest_cpu_reading_s = 20;
/// A run that failed sooner does not count towards the runs that advice needs.
constexpr double shortest_telling_failure_s = 60;

/// A workflow engine checks its tasks' outputs, so a quick success there is real work.
bool exited_at_once(const accounting::Run& run, const Need& need) {
    const bool in_workflow = run.engine != accounting::Engine::none || run.name.view().starts_with("nf-");
    return need.time.at_least.value_or(shortest_real_run_s) < shortest_real_run_s && !need.memory.killed &&
           !(in_workflow && need.ran_to_end);
}

/// Why a run can lower nothing, as a clause; empty if it can.
std::string_view doubt_about_run(const Need& need) {
    if (!need.ran_to_end) return "no run finished its work";
    return need.seen_whole ? "" : "only part of the work was measured";
}

}  // namespace

bool Evidence::learn(const accounting::Run& run, const Need& need) {
    ran_jvm_ = ran_jvm_ || need.memory.runs_jvm;
    if (exited_at_once(run, need)) {
        memory_.surely_needed = std::max(memory_.surely_needed, need.memory.at_least.value_or(0));
        return false;
    }
    max_node_cpus_ =
        std::max(max_node_cpus_, need.cpu.usable.value_or(HUGE_VAL) / std::max(1, run.nodes.value_or(1)));
    learn_time(need);
    learn_memory(run, need);
    learn_cpus(run, need);
    return true;
}

void Evidence::learn_time(const Need& need) {
    const TimeNeed& time = need.time;
    if (need.ran_to_end && !need.seen_whole) time_doubt_ = doubt_about_run(need);
    if (time.at_most && doubt_about_run(need).empty()) {
        time_.add_whole(*time.at_most, time.limit);
        time_.surely_needed = std::max(time_.surely_needed, time.at_least.value_or(0));
        if (time_.whole_since_kill >= convincing_runs) time_.killed_at = 0;
        if (time_.whole_since_unfinished > convincing_runs) time_.unfinished = 0;
    } else if (time.at_least && time.timed_out) {
        if (*time.at_least >= time_.killed_at) projected_s_ = time.projected;
        time_.add_kill(*time.at_least);
    } else if (time.at_least) {
        time_.add_unfinished(*time.at_least);
        if (need.ran_to_end || *time.at_least >= shortest_telling_failure_s) ++time_.runs;
    }
}

/// Lower bounds on memory never expire: a spike that killed one run may fall between the others' samples.
void Evidence::learn_memory(const accounting::Run& run, const Need& need) {
    const MemoryNeed& memory = need.memory;
    if (!memory.peak) return;
    divided_memory_ =
        memory.divided ? reworded(run, "steps_have_own_limits", "its steps have limits of their own") : "";
    if (memory.killed) {
        // A step may have had less than the job, whose request its kill must not lower.
        memory_.add_kill(std::max(*memory.peak, memory.limit.value_or(0)));
        return;
    }
    memory_.surely_needed = std::max(memory_.surely_needed, memory.at_least.value_or(0));
    const bool whole = doubt_about_run(need).empty();
    if (!memory.at_most) memory_doubt_ = memory.doubt;
    if (need.ran_to_end && !whole) memory_doubt_ = doubt_about_run(need);
    // Less than this is the shell, sampled as it started.
    constexpr double smallest_program_bytes = 16 * mib;
    const bool sparse = whole && !memory.shared_pages && memory.samples < enough_samples &&
                        *memory.peak >= smallest_program_bytes;
    if ((whole && memory.at_most) || sparse) {
        memory_.add_whole(*memory.peak, memory.limit);
        if (sparse)
            grown_peak_ =
                std::max(grown_peak_, *memory.peak * (1 + (1 / std::max(1.0, std::floor(memory.samples)))));
        max_samples_ = std::max(max_samples_, memory.at_most ? enough_samples : memory.samples);
        return;
    }
    memory_.add_unfinished(std::min(*memory.peak, memory.limit.value_or(HUGE_VAL)));
    if (need.ran_to_end || need.time.at_least >= shortest_telling_failure_s) ++memory_.runs;
}

void Evidence::learn_cpus(const accounting::Run& run, const Need& need) {
    const CpuNeed& cpu = need.cpu;
    const bool uncounted = !cpu.ranks && !run.only_batch_step && cpu.usable > 1.0;
    several_tasks_ =
        several_tasks_ || run.nodes.value_or(1) > 1 || cpu.ranks > 1 || cpu.launcher || uncounted;
    if (!cpu.busy || !cpu.usable || !need.time.at_least) return;
    const double busy = std::min(*cpu.busy, *cpu.usable);
    const bool brief = *need.time.at_least < shortest_cpu_reading_s;
    if (!brief) max_busy_ = std::max(max_busy_, busy);
    if (!doubt_about_run(need).empty()) {
        cpu_doubt_ = need.ran_to_end ? doubt_about_run(need) : "too few runs finished their work";
    } else if (brief) {
        cpu_doubt_ = "a run of under 20 s is too brief to show how many CPUs the work can use";
    } else if (may_be_higher(cpu.bound)) {
        cpu_doubt_ = "its CPU time is only a lower bound";
    } else {
        ++cpu_runs_;
    }
    // Bursts and waits do not happen to average out at one busy CPU.
    const bool serial = busy >= 0.8 && busy <= 1.05;
    if (serial || !need.ran_to_end) return;
    double& cpu_s = parallel_cpu_s_[*cpu.usable];
    cpu_s = std::max(cpu_s, busy * *need.time.at_least);
}

/// At worst all the CPU time was spent with every CPU busy, and now takes longer in proportion.
double Evidence::extra_time_on(double cpus) const {
    double extra_s = 0;
    for (auto had = parallel_cpu_s_.upper_bound(cpus); had != parallel_cpu_s_.end(); ++had)
        extra_s = std::max(extra_s, (had->second / cpus) - (had->second / had->first));
    return extra_s;
}

}  // namespace sextant::analysis
