#pragma once

#include "recorder/journal_writer.hpp"

namespace sextant::recorder {

/// Writes the figures of the node and of the job's cgroup, unless another of the journal's writers does.
class NodeLog {
public:
    NodeLog(JournalWriter& journal, MaybeCount job_id) : journal_(journal), job_id_(job_id) {}
    void log(Count now_ms);

private:
    void find_cgroups();
    void describe_cgroup(journal::Fields<journal::Node>& fields) const;

    JournalWriter& journal_;
    MaybeCount job_id_;
    Descriptor turn_;
    ProcFile stat_{"/proc/stat"}, meminfo_{"/proc/meminfo"};
    /// The job's own folders, each with a slash at the end, or empty.
    std::string unified_, memory_v1_, cpu_v1_, cpuacct_v1_;
};

}  // namespace sextant::recorder
