#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/model/recorded_notes.hpp"
#include "sextant/model/step_id.hpp"

// What a recording knows beside its series. Times are Unix times, sizes bytes.

namespace sextant::profile {

/// Whether the recorders wrote their last record. Of several, `open` counts, then `killed`, then `left`.
enum class RecordingState : std::uint8_t {
    ended,
    killed,
    open,  ///< Still being written, or killed too recently to tell.
    left,  ///< It had joined a running command, and stopped before the command did.
};

struct RecordedStep {
    StepId id;
    std::string command;
    Period period;
    RecordingState state = RecordingState::ended;
    std::optional<std::int64_t> exit_code;  ///< Of the first task that failed.
    std::optional<std::int64_t> signal;
    std::optional<std::int64_t> node_count;  ///< As Slurm said, whether or not they were recorded.
    std::int64_t tasks = 1;
    std::optional<std::int64_t> cpus;
};

/// One `sextant record`, or all those of one srun or mpirun.
struct RecordedCommand {
    std::string command;
    StepId step;
    std::string node;  ///< Of the first rank that failed, as are the next two.
    std::optional<std::int64_t> exit_code;
    std::optional<std::int64_t> signal;
    Period period;
};

/// More busy threads than the CPUs that they may run on.
struct Crowding {
    double seconds = 0;
    std::int64_t threads = 0;  ///< At a typical such moment, as are the next two.
    std::int64_t cpu_count = 0;
    std::string cpu_list;  ///< Empty if the limit is the job's allocation and not an affinity.
};

struct RecordedNode {
    std::string name;
    Period period;  ///< Ends with its newest sample.
    RecordingState state = RecordingState::ended;
    std::int64_t cpus = 0;  ///< Allocated, or else within the commands' affinity. 0 if unknown.
    double cpu_s = 0;
    std::optional<double> queued_s;   ///< Threads were ready to run, but had no CPU.
    double system_s = 0;              ///< The part of `cpu_s` in the kernel.
    std::optional<double> blocked_s;  ///< Threads waited for storage; an estimate.
    Crowding crowding;
    std::optional<double> requested_bytes;
    std::optional<double> cgroup_limit_bytes;
    std::optional<double> cgroup_peak_bytes;  ///< Without file cache, but with files in memory.
    bool killed_for_memory = false;
};

/// One rank of one srun or mpirun.
struct RecordedRank {
    StepId step;
    std::string node;
    std::int64_t rank = 0;
    std::int64_t launch = 0;  ///< Counts from 1. Under mpirun, one launch can lie in two steps.
    Period period;
    double cpu_s = 0;
    std::optional<double> useful_cpu_s;  ///< Outside MPI and the OpenMP runtime.
    std::optional<double> mpi_share;     ///< Of its CPU time.
    std::optional<double> queued_s;
};

struct RecordedThread {
    std::int64_t id = 0;
    double useful_cpu_s = 0;
    double waiting_cpu_s = 0;
};

/// The working threads of a process that uses OpenMP.
struct ThreadTeam {
    StepId step;
    std::string node;
    std::optional<std::int64_t> rank;
    std::string command;
    Period period;
    std::vector<RecordedThread> threads;  ///< In order of creation, the main thread first.
};

/// All processes of one name.
struct RecordedProgram {
    std::string command;
    std::optional<std::int64_t> count;
    double cpu_s = 0;
    std::optional<double> mem_peak_bytes;  ///< The summed peaks of the ranks and nodes that ran it at once.
    std::int64_t running = 0;              ///< Processes at the newest sample, which hold `mem_bytes`.
    double mem_bytes = 0;
    std::vector<Period> periods;  ///< Sorted and disjoint.
};

/// A source of figures that the site forbids, or that failed.
struct Refusal {
    std::string source;  ///< Such as "perf"; journal/records.hpp lists them.
    std::string reason;
};

/// What the scheduler told the recorders about the job.
struct RecordedJob {
    std::string id;  ///< The raw id; empty outside Slurm.
    std::string name;
    std::string user;
    std::string cluster;
    std::string node_list;
    std::optional<std::int64_t> array_id;
    std::optional<std::int64_t> array_task;
    std::optional<std::int64_t> node_count;
    std::optional<std::int64_t> task_count;  ///< That it asked for, as its script was told.
    std::optional<std::int64_t> gpus;
    std::optional<Instant> start;
    std::optional<Instant> deadline;
    /// Whether Slurm kills by the sum of resident sets, in which shared pages count many times.
    std::optional<bool> enforces_summed_rss;
    /// Tells this run from every other. Outside Slurm it serves as the job's id: "20261231-090839-3fa6b2c1".
    std::string run_id;
    std::string scheduler;  ///< Empty for Slurm, or none.
};

struct Recording {
    RecordedJob job;
    Period period;
    RecordingState state = RecordingState::ended;
    std::vector<RecordedStep> steps;        ///< In order of id.
    std::vector<RecordedNode> nodes;        ///< In natural order.
    std::vector<RecordedRank> ranks;        ///< In order of launch and rank.
    std::vector<RecordedProgram> programs;  ///< Most CPU time first.
    std::vector<ThreadTeam> teams;
    std::vector<Refusal> refusals;
    /// A sentence for each part of the job that it is known to lack.
    std::vector<std::string> missing_parts;
    /// A sentence for each limit of its figures that leaves the rest whole.
    std::vector<std::string> caveats;
    /// The end of the last stretch in which the job's own use of a GPU is unknown, if those matter.
    std::optional<FineInstant> gpu_use_unknown_until;
    bool shared_gpu = false;                 ///< So its own use may rightly be a small part of the device.
    bool counts_shared_pages_again = false;  ///< Some sharing is unknown, as that of huge pages is.
    std::vector<RecordedCommand> commands;   ///< In order of their start.
    /// In CPU seconds. Null if none were taken.
    std::shared_ptr<const Stacks> cpu_stacks;
    std::vector<RecordedWait> waits;
    std::vector<GilContention> gil;
    std::vector<CallStorm> storms;
    std::vector<TracedGrowth> growth;
    std::vector<RecordedFile> files;  ///< Most bytes first.

    /// It has ended, and is not known to lack any part of the job.
    [[nodiscard]] bool is_whole() const { return state == RecordingState::ended && missing_parts.empty(); }
};

}  // namespace sextant::profile
