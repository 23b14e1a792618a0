#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/base/time/instant.hpp"
#include "sextant/model/compact.hpp"
#include "sextant/model/hostlist.hpp"
#include "sextant/model/step_id.hpp"

// A job has one run for each time it was queued, and a run has steps. Sizes are bytes, durations seconds.
namespace sextant::accounting {

/// The first twelve have Slurm's own numbers.
enum class State : std::uint8_t {
    pending,
    running,
    suspended,
    completed,
    cancelled,
    failed,
    timeout,
    node_fail,
    preempted,
    boot_fail,
    deadline,
    out_of_memory,
    requeued,
    resizing,
    revoked,
    unknown,
};

/// "OUT_OF_MEMORY"; empty for unknown.
std::string_view state_name(State state);
/// A name or sacct's short form ("OOM"), in any case.
std::optional<State> state_named(std::string_view name);
/// Pending, running or suspended.
inline bool is_active(State state) {
    return state <= State::suspended;
}

struct JobId {
    enum class Kind : std::uint8_t { plain, array_task, array_range, het_part };

    std::uint32_t number = 0;  ///< 1016 of 1016_3, 1019 of 1019+1.
    std::uint32_t index = 0;  ///< The array task or heterogeneous offset; for a range, how many tasks it has.
    Kind kind = Kind::plain;

    bool operator==(const JobId&) const = default;
};

/// "1-3,7" from ascending numbers of array tasks.
std::string compress_tasks(const std::vector<std::uint32_t>& tasks);

/// The largest or smallest value among a step's tasks, and where it occurred.
struct Extreme {
    Maybe<double> value;
    Text node;
    Maybe<std::int32_t> task;
};

/// What runs and steps have in common.
struct Record {
    Text name;
    Text node_list;        ///< In HostList's notation.
    Maybe<Instant> start;  ///< Unknown if it never started.
    Maybe<Instant> end;
    Maybe<double> cpu_s;  ///< Used. For a run, all its steps together.
    Maybe<double> user_cpu_s;
    Maybe<double> system_cpu_s;
    Maybe<double> mem_alloc_bytes;  ///< Over all nodes. The request, where the allocation is not recorded.
    Maybe<double> energy_j;
    Maybe<double> read_bytes;  ///< By all tasks.
    Maybe<double> written_bytes;
    Maybe<std::int32_t> elapsed_s;  ///< Without time suspended.
    Maybe<std::int32_t> suspended_s;
    Maybe<std::int32_t> cpus;  ///< Allocated; requested while it waits.
    Maybe<std::int32_t> nodes;
    Maybe<std::int32_t> gpus;  ///< 0 only if the resources are listed and hold none.
    Maybe<std::uint8_t> signal;
    State state = State::unknown;
    Maybe<std::int16_t> exit_code;
};

/// The signal that ended a run or step, or 0. A shell reports its child's as a status of 128 more.
int ending_signal(const Record& record);
/// Where the kernel does not report it, a kill for memory is only that.
bool died_of_signal_9(const Record& record);
/// The memory granted on each node.
std::optional<double> node_memory_limit(const Record& record);

/// Nothing for a list that cannot be read, was cut short, or is not as long as the count of nodes.
std::optional<HostList> host_list_of(const Record& record);
/// That list, expanded.
std::vector<std::string> hosts_of(const Record& record);

struct Step : Record {
    StepId id;
    Maybe<std::int32_t> tasks;
    Maybe<double> mem_total_bytes;  ///< The sum of its tasks' peaks.
    Maybe<double> gpu_busy;         ///< Peak utilisation summed over GPUs: 1.5 is one and a half GPUs.
    Maybe<double> gpu_mem_bytes;
    Extreme max_rss;
    Extreme max_vm;
    Extreme min_cpu;
};

/// What Princeton's jobstats measured on one node.
struct NodeStats {
    struct Gpu {
        std::string index;
        std::optional<double> utilization;  ///< A fraction.
        std::optional<double> mem_used_bytes;
        std::optional<double> mem_total_bytes;
    };

