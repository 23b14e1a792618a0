#pragma once

// What a scheduler tells a job about itself. Each folder of sextant/scheduler/ has an in_job.cpp.

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "recorder/system.hpp"

namespace sextant::recorder {

struct InJob;

struct JobFacts {
    const InJob* scheduler = nullptr;
    Count id = 0;  ///< Of the task, in an array.
    MaybeCount array_id, array_task;
    Count restarts = 0;
    std::string step = "batch";
    MaybeCount rank;  ///< In a step that the scheduler launched.
    std::string cluster, name, user, node_list;
    MaybeCount node_count, task_count;
    MaybeCount step_node_count, step_task_count, cpus_per_task;
    MaybeCount cpus_on_node, mem_on_node_kib, gpus_on_node;
    MaybeCount start_s, end_s;     ///< Unix times. It is stopped at the second.
    MaybeCount rss_enforced;       ///< 1 if it is killed by the sum of resident sets.
    bool tracks_by_group = false;  ///< Only the process group that it gave a task may be measured.

    [[nodiscard]] bool is_launched_step() const { return leading_number(step).has_value(); }
    /// For a scheduler whose tasks all have their array's number.
    void set_id(Count number, MaybeCount task);
    /// From a file that the scheduler writes as the job starts, and the seconds that the job may run.
    void set_period(const std::string& file, MaybeCount limit_s);
};

struct InJob {
    std::string_view name;
    const char* id_variable;  ///< All processes of a job have the same value in it.
    std::initializer_list<const char*> variable_prefixes;
    std::optional<JobFacts> (*find)();
    /// Whether a folder of cgroups, followed by `rest`, is the job's.
    bool (*names_cgroup)(std::string_view folder, std::string_view rest, const JobFacts& job);
    /// It gives each process the job's limit on address space, and also kills by their sum.
    bool sums_address_space = false;
};

std::span<const InJob* const> all_in_job();
/// The job that this process is in, by its environment.
std::optional<JobFacts> find_job();

/// Whether a host's name, with or without its domain, is this machine's.
bool is_this_host(std::string_view name);

}  // namespace sextant::recorder
