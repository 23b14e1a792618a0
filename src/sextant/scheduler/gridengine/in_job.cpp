#include "recorder/in_job.hpp"

namespace sextant::gridengine {
namespace {

using recorder::JobFacts, recorder::MaybeCount;
using recorder::leading_number, recorder::number_variable, recorder::take_word, recorder::variable;

std::optional<JobFacts> find_job() {
    const MaybeCount number = number_variable("JOB_ID");
    if (!number || variable("SGE_ROOT").empty()) return std::nullopt;
    JobFacts job{.restarts = number_variable("RESTARTED").value_or(0),
                 .name = std::string(variable("JOB_NAME")),
                 .node_count = number_variable("NHOSTS")};
    job.set_id(*number, number_variable("SGE_TASK_ID"));  // "undefined" outside an array.
    if (job.node_count.value_or(1) == 1) {
        job.cpus_on_node = number_variable("NSLOTS");
    } else {
        // "node01 2 all.q@node01 UNDEFINED"
        recorder::for_each_line(std::string(variable("PE_HOSTFILE")), [&](std::string_view line) {
            if (recorder::is_this_host(take_word(line)))
                job.cpus_on_node = job.cpus_on_node.value_or(0) + leading_number(line).value_or(0);
        });
    }
    // Only qstat tells the time limit. The tasks on other hosts have folders of their own, made later.
    if (job.node_count.value_or(1) == 1)
        job.set_period(std::string(variable("SGE_JOB_SPOOL_DIR")) + "/config", std::nullopt);
    return job;
}

/// Open Cluster Scheduler's ocs6444.123.scope. The others put a job in no cgroup of its own.
bool names_cgroup(std::string_view folder, std::string_view /*rest*/, const JobFacts& job) {
    return take_word(folder, '.').starts_with("ocs") && folder.ends_with(".scope") &&
           leading_number(take_word(folder, '.')) == job.array_id.value_or(job.id);
}

}  // namespace

extern const recorder::InJob in_job{
    "gridengine", "JOB_ID",     {"SGE_", "JOB_", "PE_HOSTFILE=", "NSLOTS=", "NHOSTS=", "RESTARTED="},
    find_job,     names_cgroup, /*sums_address_space=*/true};

}  // namespace sextant::gridengine