    std::string node;
    std::optional<double> cpus;
    std::optional<double> cpu_s;
    std::optional<double> mem_used_bytes;
    std::optional<double> mem_total_bytes;
    std::vector<Gpu> gpus;
};

/// Where a peak of memory comes from, weakest first.
enum class MemorySource : std::uint8_t {
    none,
    max_rss,              ///< The largest task; the number of tasks is not known. A lower bound.
    max_rss_times_tasks,  ///< An upper bound.
    step_total,           ///< The largest step's summed task peaks.
    jobstats,
    profile,
    limit,     ///< It was killed for lack of memory, so it needed more.
    workflow,  ///< A workflow engine's own reading.
    recording,
    largest_process,  ///< The kernel's high-water mark of one process. A lower bound.
    node_peaks,       ///< The sum of each node's highest sample.
};

/// "max_rss", "max_rss_x_tasks", "tres_usage", "jobstats", "profile", "limit", "workflow", "recording",
/// "largest_process", "node_peaks"; empty for none.
std::string_view source_name(MemorySource source);

struct MemoryPeak {
    Maybe<double> bytes;
    MemorySource source = MemorySource::none;
};

/// The best figure that a step's record allows for all its tasks together.
MemoryPeak peak_of(const Step& step);

/// Where a run was submitted, and what it waits for. Kept only with ReadOptions::keep_submission.
struct Submission {
    Text work_dir;
    Text command;  ///< "sbatch -J align run.sh"
    Text std_out;  ///< It may hold patterns such as %j, as may the next.
    Text std_err;
    Text reason;      ///< Slurm's word for why it waits, or last waited.
    Text dependency;  ///< "afterok:1001(unfulfilled)"
    Maybe<Instant> expected_start;

    /// Takes what it does not know from `other`.
    void fill(const Submission& other);
};

/// Whether a run was worked out from the totals of an export that had no runs.
enum class Rebuilt : std::uint8_t {
    no,
    totals,
    estimate,  ///< Also its times and its state are guesses.
};

/// The step of a run that is likeliest to have been killed for lack of memory.
struct KilledStep {
    StepId id;
    Maybe<double> node_bytes;   ///< What its fullest node held, at least. Unknown if there is no such step.
    Maybe<double> limit_bytes;  ///< Its own on each node, if srun gave it one.
    bool reported = false;      ///< Slurm says so. Otherwise it died of signal 9.
};

/// What it takes to ask again in the same way, where the allocation does not show that.
struct OwnRequest {
    Text text;  ///< In the scheduler's words: "select=2:ncpus=8:mem=4gb".
    /// How often a node gets the memory that is written there: its chunks or slots. Unknown if that depends
    /// on a setting of the site.
    Maybe<double> memory_parts;
    /// Over all nodes. Known only if address space is what limits the job's memory.
    Maybe<double> virtual_limit_bytes;
    Maybe<double> virtual_peak_bytes;
    bool virtual_peak_may_be_resident = false;

