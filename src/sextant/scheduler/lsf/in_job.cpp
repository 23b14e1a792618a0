#include "recorder/in_job.hpp"

#include "sextant/scheduler/lsf/job_name.hpp"

namespace sextant::lsf {
namespace {

using recorder::JobFacts, recorder::MaybeCount;
using recorder::leading_number, recorder::number_variable, recorder::take_word, recorder::variable;

std::optional<JobFacts> find_job() {
    const MaybeCount number = number_variable("LSB_JOBID");
    if (!number) return std::nullopt;
    JobFacts job{.name = std::string(own_name(variable("LSB_JOBNAME")))};
    const MaybeCount task = number_variable("LSB_JOBINDEX");
    job.set_id(*number, task > 0 ? task : std::nullopt);
    // "host1 16 host2 16"
    for (std::string_view rest = variable("LSB_MCPU_HOSTS"), host; !(host = take_word(rest)).empty();) {
        const MaybeCount slots = leading_number(take_word(rest));
        job.node_count = job.node_count.value_or(0) + 1;
        if (recorder::is_this_host(host) ||
            (job.node_count == 1 && rest.find_first_not_of(' ') == std::string_view::npos))
            job.cpus_on_node = slots;
    }
    return job;
}

/// lsf/CLUSTER/job.123.4567.1700000000
bool names_cgroup(std::string_view folder, std::string_view /*rest*/, const JobFacts& job) {
    return folder.starts_with("job.") && leading_number(folder.substr(4)) == job.array_id.value_or(job.id);
}

}  // namespace

extern const recorder::InJob in_job{"lsf", "LSB_JOBID", {"LSB_"}, find_job, names_cgroup};

}  // namespace sextant::lsf
