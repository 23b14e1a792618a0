#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sextant/analysis/figures/efficiency.hpp"
#include "sextant/analysis/figures/memory.hpp"

// What a run is known to need. Findings and advice rest on this, and not on the record's raw fields.
namespace sextant::analysis {

/// In bytes, on the fullest node.
struct MemoryNeed : MemoryVerdict {
    std::optional<double> limit;
    std::optional<double> peak;      ///< Steps that ran side by side are added. For a killed run, its limit.
    Bound bound = Bound::exact;      ///< Of the peak.
    std::optional<double> at_least;  ///< Only this can show shortage.
    std::optional<double> at_most;   ///< Only this can show waste.
    double samples = 0;
    bool is_virtual = false;        ///< All these are amounts of address space, as that is what limits it.
    bool runs_jvm = false;          ///< A JVM grows to its heap's limit, whatever it held in this run.
    bool divided = false;           ///< See steps_divide_memory().
    bool sums_nodes = false;        ///< All that was measured is the sum of several nodes' peaks.
    bool from_earlier_run = false;  ///< The peak is.
    std::string node;               ///< Empty if not known.
    std::string_view doubt;         ///< Why there is no `at_most`, as a clause.
};

/// In seconds.
struct TimeNeed {
    std::optional<double> limit;
    std::optional<double> at_least;
    std::optional<double> at_most;
    bool timed_out = false;
    /// Before that, as its samples show. So its time says nothing of how long the work takes.
    bool hung = false;
    std::optional<double> projected;  ///< Of one that timed out: when it would have read all its main input.
};

struct CpuNeed {
    std::optional<double> usable;  ///< The CPUs held, less hardware threads that came unasked.
    std::optional<double> busy;    ///< On average.
    Bound bound = Bound::exact;    ///< Of `busy`.
    std::optional<int> ranks;      ///< Only if the scheduler started and counted them.
    bool launcher = false;         ///< A step is mpirun's daemons.
    bool counts_waiting = false;   ///< `busy` includes threads that waited for a CPU.
};

/// Below this, waiting for a CPU is the noise of any machine.
inline constexpr double notable_queued_share = 0.15;

struct Need {
    bool ran_to_end = false;  ///< It did its work: nothing failed or was cut short.
    bool seen_whole = true;   ///< No part of the work is known to have escaped measurement.
    MemoryNeed memory;
    TimeNeed time;
    CpuNeed cpu;
};

/// Read the run with ReadOptions::keep_steps.
Need need_of(const accounting::Run& run);
/// The same, for `figures` that were made from these sources.
Need need_of(const accounting::Run& run, const Figures& figures, const Sources& sources);
/// That of its last run, raised by the earlier ones.
Need need_of(const accounting::Job& job);
/// Raises the need of a job's last run to the most that any run held.
void add_earlier_runs(Need& need, const accounting::Job& job);

/// The tasks of an array share one request, so this raises a task's need to that of another. One that is
/// `unfinished` may need any amount.
void add_other_task(Need& need, const Need& other, bool unfinished);

}  // namespace sextant::analysis