    /// Takes what it does not know from `other`.
    void fill(const OwnRequest& other);
};

struct Measured;

/// The parts of a run that most runs lack, or that are kept only on request.
struct RunDetail {
    std::vector<Step> steps;
    std::vector<NodeStats> jobstats;
    Text array_tasks;      ///< "1-20%4", for an array_range.
    Text comment;          ///< Kept only with the steps.
    Maybe<double> core_s;  ///< CPUTime, where the record lacks the CPUs or the elapsed time.
    Submission submission;
    OwnRequest request;
    KilledStep killed_step;
    double energy_share = 1;  ///< Its part of what its nodes drew. See ReadOptions::shares_energy.
    Text recording_id;        ///< Stands for the id of a run that was recorded outside a scheduler.
    std::shared_ptr<const Measured> measured;
    Rebuilt rebuilt = Rebuilt::no;
};

/// Whether a run had its nodes to itself, as recorded.
enum class Exclusive : std::uint8_t { unknown, no, yes };

/// The workflow engine that wrote a record, if the scheduler did not.
enum class Engine : std::uint8_t { none, nextflow, snakemake };

struct Run : Record {
    Text user;  ///< The uid, where no name is recorded. Likewise the group.
    Text group;
    Text account;
    Text partition;
    Text qos;
    Text cluster;
    Text gpu_types;  ///< "a100=2,v100=1"; see gpus_by_type().
    Maybe<Instant> submit;
    Maybe<double> mem_peak_bytes;  ///< Of its largest step.
    /// The largest sum of the peaks of steps that ran at once. Unknown if the record does not say which did.
    Maybe<double> mem_together_bytes;
    /// The most that any one step held on a node, without the slack of an upper bound. Unknown without steps.
    Maybe<double> step_node_bytes;
    Maybe<double> gpu_busy_s;  ///< GPU-seconds, had each step stayed at its peak utilisation.
    Maybe<double> gpu_mem_bytes;
    std::unique_ptr<RunDetail> detail;
    JobId id;
    Maybe<std::uint32_t> raw_id;  ///< The number in profile file names.
    Maybe<std::int32_t> held_s;   ///< From submission until it was eligible to start.
    Maybe<std::int32_t> limit_s;  ///< Unknown also if unlimited.
    Maybe<std::int32_t> requested_cpus;
    Maybe<std::int32_t> tasks;  ///< Of its widest step.
    Maybe<std::uint32_t> cancelled_by;
    Maybe<std::uint32_t> billing;      ///< The billing TRES of its allocation: what it is charged an hour.
    std::int32_t earlier_sizes_s = 0;  ///< Run time before it was resized, which counts against its limit.
    std::uint32_t step_count = 0;      ///< Also when steps are not kept.
    std::int32_t launched_s = 0;       ///< The time of all the steps that srun launched.
    std::int32_t longest_launched_s = 0;
    std::uint32_t source = 0;  ///< Which input it came from.
    /// Between accounting's samples, where the site's setting is known. 0 if it takes none.
    Maybe<std::uint16_t> sample_interval_s;
    MemorySource mem_source = MemorySource::none;
    Exclusive exclusive = Exclusive::unknown;
    Engine engine = Engine::none;
    std::uint8_t scheduler = 0;  ///< See scheduler_of().
    bool started : 1 = false;
    bool only_batch_step : 1 = true;      ///< No step was launched with srun.
    bool step_out_of_memory : 1 = false;  ///< A step was killed for memory, whatever the run's own state.
    bool cpu_is_partial : 1 = false;      ///< A signal ended it or a step, so cpu_s may lack child processes.
    bool shares_gpu : 1 = false;          ///< It held shards or an MPS share, which `gpus` does not count.
    bool mem_per_cpu : 1 = false;         ///< It is known to have asked for memory per CPU.
    bool had_impossible_value : 1 = false;  ///< A reading that cannot be true was left unknown.
    bool only_stored : 1 = false;           ///< No input but an export has it.
    bool lacks_earlier_runs : 1 = false;    ///< It was restarted, and no input has the runs before.
    bool only_recorded : 1 = false;         ///< Made from a recording, as accounting has no record of it.

    /// Adds what the figures need of a step that ran for `seconds`, so that none depends on keeping it.
    void fold_step(const Step& step, std::int32_t seconds);
    /// The same from another record of this run, which describes the same steps or further ones.
    void fold_steps_of(const Run& other, bool same_steps);
    /// As recorded, else as is usual for its kind.
    [[nodiscard]] std::int32_t nodes_of(const Step& step) const;
    [[nodiscard]] const KilledStep* killed_step() const {
        return detail && detail->killed_step.node_bytes ? &detail->killed_step : nullptr;
    }
    /// Null without a profile or a recording.
    [[nodiscard]] const Measured* measured() const { return detail ? detail->measured.get() : nullptr; }

