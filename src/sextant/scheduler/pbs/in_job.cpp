#include "recorder/in_job.hpp"

#include <algorithm>
#include <set>

namespace sextant::pbs {
namespace {

using recorder::Count, recorder::JobFacts, recorder::MaybeCount;
using recorder::leading_number, recorder::number_variable, recorder::take_word, recorder::variable;

std::optional<JobFacts> find_job() {
    // "123.server.domain", or "123[4].server.domain"
    std::string_view server = variable("PBS_JOBID");
    const std::string_view id = take_word(server, '.');
    const MaybeCount number = leading_number(id);
    if (!number) return std::nullopt;
    JobFacts job{.cluster = std::string(take_word(server, '.')),
                 .name = std::string(variable("PBS_JOBNAME"))};
    const std::size_t bracket = id.find('[');
    job.set_id(*number,
               bracket == std::string_view::npos ? std::nullopt : leading_number(id.substr(bracket + 1)));

    // It has a line for each rank, and lies only on the first node.
    const std::string node_file(variable("PBS_NODEFILE"));
    std::set<std::string, std::less<>> hosts;
    Count ranks_here = 0;
    recorder::for_each_line(node_file, [&](std::string_view host) {
        hosts.emplace(host);
        ranks_here += recorder::is_this_host(host) ? 1 : 0;
    });
    if (!hosts.empty()) job.node_count = hosts.size();
    // Torque has a line for each CPU. PBS Pro's NCPUS is the threads of a rank, by default its chunk's CPUs.
    if (const Count cpus = std::max(ranks_here, number_variable("NCPUS").value_or(0)); cpus > 0)
        job.cpus_on_node = cpus;
    job.set_period(node_file, number_variable("PBS_WALLTIME"));  // Only Torque tells the limit.
    return job;
}

/// pbs_jobs.service/jobid/123.server, or torque/123.server.
bool names_cgroup(std::string_view folder, std::string_view /*rest*/, const JobFacts& /*job*/) {
    return folder == variable("PBS_JOBID");
}

}  // namespace

extern const recorder::InJob in_job{"pbs",    "PBS_JOBID",  {"PBS_", "NCPUS="},
                                    find_job, names_cgroup, /*sums_address_space=*/true};

}  // namespace sextant::pbs
