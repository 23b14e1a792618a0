#pragma once

// The journal's types of record and their keys; docs/journal.md gives each field's meaning. Numbers here are
// released: add, never change. This folder uses only the standard library, as the recorder links nothing
// else.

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

enum class Start : std::uint8_t {
    wall_ms = 1,
    recorder_version,
    launch,
    node,
    command,
    pid,
    uid,
    attached,
    outer_pid,
    interval_ms,
    rank,
    rank_count,
    cpus,
    node_cpus,
    node_mem_kib,
    cluster,
    job_id,
    restart_count,
    step,
    array_job_id,
    array_task_id,
    job_name,
    user,
    job_nodes,
    job_node_count,
    step_node_count,
    step_task_count,
    cpus_per_task,
    job_cpus_on_node,
    job_mem_on_node_kib,
    job_start_s,
    job_end_s,
    job_gpus_on_node,
    job_task_count,
    rss_enforced,
    further_outer_pids,
    joined_after_ms,
    scheduler  ///< Its name. Absent for Slurm.
};

/// Of both Type::sample and Type::rank_sample.
enum class Sample : std::uint8_t {
    time_ms = 1,
    cpu_ms,
    system_ms,
    queued_ms,
    mem_kib,
    mem_peak_kib,
    rss_kib,
    file_kib,
    swap_kib,
    virtual_kib,
    read_bytes,
    write_bytes,
    disk_read_bytes,
    disk_write_bytes,
    major_faults,
    processes,
    threads,
    watched_ms,
    mpi_ms,
    openmp_ms,
    next_ms,
    rank,
    signal,
    mem_is_rss,
    blocked_ms
};

enum class Program : std::uint8_t {
    time_ms = 1,
    name,
    first_ms,
    count,
    processes,
    cpu_ms,
    brief_cpu_ms,
    mem_kib,
    mem_peak_kib,
    read_bytes,
    write_bytes
};

enum class Thread : std::uint8_t {
    time_ms = 1,
    tid,
    pid,
    first_ms,
    program,
    rank,
    cpu_ms,
    queued_ms,
    watched_ms,
    mpi_ms,
    openmp_ms,
    cpus,
    ended
};

enum class Placement : std::uint8_t { time_ms = 1, busy_threads, cpus, crowded_threads, crowded_cpus };

enum class Node : std::uint8_t {
    time_ms = 1,
    wall_ms,
    busy_ms,
    steal_ms,
    mem_available_kib,
    cgroup_scope,
    cgroup_mem_kib,
    cgroup_cache_kib,
    cgroup_peak_kib,
    cgroup_limit_kib,
    cgroup_oom_kills,
    cgroup_cpu_ms,
    cgroup_throttled_ms,
    cgroup_quota_millicpus
};
enum class CgroupScope : std::uint8_t { job = 1, step };

enum class Gpu : std::uint8_t { index = 1, uuid, name, vendor, mem_total_kib, assigned, mig };

enum class GpuSample : std::uint8_t {
    time_ms = 1,
    index,
    busy_permille,
    mem_kib,
    mem_peak_kib,
    power_mw,
    energy_mj,
    own_processes,
    own_mem_kib,
    other_processes,
    shared,
    own_busy_permille,
    own_mem_peak_kib
};

enum class Source : std::uint8_t { time_ms = 1, name, state, reason };
enum class SourceState : std::uint8_t { working = 1, absent, refused, failed };

enum class End : std::uint8_t {
    time_ms = 1,
    exit_code,
    signal,
    largest_process_kib,
    left_running,
    lost_records,
    looks,
    recorder_cpu_us,
    recorder_mem_kib,
    runs_on
};

enum class Stage : std::uint8_t { time_ms = 1, pid, name, cpu_ms, mem_peak_kib };

enum class Summary : std::uint8_t { bytes = 1, counts_shared_pages_again, record };

enum class Names : std::uint8_t { first_string = 1, string, first_frame, frames, first_stack, stacks };

enum class Stacks : std::uint8_t { time_ms = 1, from_ms, rank, values };

/// How each of the next four types begins. A note is something seen at one stack.
enum class Note : std::uint8_t { time_ms = 1, from_ms, rank, stack };

enum class Wait : std::uint8_t {
    pid = 5,
    tid,
    on,
    medium,
    path,
    variable,
    holder_pid,
    holder_tid,
    holder_name,
    unbroken,
    ended
};
/// What a call reads, writes or opens.
enum class Medium : std::uint8_t { none, file, pipe, socket, device };

enum class Gil : std::uint8_t { pid = 5, looks, contended, waiters, threads };

enum class Calls : std::uint8_t { kind = 5, call, path, bytes, error, samples, kernel_ms, per_s };
enum class CallKind : std::uint8_t { other, small_read, small_write, metadata };

enum class Growth : std::uint8_t { kib = 5, samples, from_kib, to_kib };

enum class File : std::uint8_t { time_ms = 1, index, path, read_bytes, write_bytes, position, size };

}  // namespace sextant::journal