    /// False for a command that was recorded outside a scheduler, and so has no request, steps or state.
    [[nodiscard]] bool is_scheduled() const { return !only_recorded || raw_id; }
    [[nodiscard]] bool has_virtual_limit() const { return detail && detail->request.virtual_limit_bytes; }
    [[nodiscard]] OwnRequest request() const { return detail ? detail->request : OwnRequest(); }

    [[nodiscard]] bool uses_gpu() const { return gpus.value_or(0) > 0 || shares_gpu; }
    /// It got well over twice the CPUs it asked for, which hardware threads do not explain. Whole nodes do,
    /// but so do a site's rules on CPUs per GPU and memory per CPU.
    [[nodiscard]] bool got_extra_cpus() const {
        const std::int64_t asked = requested_cpus.value_or(0);
        return asked > 0 && cpus.value_or(0) > (2 * asked) + 2;
    }
    /// As recorded, else a guess.
    [[nodiscard]] bool may_have_whole_nodes() const {
        return exclusive == Exclusive::unknown ? got_extra_cpus() && !uses_gpu()
                                               : exclusive == Exclusive::yes;
    }
    /// CPUs allocated times seconds elapsed.
    [[nodiscard]] std::optional<double> core_s() const {
        if (elapsed_s && cpus) return static_cast<double>(*elapsed_s) * *cpus;
        return detail ? detail->core_s.get() : std::nullopt;
    }
    /// From when it was eligible until it started: the wait that the cluster caused.
    [[nodiscard]] std::optional<double> eligible_wait_s() const {
        if (!held_s || !submit || !start || *start < *submit + *held_s) return std::nullopt;
        return static_cast<double>(*start - *submit - *held_s);
    }
    [[nodiscard]] std::string_view comment() const { return detail ? detail->comment.view() : ""; }
    /// The time that its limit had to cover.
    [[nodiscard]] std::optional<double> time_needed_s() const {
        return elapsed_s ? std::optional(static_cast<double>(*elapsed_s) + earlier_sizes_s) : std::nullopt;
    }
    /// Empty unless ReadOptions::keep_steps was set.
    [[nodiscard]] std::span<const Step> steps() const;
    [[nodiscard]] std::span<const NodeStats> jobstats() const;
    [[nodiscard]] Submission submission() const { return detail ? detail->submission : Submission(); }
    [[nodiscard]] Rebuilt rebuilt() const { return detail ? detail->rebuilt : Rebuilt::no; }
    RunDetail& details();
    /// As its scheduler spells it: "1025", "1016_3", "1019+1", "1026_[1-20%4]", "1016[3]".
    [[nodiscard]] std::string id_text() const;
};

struct GpuCount {
    std::string_view type;  ///< Empty for GPUs of no recorded type.
    std::int32_t count = 0;
};

/// The counts add up to run.gpus.
std::vector<GpuCount> gpus_by_type(const Run& run);

/// An array task and a heterogeneous part are each a job.
struct Job {
    std::span<const Run* const> runs;  ///< Oldest first; never empty.

    [[nodiscard]] const Run& first() const { return *runs.front(); }
    /// Gives the job's id, owner and state.
    [[nodiscard]] const Run& last() const { return *runs.back(); }
    /// Whether one of its runs was cut short to be started again. A resized job goes on with its work.
    [[nodiscard]] bool was_requeued(const Run& run) const {
        return run.state == State::requeued || (&run != &last() && run.state != State::resizing);
    }
};

/// Jobs in order of id, then time, and the memory behind them.
struct JobSet {
    std::vector<Job> jobs;
    std::vector<std::string> files;  ///< The inputs that held job records.

    /// One of its own runs, which its jobs show only as constant.
    [[nodiscard]] Run& edit(const Run& run) { return const_cast<Run&>(run); }  // NOLINT(*-to-static)

    std::vector<const Run*> run_order;
    std::vector<std::vector<Run>> run_storage;
    std::vector<std::unique_ptr<TextPool>> pools;
};

}  // namespace sextant::accounting
