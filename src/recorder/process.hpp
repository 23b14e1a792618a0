#pragma once

// What is known of one process and its threads.

#include <algorithm>
#include <map>
#include <memory>

#include "recorder/cpu_set.hpp"
#include "recorder/perf.hpp"

namespace sextant::recorder {

/// The counters that the kernel hands on to a process's parent when it is reaped.
struct Usage {
    Count cpu_ns = 0, system_ns = 0, major_faults = 0;
    Count read_bytes = 0, write_bytes = 0, disk_read_bytes = 0, disk_write_bytes = 0;

    template <typename Operation>
    void combine(const Usage& other, Operation operation) {
        for (const auto counter :
             {&Usage::cpu_ns, &Usage::system_ns, &Usage::major_faults, &Usage::read_bytes,
              &Usage::write_bytes, &Usage::disk_read_bytes, &Usage::disk_write_bytes})
            this->*counter = operation(this->*counter, other.*counter);
    }
    void add(const Usage& other) { combine(other, std::plus<>()); }
    void subtract(const Usage& other) { combine(other, excess); }
    void raise_to(const Usage& other) {
        combine(other, [](Count ours, Count theirs) { return std::max(ours, theirs); });
    }
};

struct Pages {
    Count anonymous_kib = 0, file_kib = 0, shared_kib = 0;

    [[nodiscard]] Count total_kib() const { return anonymous_kib + file_kib + shared_kib; }
};

struct ProcessMemory {
    Pages resident;
    Pages of_others;     ///< The part of `resident` that counts in other processes.
    Count lent_kib = 0;  ///< Its share of anonymous pages that will stay with its relatives when it ends.
    Count high_kib = 0;  ///< The kernel's high-water mark of `resident`.
    Count huge_kib = 0;  ///< Explicit huge pages, which the kernel leaves out of all the above.
    Count swap_kib = 0;
    Count previous_kib = 0;  ///< Its share at the poll before.
    Count spike_kib = 0;     ///< A share that it reached between the last two polls.
    Count faults = 0;
    bool has_relatives = false;  ///< It is a fork or has one; no others share anonymous pages.
    bool is_known = false;
    bool is_refused = false;

    [[nodiscard]] Pages share() const {
        return {excess(resident.anonymous_kib, of_others.anonymous_kib) + huge_kib,
                excess(resident.file_kib, of_others.file_kib),
                excess(resident.shared_kib, of_others.shared_kib)};
    }
};

struct Thread {
    ProcFile times;
    ProcFile children;
    Count first_ms = 0, seen_ms = 0;
    Count cpu_ns = 0, queued_ns = 0;
    Count slices = 0;  ///< How often it was given a CPU.
    Count earlier_cpu_ns = 0, earlier_queued_ns = 0,
          earlier_slices = 0;  ///< Before we joined; left out above.
    Waits waits;
    std::unique_ptr<WaitSampler> sampler;
    bool is_sampling_refused = false;
    bool has_ended = false;

    // Kept by BlockedClock.
    std::optional<ProcFile> state;
    Count state_demand_ns = 0;
    bool is_blocked = false;

    // Kept by ThreadLog.
    CpuSet affinity;
    Count placed_ns = 0;
    Count logged_ns = 0;
};

struct Program;

struct Process {
    pid_t pid = 0;
    pid_t live_thread = 0;  ///< The main thread, unless that has exited.
    ProcFile stat_file, io_file, status_file;
    Stat stat;
    std::string name;
    bool awaits_name = false;  ///< It was caught in the middle of an exec.
    MaybeCount rank;
    bool is_in_other_recording = false;
    bool was_running = false;  ///< Before we joined.
    bool has_run = false;      ///< Between the last two polls.
    bool has_had_children = false;
    Count named_ms = 0, seen_ms = 0;
    Count orphaned_ms = UINT64_MAX;

    Count own_cpu_ns = 0;
    double cpu_rate = 0;        ///< CPUs busy between the last two polls.
    Usage usage;                ///< With that of the children it has reaped.
    MaybeCount just_reaped_ns;  ///< The CPU time of any that it reaped between the last two polls.
    Count own_read_bytes = 0, own_write_bytes = 0;
    ProcessMemory memory;
    std::map<pid_t, Thread> threads;

    Libraries libraries;
    Count libraries_cpu_ns = 0, libraries_virtual_kib = 0;  ///< When they were read.

    // Kept by FileLog.
    Count files_read_bytes = 0, files_write_bytes = 0, files_ms = 0;

    // Kept by StackProbe: its anonymous memory when growth was last looked for.
    Count traced_kib = 0;

    // Kept by Programs.
    Program* program = nullptr;
    std::string credited_name;
    Usage credited;
    std::int64_t credited_children_ns = 0;

    [[nodiscard]] Count children_cpu_ns() const { return stat.child_user_ns + stat.child_system_ns; }
    [[nodiscard]] bool is_alive() const { return stat.virtual_kib > 0 || stat.threads > 1; }
};

}  // namespace sextant::recorder
