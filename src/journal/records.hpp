#pragma once

// The journal's types of record, their keys and the meaning of each field. With codec.hpp (framing),
// frames.hpp and places.hpp (file names), this is the specification of the format. Numbers here are released:
// add, never change. This folder uses only the standard library, as the recorder links nothing else.
//
// A field is a number unless it is called text or a list. A field that is left out is unknown, not 0, except
// that a flag is 1 or is left out. `time_ms` is milliseconds on the monotonic clock since the writer's
// `start`. A counter runs from 0 at `start` and never falls, so a lost record costs only detail. Other
// numbers are levels. A CPU list is text such as "0-3,8".
//
// A writer is one recorder. It records one command with all its descendants, which are its tree, and polls
// them up to ten times a second. The records of several writers interleave; each one's are in order. A reader
// ignores a writer whose `start` it has not seen, and takes one with no `end` as running or killed.

#include <array>
#include <cstddef>
#include <cstdint>

namespace sextant::journal {

enum class Type : std::uint8_t {
    start = 1,
    sample,
    rank_sample,
    program,
    thread,
    placement,
    node,
    gpu,
    gpu_sample,
    source,
    end,
    stage,
    summary,
    names,
    stacks,
    wait,
    gil,
    calls,
    growth,
    file
};

struct TypeRule {
    Type type;
    bool has_time = true;  ///< Under key 1.
    /// No total or peak rests on it, so a summary leaves it out.
    bool is_detail = false;
};

/// In order of their numbers.
inline constexpr std::array type_rules{
    TypeRule{.type = Type::start, .has_time = false},
    TypeRule{.type = Type::sample},
    TypeRule{.type = Type::rank_sample},
    TypeRule{.type = Type::program},
    TypeRule{.type = Type::thread, .is_detail = true},
    TypeRule{.type = Type::placement, .is_detail = true},
    TypeRule{.type = Type::node},
    TypeRule{.type = Type::gpu, .has_time = false},
    TypeRule{.type = Type::gpu_sample},
    TypeRule{.type = Type::source},
    TypeRule{.type = Type::end},
    TypeRule{.type = Type::stage},
    TypeRule{.type = Type::summary, .has_time = false, .is_detail = true},
    TypeRule{.type = Type::names, .has_time = false, .is_detail = true},
    TypeRule{.type = Type::stacks, .is_detail = true},
    TypeRule{.type = Type::wait, .is_detail = true},
    TypeRule{.type = Type::gil, .is_detail = true},
    TypeRule{.type = Type::calls, .is_detail = true},
    TypeRule{.type = Type::growth, .is_detail = true},
    TypeRule{.type = Type::file, .is_detail = true},
};

/// Null for a type of a later release.
constexpr const TypeRule* rule_of(Type type) {
    const std::size_t index = static_cast<std::size_t>(type) - 1;
    return index < type_rules.size() ? &type_rules[index] : nullptr;
}

/// A writer's first record. The keys from `cluster` to `rss_enforced` are there only in a job.
///
/// Several commands recorded in one batch script are writers of one `batch` journal, each with its own
/// `launch`. They may follow each other or overlap. The ranks of Open MPI's mpirun are in the `batch` step on
/// every node. Outside Slurm each launch has its own files.
enum class Start : std::uint8_t {
    wall_ms = 1,       ///< The Unix time at which `time_ms` is 0.
    recorder_version,  ///< Text.
    /// Text that the ranks of one srun or mpirun share, and that differs between commands.
    launch,
    node,     ///< Text: Slurm's name for the node, or else the host's.
    command,  ///< Text: the program's name, without its folder.
    pid,      ///< Of sextant-record, or of the task if `attached`.
    uid,
    /// Flag: started by the task prolog, --pid or --job, so not the command's parent. There is no exit
    /// status.
    attached,
    /// The `pid` of a recorder on this node whose tree holds this one; its own, if a site's recorder stands
    /// beside it. Do not add the two up.
    outer_pid,
    interval_ms,  ///< --interval, if it was given.
    /// From the MPI launcher, or else Slurm's task number. Left out for a command that no launcher started.
    rank,
    rank_count,  ///< Of the launch, on all nodes.
    cpus,        ///< CPU list: the affinity that the command started with.
    node_cpus,   ///< CPUs online.
    node_mem_kib,
    cluster,        ///< Text.
    job_id,         ///< The raw id.
    restart_count,  ///< 0 in the first run, and one more after each requeue.
    step,           ///< Text: a number, "batch", "interactive" or "extern".
    array_job_id,
    array_task_id,
    job_name,        ///< Text.
    user,            ///< Text.
    job_nodes,       ///< Text: the job's host list, such as "node[01-04]".
    job_node_count,  ///< Compare this and the next with the nodes that have a journal.
    step_node_count,
    step_task_count,
    cpus_per_task,        ///< If requested.
    job_cpus_on_node,     ///< Allocated to the job on this node.
    job_mem_on_node_kib,  ///< Requested for this node.
    job_start_s,          ///< Unix time; from Slurm 23.02.
    job_end_s,            ///< Unix time of the time limit; from Slurm 23.02.
    job_gpus_on_node,
    job_task_count,  ///< Tasks requested; only in the batch step.
    /// 1 if slurm.conf has Slurm kill a job by its summed resident sets, 0 if it has not.
    rss_enforced,
    /// Text: the `pid` of each recorder around that of `outer_pid`, with commas between.
    further_outer_pids,
    /// The age of a process that was joined with --pid or --job. Its counters begin at 0 then, and leave out
    /// descendants that have recorders of their own.
    joined_after_ms,
    /// Text: "pbs", "lsf" or "gridengine"; absent for Slurm. There the `job_id` of an array's task is its
    /// number_for_task().
    scheduler,
};

/// Of both Type::sample and Type::rank_sample. A `sample` covers the writer's whole tree. By default there is
/// one each second at first, then at 1/120 of the writer's age, and from two hours on one a minute: about
/// 2,000 in a day. There is also one when memory reaches a new height, on a signal, and just before `end`.
/// The last has the exact totals, and its levels are those of any processes left running.
///
/// Where the tree holds MPI ranks of its own, as in `record -- mpirun app`, each also has `rank_sample`
/// records for its part of the tree, which `sample` already counts. The writer's own `rank`, if any, is then
/// only that of the launcher's daemon.
///
/// The share in MPI is mpi_ms / watched_ms. Useful time is cpu_ms less mpi_ms and openmp_ms.
enum class Sample : std::uint8_t {
    time_ms = 1,
    cpu_ms,     ///< Counter: user and system time, ended processes included.
    system_ms,  ///< Counter: the system part of `cpu_ms`.
    queued_ms,  ///< Counter: time that the threads seen were ready to run but had no CPU.
    /// Proportional set size: a page shared by N processes counts 1/N in each. It can be summed over a node's
    /// writers.
    mem_kib,
    /// The highest `mem_kib` since the previous sample, peaks between polls included. Left out if it equals
    /// `mem_kib`. For one rank of several, shared memory counts as it stands at the sample.
    mem_peak_kib,
    rss_kib,   ///< The sum of resident sets, as Slurm counts memory.
    file_kib,  ///< The part of `mem_kib` that is mapped files, which the kernel can drop.
    swap_kib,
    virtual_kib,
    read_bytes,        ///< Counter: all reads, as Slurm counts them, cache and pipes included.
    write_bytes,       ///< Counter: likewise.
    disk_read_bytes,   ///< Counter: what reached storage.
    disk_write_bytes,  ///< Counter: likewise.
    major_faults,      ///< Counter.
    processes,         ///< Alive now.
    threads,           ///< Alive now.
    /// Counter: the part of `cpu_ms` that perf sampling watched. Left out, with the next two, until there is
    /// some.
    watched_ms,
    /// Counter: the part of `watched_ms` spent in MPI. Left out until a process has loaded an MPI library.
    mpi_ms,
    /// Counter: the part spent in the OpenMP runtime. Left out until a process has loaded one.
    openmp_ms,
    next_ms,     ///< How long until the next sample is due.
    rank,        ///< Only in `rank_sample`.
    signal,      ///< One that the recorder received since the previous sample.
    mem_is_rss,  ///< Flag: some process's sharing could not be read, so `mem_kib` is an upper bound.
    blocked_ms,  ///< Counter, only in `sample`: an estimate of the time that threads were in state D.
    /// The most in explicit huge pages since the previous sample, if any. They are part of `mem_kib`, and
    /// make it an upper bound: the kernel does not say how they are shared, and a limit on memory may leave
    /// them out.
    huge_kib,
};

/// All the tree's processes of one name. Written with a sample when the program starts or stops, and at some
/// samples between; the latest holds the totals. After 256 names, the rest are counted as "(other)".
enum class Program : std::uint8_t {
    time_ms = 1,  ///< When it was last seen alive.
    name,         ///< Text; for an interpreter, with its script.
    first_ms,     ///< When its first process started.
    count,        ///< Counter: processes seen.
    processes,    ///< Alive now; 0 when it has stopped. It may start again.
    cpu_ms,       ///< Counter: its own time.
    /// Counter: the time of its children that came and went between polls, whose names are unknown. Not in
    /// `cpu_ms`.
    brief_cpu_ms,
    mem_kib,       ///< Of its processes together.
    mem_peak_kib,  ///< The highest `mem_kib` since `start`.
    read_bytes,    ///< Counter, up to the last poll of each process.
    write_bytes,   ///< Counter: likewise.
};

/// A thread that has run or queued for at least 0.1 s; a process with one thread counts. Written ever less
/// often while it lives, and once when it has ended. A writer describes at most 2,048.
enum class Thread : std::uint8_t {
    time_ms = 1,  ///< When it was last seen.
    tid,          ///< Equal to `pid` for a main thread.
    pid,
    first_ms,  ///< When it was first seen.
    program,   ///< Text.
    rank,      ///< As in `rank_sample`.
    cpu_ms,    ///< This and the next four are counters, as in a sample.
    queued_ms,
    watched_ms,
    mpi_ms,
    openmp_ms,
    cpus,   ///< CPU list: its affinity.
    ended,  ///< Flag.
};

/// Where the busy threads may run: those that ran or queued for at least half the time since the previous
/// sample. Written with a sample when it has changed. It holds for the time before that sample, and until the
/// next `placement`.
///
/// Queued time with more busy threads than CPUs, over all the node's writers, is the job's own doing: too
/// many threads, or bad pinning if the job has other CPUs. Queued time with enough CPUs is a neighbour's.
enum class Placement : std::uint8_t {
    time_ms = 1,
    busy_threads,
    cpus,             ///< CPU list: the union of their affinities.
    crowded_threads,  ///< How many are confined to `crowded_cpus`.
    crowded_cpus,     ///< CPU list: the affinity with the most busy threads confined to it for each CPU.
};

/// Written by one of a journal's writers at a time, with its samples. Counters here run from the node's boot
/// or the cgroup's creation, so that another writer can carry on.
enum class Node : std::uint8_t {
    time_ms = 1,
    wall_ms,   ///< The moment of `time_ms`, as Unix time.
    busy_ms,   ///< Counter: all CPUs' time in anyone's work.
    steal_ms,  ///< Counter: time taken by a hypervisor.
    mem_available_kib,
    cgroup_scope,      ///< A CgroupScope. Without it, the rest are left out.
    cgroup_mem_kib,    ///< Anonymous and shared memory.
    cgroup_cache_kib,  ///< File cache.
    cgroup_peak_kib,   ///< The kernel's peak, cache included, so an upper bound.
    cgroup_limit_kib,
    /// Kills for memory in the writer's step since its `start`. Earlier recorders wrote the count of the
    /// job's cgroup.
    cgroup_oom_kills,
    cgroup_cpu_ms,        ///< Counter.
    cgroup_throttled_ms,  ///< Counter.
    cgroup_quota_millicpus,
};
enum class CgroupScope : std::uint8_t {
    job = 1,  ///< The Slurm job's cgroup on this node, all steps together.
    step,     ///< A container's, which is a part of that.
};

/// Describes a device before its first sample, and again if a field changes. Several writers may see one
/// device: join them by `uuid`.
enum class Gpu : std::uint8_t {
    index = 1,  ///< This writer's number for it.
    uuid,       ///< Text.
    name,       ///< Text.
    vendor,     ///< Text: "nvidia" or "amd".
    mem_total_kib,
    /// Flag: Slurm or CUDA_VISIBLE_DEVICES gave it to this job. One with neither this nor `own_processes` may
    /// be another job's.
    assigned,
    /// Flag: it is a slice of MIG or one of AMD's partitions, or a split card whose slices were not seen. Its
    /// use and power are unknown, and `mem_kib` is its own only if `uuid` begins with "MIG-".
    mig,
};

enum class GpuSample : std::uint8_t {
    time_ms = 1,
    index,
    busy_permille,  ///< The mean share of time with a kernel running, since the previous sample.
    mem_kib,        ///< Used on the whole device.
    mem_peak_kib,   ///< The highest `mem_kib` since the previous sample.
    power_mw,       ///< The mean since the previous sample.
    energy_mj,      ///< Counter.
    own_processes,  ///< This job's processes on the device.
    own_mem_kib,    ///< Their memory.
    /// Those not known to be this job's, without MPS's server and any that holds under 48 MiB of an NVIDIA
    /// device.
    other_processes,
    /// Flag: since the previous sample, keys 3 to 7 may hold another's work. So may they wherever
    /// `other_processes` is above 0.
    shared,
    own_busy_permille,  ///< Only with `shared`: this job's part of `busy_permille`.
    own_mem_peak_kib,   ///< The highest `own_mem_kib` since the previous sample.
};

/// Written when a source's state is first known, and when it changes. perf is tried only when there is a use
/// for it.
enum class Source : std::uint8_t {
    time_ms = 1,
    /// Text: perf, pss, io, schedstat, proc, cgroup, nvml or amdgpu; for stacks also stacks, python, lines
    /// and waits.
    name,
    state,   ///< A SourceState. `absent` is no fault; a library that hung has `failed`.
    reason,  ///< Text for the user, such as "perf_event_paranoid is 3".
};
enum class SourceState : std::uint8_t { working = 1, absent, refused, failed };

/// There is an `exit_code` or a `signal`, but neither if the writer is `attached`. Nor is there one if the
/// command ran unrecorded, when there is also no sample and the source "proc" is refused.
enum class End : std::uint8_t {
    time_ms = 1,
    exit_code,
    signal,
    /// The highest resident set of any one process, even one too brief to be seen. The tree's peak is at
    /// least this.
    largest_process_kib,
    left_running,      ///< Processes that outlived the command.
    lost_records,      ///< Records that could not be written.
    looks,             ///< How often the tree was polled.
    recorder_cpu_us,   ///< The recorder's own CPU time, which is in no other figure.
    recorder_mem_kib,  ///< Its peak memory, likewise.
    runs_on,           ///< Flag: the recorder had joined the process, and left while it still ran.
};

/// Another stage of the command's pipeline, with its descendants. It is outside the tree, and in no other
/// figure. Written once it has used 4 MiB or 0.1 s, and again when it has grown by that and an eighth. It may
/// follow `end`, with the same `time_ms`.
enum class Stage : std::uint8_t {
    time_ms = 1,
    pid,
    name,          ///< Text: its largest program.
    cpu_ms,        ///< Counter.
    mem_peak_kib,  ///< The sum of its processes' peaks, without mapped files.
};

/// Comes just before `end`, and repeats the few records that give the writer's totals and peaks. There is
/// none with several ranks, with GPUs, or past 12 KiB. `jobs`, `usage` and `advise` read only the summaries
/// if the job has one journal, its writers ran one after another, and their `bytes` account for the whole
/// file. They then see no damage in the rest.
enum class Summary : std::uint8_t {
    bytes = 1,                  ///< The size of this writer's earlier records.
    counts_shared_pages_again,  ///< 1 if some sample had `huge_kib`, or `mem_is_rss` with several processes.
    /// Text, repeated: a type in one byte, then a payload. There are the first four and last two samples,
    /// those around the peaks, each program's starts and ends, the highest cgroup figures, and every `start`,
    /// `source`, `gpu` and `stage`.
    record,
};

/// Defines strings, frames and stacks for the records after it. Each writer numbers each of the three from 1,
/// and defines each once. String 0 is empty. What a lost record defined is unknown; the rest keep their
/// numbers.
enum class Names : std::uint8_t {
    first_string = 1,  ///< The number of the first that this record defines; likewise for frames and stacks.
    string,            ///< Text, repeated.
    first_frame,
    /// A list of rows: function, file and library, as strings' numbers; line, or 0; FrameKind; FrameOrigin.
    /// The line is where the frame runs, or where it calls the next one.
    frames,
    first_stack,
    /// A list of rows: this stack's number less that of its caller, and its innermost frame. An outermost
    /// frame's caller is 0.
    stacks,
};

/// Where the CPU time went in one window of time. A writer's windows follow one another.
enum class Stacks : std::uint8_t {
    time_ms = 1,  ///< The window's end. The last may end after `end`.
    from_ms,      ///< Its start.
    rank,         ///< As in `rank_sample`. Unlike samples, a rank's stacks are in no other record.
    /// A list of rows: a stack's number less that of the row before, its samples, and its CPU milliseconds.
    values,
};

/// How each of the next four types begins. A note is something seen at one stack. A rank's notes take at most
/// 64 KiB, and a byte more each second.
enum class Note : std::uint8_t {
    time_ms = 1,  ///< The end of what was seen.
    from_ms,      ///< Its start.
    rank,         ///< As in `stacks`.
    stack,        ///< A stack's number.
};

/// A thread has waited since `from_ms`. That lasts until a record of the same thread has `ended`, or else to
/// the writer's last sample. A second record without `ended` replaces the first.
enum class Wait : std::uint8_t {
    pid = 5,
    tid,
    /// Text: mutex, join, condition, gil, flock, fcntl, read, write, open, close, sync, stat, mkdir, unlink,
    /// connect, accept, poll, child, sleep, pause, stopped, mpi, kernel for any other wait in state D, or
    /// other.
    on,
    medium,    ///< A Medium.
    path,      ///< Text: the file.
    variable,  ///< Text: a global mutex's name.
    holder_pid,
    holder_tid,
    holder_name,  ///< Text, for a holder that is a process.
    unbroken,     ///< Flag: it is one call, which has not returned since `from_ms`.
    ended,        ///< Flag: it ended at `time_ms`.
};
/// What a call reads, writes or opens.
enum class Medium : std::uint8_t { none, file, pipe, socket, device };

/// A window in which a process's threads often waited for the GIL. Its stack has only the program's name.
enum class Gil : std::uint8_t {
    pid = 5,
    looks,      ///< How often the threads were polled.
    contended,  ///< How often one of them waited.
    waiters,    ///< Those that waited, added up over the polls.
    threads,    ///< How many different ones often did.
};

/// One of the three commonest places of a thread's calls of one kind, in a window in which they took a tenth
/// of its CPU time.
enum class Calls : std::uint8_t {
    kind = 5,  ///< A CallKind.
    call,      ///< Text.
    path,      ///< Text; for metadata, a folder's.
    bytes,     ///< The size asked for.
    error,     ///< The errno, or 0.
    samples,
    kernel_ms,  ///< Only in the first of the three: an estimate of the time of all calls of the kind.
    per_s,      ///< Likewise, their rate.
};
enum class CallKind : std::uint8_t { other, small_read, small_write, metadata };

/// A burst of page faults has one record without a stack, and then one for each of its six heaviest stacks.
enum class Growth : std::uint8_t {
    kib = 5,   ///< With a stack: what it touched that stayed resident.
    samples,   ///< With a stack.
    from_kib,  ///< Without: the process's anonymous memory before.
    to_kib,    ///< And after, less what was seen to be freed.
};

enum class File : std::uint8_t {
    time_ms = 1,
    index,        ///< This writer's number for the file.
    path,         ///< Text, only in its first record.
    read_bytes,   ///< Counter, as far as positions show.
    write_bytes,  ///< Counter: likewise.
    position,     ///< Of its slowest reader, while all read it in order.
    size,         ///< Only with `position`.
};

}  // namespace sextant::journal
