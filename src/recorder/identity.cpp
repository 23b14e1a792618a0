#include "recorder/identity.hpp"

#include <pwd.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cctype>
#include <ctime>

#include "journal/places.hpp"
#include "recorder/cpu_set.hpp"
#include "recorder/lineage.hpp"

namespace sextant::recorder {
namespace {

using journal::Start;

// Under Slurm, mpirun's daemons are the tasks, so these come before SLURM_PROCID.
constexpr std::array mpi_rank_variables{"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "MV2_COMM_WORLD_RANK"};

constexpr std::array launcher_variable_prefixes{"OMPI_", "PMI", "MPI_", "MV2_", "MPIRUN_", "CUDA_", "ROCR_"};

MaybeCount first_number(std::initializer_list<const char*> names) {
    for (const char* name : names) {
        if (const MaybeCount value = number_variable(name)) return value;
    }
    return std::nullopt;
}

std::string node_name() {
    if (const std::string_view name = variable("SLURMD_NODENAME"); !name.empty()) return std::string(name);
    utsname host{};
    ::uname(&host);
    const std::string_view name = host.nodename;
    return std::string(name.substr(0, name.find('.')));
}

std::string launch_name(const Identity& identity, pid_t recorder) {
    std::string key;
    for (const char* name :
         {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports", "PMI_JOBID", "MPIRUN_ID"})
        key += variable(name);
    if (identity.is_mpi_rank && !key.empty()) return digest(key);
    if (identity.job && identity.job->is_launched_step())
        return digest(std::to_string(identity.job->id) + '.' + identity.job->step);
    // MPICH's launcher names nothing, but is the parent of a node's ranks.
    const std::optional<Stat> own = read_stat(recorder);
    const pid_t origin = identity.is_mpi_rank && own ? own->parent : recorder;
    const std::optional<Stat> stat = read_stat(origin);
    const Count start_ns = identity.is_mpi_rank && stat ? stat->start_ns : clock_ns(CLOCK_REALTIME);
    return digest(read_text("/proc/sys/kernel/random/boot_id") + std::to_string(origin) + ' ' +
                  std::to_string(start_ns));
}

std::string safe_in_path(std::string_view text) {
    std::string safe(text.substr(0, 64));
    std::ranges::replace_if(
        safe, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '_' && c != '.'; }, '_');
    if (safe.starts_with('.')) safe.front() = '_';
    return safe;
}

std::string recordings_root() {
    if (std::string root = journal::default_root(); !root.empty()) return root;
    // srun --export=NONE leaves no HOME.
    const passwd* user = ::getpwuid(::getuid());
    if (user == nullptr || ::setenv("HOME", user->pw_dir, 1) != 0) return {};
    return journal::default_root();
}

void choose_file(Identity& identity, const Options& options) {
    std::string cluster(journal::local_folder);
    std::string folder = identity.launch;
    std::string run = identity.launch;
    if (const std::optional<JobFacts>& job = identity.job) {
        cluster = safe_in_path(job->cluster.empty() ? job->scheduler->name : job->cluster);
        folder = std::to_string(job->id);
        run = folder + '.' + std::to_string(job->restarts) + '.' + job->step;
        if (job->array_id && job->array_task)
            folder += '.' + std::to_string(*job->array_id) + '_' + std::to_string(*job->array_task);
    }
    identity.file_name =
        (cluster + '.' + run + '.' + safe_in_path(identity.node)).append(journal::file_suffix);
    identity.folder = options.folder;
    if (!identity.folder.empty()) return;
    if (const std::string root = options.is_for_site() ? options.store_folder : recordings_root();
        !root.empty())
        identity.folder = root + '/' + cluster + '/' + folder;
}

std::string site_claim(pid_t pid) {
    return "site process " + std::to_string(pid);
}

// The recorders whose trees hold this one, nearest first.
std::vector<pid_t> outer_recorders(pid_t pid) {
    std::vector<pid_t> outer;
    // A recorder may also have children from before it was one, which it does not record.
    bool is_in_its_tree = false;
    for (const Ancestor& one : lineage_of(pid)) {
        if (is_in_its_tree && one.name == recorder_name) outer.push_back(one.pid);
        if (is_claimed(site_claim(one.pid))) outer.push_back(one.pid);
        is_in_its_tree = one.name == parent_name || one.name == adopter_name;
    }
    return outer;
}

void describe_job(journal::Fields<Start>& fields, const JobFacts& job) {
    fields.text(Start::cluster, job.cluster)
        .number(Start::job_id, job.id)
        .number(Start::restart_count, job.restarts)
        .text(Start::step, job.step)
        .number(Start::array_job_id, job.array_id)
        .number(Start::array_task_id, job.array_task)
        .text(Start::job_name, job.name)
        .text(Start::user, job.user)
        .text(Start::job_nodes, job.node_list)
        .number(Start::job_node_count, job.node_count)
        .number(Start::step_node_count, job.step_node_count)
        .number(Start::step_task_count, job.step_task_count)
        .number(Start::cpus_per_task, job.cpus_per_task)
        .number(Start::job_cpus_on_node, job.cpus_on_node)
        .number(Start::job_mem_on_node_kib, job.mem_on_node_kib)
        .number(Start::job_start_s, job.start_s)
        .number(Start::job_end_s, job.end_s)
        .number(Start::rss_enforced, job.rss_enforced)
        .number(Start::job_gpus_on_node, job.gpus_on_node)
        .number(Start::job_task_count, job.task_count)
        .text(Start::scheduler, job.scheduler == all_in_job().front() ? "" : job.scheduler->name);
}

}  // namespace

void take_job_variables_of(pid_t pid) {
    const auto for_each_of_job = [](pid_t process, const auto& use) {
        const std::string environment = read_text(proc_path(process, "environ"));
        for (std::string_view rest = environment, entry; !(entry = take_word(rest, '\0')).empty();) {
            const std::size_t equals = entry.find('=');
            const auto begins = [&](const char* prefix) { return entry.starts_with(prefix); };
            const auto is_schedulers = [&](const InJob* scheduler) {
                return std::ranges::any_of(scheduler->variable_prefixes, begins);
            };
            if (equals != std::string_view::npos &&
                (std::ranges::any_of(launcher_variable_prefixes, begins) ||
                 std::ranges::any_of(all_in_job(), is_schedulers)))
                use(std::string(entry.substr(0, equals)), std::string(entry.substr(equals + 1)));
        }
    };
    for_each_of_job(::getpid(),
                    [](const std::string& name, const std::string&) { ::unsetenv(name.c_str()); });
    for_each_of_job(pid, [](const std::string& name, const std::string& value) {
        ::setenv(name.c_str(), value.c_str(), 1);
    });
}

Descriptor claim_recording_of(pid_t pid) {
    return claim_name("process " + std::to_string(pid));
}

Descriptor claim_for_site(pid_t pid) {
    return claim_name(site_claim(pid));
}

bool has_own_recorder(pid_t pid, std::string_view name) {
    return name == recorder_name || name == parent_name || is_claimed("process " + std::to_string(pid));
}

bool is_being_recorded(pid_t pid) {
    return std::ranges::any_of(lineage_of(pid),
                               [](const Ancestor& one) { return has_own_recorder(one.pid, one.name); });
}

Identity find_identity(const Options& options, pid_t recorder) {
    Identity identity{.job = find_job(), .node = node_name(), .is_for_site = options.is_for_site()};
    for (const char* name : mpi_rank_variables) {
        if (!identity.rank) identity.rank = number_variable(name);
    }
    identity.is_mpi_rank = identity.rank.has_value();
    if (!identity.rank && identity.job) identity.rank = identity.job->rank;
    if (identity.rank) {
        identity.rank_count =
            first_number({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"});
        const MaybeCount local = first_number(
            {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"});
        identity.is_first_on_node = local.value_or(0) == 0;
    }
    identity.launch = launch_name(identity, recorder);
    choose_file(identity, options);
    return identity;
}

journal::Fields<Start> describe_start(const Identity& identity, pid_t recorder) {
    const std::vector<pid_t> outer = identity.is_for_site ? std::vector<pid_t>() : outer_recorders(recorder);
    std::string further;
    for (std::size_t index = 1; index < outer.size(); ++index)
        further += (further.empty() ? "" : ",") + std::to_string(outer[index]);
    journal::Fields<Start> fields;
    fields.text(Start::recorder_version, SEXTANT_VERSION)
        .text(Start::launch, identity.launch)
        .text(Start::node, identity.node)
        .number(Start::pid, recorder)
        .number(Start::uid, ::getuid())
        .number(Start::outer_pid, outer.empty() ? std::nullopt : MaybeCount(outer.front()))
        .text(Start::further_outer_pids, further)
        .number(Start::rank, identity.rank)
        .number(Start::rank_count, identity.rank_count)
        .text(Start::cpus, CpuSet::affinity_of(recorder).list())
        .number(Start::node_cpus, ::sysconf(_SC_NPROCESSORS_ONLN))
        .number(Start::node_mem_kib, labelled_number(read_text("/proc/meminfo"), "MemTotal:"));
    if (identity.job) describe_job(fields, *identity.job);
    return fields;
}

bool is_slurms_task(pid_t recorder) {
    return number_variable("SLURM_TASK_PID") == static_cast<Count>(recorder);
}

Count ranks_on_node() {
    const Count tasks = number_variable("SLURM_STEP_NUM_TASKS").value_or(1);
    const Count nodes = std::max<Count>(number_variable("SLURM_STEP_NUM_NODES").value_or(1), 1);
    const MaybeCount local =
        first_number({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE"});
    return std::max<Count>(local.value_or((tasks + nodes - 1) / nodes), 1);
}

MaybeCount mpi_rank_of(pid_t pid) {
    const std::string environment = read_text(proc_path(pid, "environ"));
    for (const char* name : mpi_rank_variables) {
        if (const MaybeCount rank = leading_number(variable_in(environment, name))) return rank;
    }
    return std::nullopt;
}

}  // namespace sextant::recorder
