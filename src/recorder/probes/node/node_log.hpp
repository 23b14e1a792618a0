#pragma once

#include "recorder/probes/probe.hpp"

namespace sextant::recorder {

/// Writes the figures of the node and of the job's cgroup, unless another of the journal's writers does.
class NodeLog final : public Probe {
public:
    explicit NodeLog(const Scene& scene)
        : journal_(scene.journal),
          job_id_(scene.identity.job_id),
          cgroup_file_(scene.launch.was_running ? proc_path(scene.launch.command, "cgroup")
                                                : "/proc/self/cgroup") {}
    void sample(const Moment& moment) override;

private:
    void find_cgroups();
    void describe_cgroup(journal::Fields<journal::Node>& fields) const;

    JournalWriter& journal_;
    MaybeCount job_id_;
    std::string cgroup_file_;
    Descriptor turn_;
    ProcFile stat_{"/proc/stat"}, meminfo_{"/proc/meminfo"};
    /// The job's own folders, each with a slash at the end, or empty.
    std::string unified_, memory_v1_, cpu_v1_, cpuacct_v1_;
};

}  // namespace sextant::recorder
