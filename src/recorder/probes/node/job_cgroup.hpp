#pragma once

#include "recorder/in_job.hpp"

namespace sextant::recorder {

/// The folders of a process's job, each with a slash at the end, or empty.
/// Only the scheduler's cgroup of the job counts, or a container's root that holds nothing else, as under
/// Pyxis.
struct JobCgroup {
    std::string unified, memory_v1, cpu_v1, cpuacct_v1;
    std::string step;      ///< Below the first or second: the process's step.
    bool is_part = false;  ///< A container shows only its own part of the job's.

    /// `list` is the path of a process's list of cgroups.
    static JobCgroup find(const std::string& list, const JobFacts& job);

    [[nodiscard]] bool empty() const { return unified.empty() && memory_v1.empty() && cpuacct_v1.empty(); }
    /// How many of the step's processes the kernel has killed for memory.
    [[nodiscard]] MaybeCount kills() const;
};

}  // namespace sextant::recorder
