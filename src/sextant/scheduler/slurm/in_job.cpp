#include "recorder/in_job.hpp"

#include <algorithm>
#include <cctype>

namespace sextant::slurm {
namespace {

using recorder::Count, recorder::JobFacts, recorder::MaybeCount;
using recorder::for_each_line, recorder::kib_per_mib, recorder::leading_number, recorder::number_variable,
    recorder::take_word, recorder::variable;

bool is_under_open_mpi() {
    return !variable("OMPI_COMM_WORLD_RANK").empty();
}

// Slurm numbers its special steps from the top of 32 bits, which from 26.05 it prints as negative numbers.
MaybeCount step_id() {
    const std::string_view text = variable("SLURM_STEP_ID");
    if (!text.starts_with('-')) return leading_number(text);
    return (Count{1} << 32U) - leading_number(text.substr(1)).value_or(0);
}

MaybeCount numbered_step() {
    const MaybeCount step = step_id();
    return step && *step < 0xfffffff0 ? step : std::nullopt;
}

std::string step_name() {
    // Open MPI's mpirun starts its own node's ranks itself and the rest through srun; they belong together.
    if (is_under_open_mpi()) return "batch";
    if (const MaybeCount step = numbered_step()) return std::to_string(*step);
    const MaybeCount special = step_id();
    if (special == 0xfffffffcU) return "extern";
    return special == 0xfffffffaU || variable("SLURMD_NODENAME").empty() ? "interactive" : "batch";
}

// SLURM_JOB_CPUS_PER_NODE is such as "8(x2),4". In a step, SLURM_CPUS_ON_NODE counts only the step's.
MaybeCount job_cpus_on_node() {
    std::string_view groups = variable("SLURM_JOB_CPUS_PER_NODE");
    const bool is_uniform = groups.find(',') == std::string_view::npos;
    if (is_uniform && !groups.empty()) return leading_number(groups);
    if (!numbered_step()) return number_variable("SLURM_CPUS_ON_NODE");
    MaybeCount index = number_variable("SLURM_NODEID");
    if (!index || variable("SLURM_STEP_NODELIST") != variable("SLURM_JOB_NODELIST")) return std::nullopt;
    while (!groups.empty()) {
        const std::string_view group = take_word(groups, ',');
        const std::size_t times = group.find('x');
        const Count nodes =
            times == std::string_view::npos ? 1 : leading_number(group.substr(times + 1)).value_or(1);
        if (*index < nodes) return leading_number(group);
        *index -= nodes;
    }
    return std::nullopt;
}

MaybeCount job_mem_on_node_kib() {
    // 0 asks for all of the node's.
    if (const Count mib = number_variable("SLURM_MEM_PER_NODE").value_or(0); mib > 0)
        return mib * kib_per_mib;
    const Count mib = number_variable("SLURM_MEM_PER_CPU").value_or(0) * job_cpus_on_node().value_or(0);
    return mib > 0 ? MaybeCount(mib * kib_per_mib) : std::nullopt;
}

struct Conf {
    MaybeCount rss_enforced;
    bool tracks_by_group = true;
};

Conf read_conf() {
    const std::string_view named = variable("SLURM_CONF");
    bool kills = false, uses_pss = false, has_include = false;
    std::optional<bool> by_group;
    const auto visit = [&](std::string_view text) {
        std::string line(text.substr(0, text.find('#')));
        std::ranges::transform(line, line.begin(), [](unsigned char c) { return std::tolower(c); });
        std::erase_if(line, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '"'; });
        std::string_view words = line;
        const std::string_view key = take_word(words, '=');
        words.remove_prefix(std::min<std::size_t>(words.size(), 1));
        // Whole words, as Slurm compares them: NoOverMemoryKill kills nothing.
        for (std::string_view word; !(word = take_word(words, ',')).empty();) {
            kills |= key == "jobacctgatherparams" ? word == "overmemorykill"
                                                  : key == "memlimitenforce" && word == "yes";
            uses_pss |= key == "jobacctgatherparams" && word == "usepss";
            if (key == "proctracktype") by_group = word.ends_with("pgid");
        }
        has_include |= line.starts_with("include");
    };
    const bool is_read = named.empty() ? for_each_line("/etc/slurm/slurm.conf", visit) ||
                                             for_each_line("/run/slurm/conf/slurm.conf", visit)
                                       : for_each_line(std::string(named), visit);
    const bool is_whole = is_read && !has_include;
    Conf conf{.tracks_by_group = by_group.value_or(!is_whole)};
    if (kills || uses_pss || is_whole) conf.rss_enforced = kills && !uses_pss ? 1 : 0;
    return conf;
}

bool names_job(std::string_view folder, std::string_view rest, const JobFacts& job) {
    // The parts of a heterogeneous job have the ids after their leader's, and tasks are told only that one.
    constexpr Count most_parts = 128;
    if (folder.starts_with("job_")) {
        const MaybeCount id = leading_number(folder.substr(4));
        return id && *id >= job.id && *id - job.id < most_parts;
    }
    // From Slurm 26.05 it is named by the job's SLUID.
    const std::string_view sluid = variable("SLURM_JOB_SLUID");
    return sluid.empty() ? folder.size() == 14 && folder.starts_with('s') && rest.starts_with("/step_")
                         : folder == sluid;
}

std::optional<JobFacts> find_job() {
    const MaybeCount id = number_variable("SLURM_JOB_ID");
    if (!id) return std::nullopt;
    const bool in_step = numbered_step() && !is_under_open_mpi();
    const Conf conf = read_conf();
    return JobFacts{
        .id = *id,
        .array_id = number_variable("SLURM_ARRAY_JOB_ID"),
        .array_task = number_variable("SLURM_ARRAY_TASK_ID"),
        .restarts = number_variable("SLURM_RESTART_COUNT").value_or(0),
        .step = step_name(),
        // A batch script has a SLURM_PROCID too, but is no rank.
        .rank = numbered_step() ? number_variable("SLURM_PROCID") : std::nullopt,
        .cluster = std::string(variable("SLURM_CLUSTER_NAME")),
        .name = std::string(variable("SLURM_JOB_NAME")),
        .user = std::string(variable("SLURM_JOB_USER")),
        .node_list = std::string(variable("SLURM_JOB_NODELIST")),
        .node_count = number_variable("SLURM_JOB_NUM_NODES"),
        .task_count = numbered_step() ? std::nullopt : number_variable("SLURM_NTASKS"),
        .step_node_count = number_variable(in_step ? "SLURM_STEP_NUM_NODES" : "OMPI_MCA_orte_num_nodes"),
        .step_task_count = in_step ? number_variable("SLURM_STEP_NUM_TASKS") : std::nullopt,
        .cpus_per_task = number_variable("SLURM_CPUS_PER_TASK"),
        .cpus_on_node = job_cpus_on_node(),
        .mem_on_node_kib = job_mem_on_node_kib(),
        .gpus_on_node = number_variable("SLURM_GPUS_ON_NODE"),
        .start_s = number_variable("SLURM_JOB_START_TIME"),
        .end_s = number_variable("SLURM_JOB_END_TIME"),
        .rss_enforced = conf.rss_enforced,
        .tracks_by_group = conf.tracks_by_group};
}

}  // namespace

extern const recorder::InJob in_job{"slurm", "SLURM_JOB_ID", {"SLURM"}, find_job, names_job};

}  // namespace sextant::slurm
