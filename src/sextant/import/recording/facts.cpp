#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <set>
#include <tuple>

#include "sextant/base/io/users.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/import/recording/gpus.hpp"
#include "sextant/import/recording/run.hpp"

namespace sextant::recording {

using journal::Start;

bool is_gone_from_this_host(const Writer& writer) {
    std::array<char, 256> host{};
    const double pid = writer.start.or_zero(Start::pid);
    return !writer.start.has(Start::job_id) && ::gethostname(host.data(), host.size() - 1) == 0 &&
           split(host.data(), ".").front() == split(writer.node, ".").front() && pid > 0 && pid < INT_MAX &&
           ::kill(static_cast<pid_t>(pid), 0) != 0 && errno == ESRCH;
}

namespace {

using profile::RecordingState;

RecordingState state_of_recorder(const Writer& writer, const Writers& all) {
    // Allows for a network file system's delay, and for clocks that differ.
    constexpr double late_s = 120;
    if (writer.end.has(journal::End::runs_on)) {
        const auto came_back = [&](const Writer* other) {
            return other->start.has(Start::joined_after_ms) && other->instant(0) > writer.period().to;
        };
        if (std::ranges::none_of(all, came_back)) return RecordingState::left;
    }
    if (writer.has_end) return RecordingState::ended;
    const double due_ms = Numbers<journal::Sample>(writer.samples.last()).or_zero(journal::Sample::next_ms);
    const bool overdue = static_cast<double>(now()) > writer.instant(writer.last_ms + due_ms) + late_s;
    return overdue || is_gone_from_this_host(writer) ? RecordingState::killed : RecordingState::open;
}

/// Gives a step, a node or the whole recording the period and state of its recorders.
template <typename Part>
void cover(Part& part, const Writers& writers) {
    const auto weight = [](RecordingState state) {
        constexpr std::array order{RecordingState::ended, RecordingState::left, RecordingState::killed,
                                   RecordingState::open};
        return std::ranges::find(order, state) - order.begin();
    };
    part.period = writers.front()->period();
    for (const Writer* writer : writers) {
        part.period.to = std::max(part.period.to, writer->period().to);
        part.state = std::ranges::max(part.state, state_of_recorder(*writer, writers), {}, weight);
    }
}

template <typename Key>
auto grouped_by(const Writers& writers, Key Writer::* key) {
    std::map<Key, Writers> groups;
    for (const Writer* writer : writers) groups[writer->*key].push_back(writer);
    return groups;
}

void add_if_known(std::optional<double>& total, std::optional<double> part) {
    if (part) total = total.value_or(0) + *part;
}

profile::RecordedJob job_in(const Writers& writers) {
    const Writer& first = *writers.front();
    const auto id = first.start.whole(Start::job_id);
    profile::RecordedJob job{.id = id ? std::to_string(*id) : "",
                             .name = std::string(first.text(Start::job_name)),
                             .user = std::string(first.text(Start::user)),
                             .cluster = std::string(first.text(Start::cluster)),
                             .node_list = std::string(first.text(Start::job_nodes)),
                             .array_id = first.start.whole(Start::array_job_id),
                             .array_task = first.start.whole(Start::array_task_id),
                             .node_count = first.start.whole(Start::job_node_count),
                             .start = first.start.whole(Start::job_start_s),
                             .deadline = writers.back()->start.whole(Start::job_end_s),
                             .scheduler = std::string(first.text(Start::scheduler))};
    if (const auto uid = first.start.whole(Start::uid); uid && job.user.empty()) {
        static const std::string own_name = current_user_name();
        job.user = *uid == ::geteuid() ? own_name : std::to_string(*uid);
    }
    if (job.name.empty()) job.name = first.text(Start::command);
    std::map<std::string_view, std::int64_t> allocated;
    std::map<std::string_view, std::set<std::string_view>> seen;
    for (const Writer* writer : writers) {
        // Slurm sets no count for a job that asked for none, which has one task on each node.
        if (writer->start.has(Start::job_id) && !writer->step.is_launched())
            job.task_count = writer->start.whole(Start::job_task_count)
                                 .value_or(writer->start.whole(Start::job_node_count).value_or(1));
        if (writer->start.has(Start::rss_enforced))
            job.enforces_summed_rss =
                job.enforces_summed_rss.value_or(false) || writer->start[Start::rss_enforced] > 0;
        auto& devices = seen[writer->node];
        for (const auto& [index, device] : writer->devices) {
            if (device.is_ours) devices.insert(text_in(device.description, journal::Gpu::uuid));
        }
        std::int64_t& count = allocated[writer->node];
        count =
            std::max({count, writer->start.whole(Start::job_gpus_on_node).value_or(0), std::ssize(devices)});
    }
    for (const auto& [node, count] : allocated) {
        if (count > 0) job.gpus = job.gpus.value_or(0) + std::min<std::int64_t>(count, INT16_MAX);
    }
    return job;
}

/// The first failure usually brings down the other ranks.
const Writer& decisive_of(const Writers& writers) {
    const auto precedence = [](const Writer* writer) {
        const bool failed = writer->end[journal::End::exit_code] > 0 || writer->end.has(journal::End::signal);
        // A script that we joined may still fail after its recorded commands have succeeded.
        return std::tuple(!failed, !writer->start.has(Start::joined_after_ms),
                          !writer->end.has(journal::End::exit_code) && !failed, writer->period().to);
    };
    return **std::ranges::min_element(writers, {}, precedence);
}

std::vector<profile::RecordedCommand> commands_in(const Writers& writers) {
    std::map<std::string_view, Writers> launches;
    for (const Writer* writer : writers) launches[writer->text(Start::launch)].push_back(writer);
    std::vector<profile::RecordedCommand> commands;
    for (const auto& [launch, ranks] : launches) {
        const Writer& decisive = decisive_of(ranks);
        commands.push_back({std::string(decisive.text(Start::command)), decisive.step, decisive.node,
                            decisive.end.whole(journal::End::exit_code),
                            decisive.end.whole(journal::End::signal), ranks.front()->period()});
        FineInstant& end = commands.back().period.to;
        for (const Writer* rank : ranks) end = std::max(end, rank->period().to);
    }
    std::ranges::stable_sort(commands, {}, [](const auto& one) { return one.period.from; });
    return commands;
}

profile::RecordedStep step_in(const RecordedRun& run, const Writers& writers) {
    const Writer& first = *writers.front();
    profile::RecordedStep step{.id = first.step, .command = std::string(first.text(Start::command))};
    cover(step, writers);
    if (step.id.kind == StepId::Kind::numbered) step.node_count = first.start.whole(Start::step_node_count);
    std::set<std::int64_t> ranks;
    for (auto task = run.tasks.lower_bound({step.id}); task != run.tasks.end() && task->first.step == step.id;
         ++task)
        ranks.insert(task->first.rank);
    step.tasks = std::ssize(ranks);
    if (first.start.has(Start::cpus_per_task) && first.start.has(Start::step_task_count)) {
        step.cpus = static_cast<std::int64_t>(std::min<double>(
            first.start[Start::cpus_per_task] * first.start[Start::step_task_count], INT32_MAX));
    }
    const Writer& decisive = decisive_of(writers);
    step.exit_code = decisive.end.whole(journal::End::exit_code);
    step.signal = decisive.end.whole(journal::End::signal);
    return step;
}

profile::RecordedNode node_in(const Writers& writers) {
    profile::RecordedNode node{.name = writers.front()->node, .cpus = cpus_of(writers)};
    cover(node, writers);
    node.crowding = crowding_on(writers, node.period);
    for (const Writer* writer : writers) {
        const Numbers<journal::Sample> last(writer->samples.last());
        node.cpu_s += last.or_zero(journal::Sample::cpu_ms) / 1000;
        node.system_s += last.or_zero(journal::Sample::system_ms) / 1000;
        add_if_known(node.blocked_s, last.scaled(journal::Sample::blocked_ms, 1e-3));
        add_if_known(node.queued_s, last.scaled(journal::Sample::queued_ms, 1e-3));
        if (writer->start[Start::job_mem_on_node_kib] > 0)
            node.requested_bytes =
                std::max(node.requested_bytes, writer->start.scaled(Start::job_mem_on_node_kib, kib));
        node.cgroup_limit_bytes = std::max(node.cgroup_limit_bytes, writer->cgroup_limit_bytes);
        node.cgroup_peak_bytes = std::max(node.cgroup_peak_bytes, writer->cgroup_peak_bytes);
        node.killed_for_memory |= writer->killed_for_memory;
    }
    return node;
}

profile::RecordedRank rank_in(const TaskKey& key, const std::vector<Strand>& strands) {
    using Key = journal::Sample;
    profile::RecordedRank rank{key.step, key.node, key.rank, key.launch};
    rank.period.from = rank.period.to = strands.front().writer->instant(strands.front().log->begin_ms);
    double watched_s = 0;
    bool waits_known = false;
    std::optional<double> mpi_s;
    std::optional<double> openmp_s;
    for (const auto& [writer, log, subtracted, device] : strands) {
        const Numbers<Key> last(log->last());
        rank.period.to = std::max(rank.period.to, writer->instant(log->last_ms));
        rank.cpu_s += last.or_zero(Key::cpu_ms) / 1000;
        waits_known = waits_known || tells_waiting(last);
        watched_s += last.or_zero(Key::watched_ms) / 1000;
        add_if_known(rank.queued_s, last.scaled(Key::queued_ms, 1e-3));
        add_if_known(mpi_s, last.scaled(Key::mpi_ms, 1e-3));
        add_if_known(openmp_s, last.scaled(Key::openmp_ms, 1e-3));
    }
    if (waits_known) rank.useful_cpu_s = std::max(0.0, rank.cpu_s - mpi_s.value_or(0) - openmp_s.value_or(0));
    if (mpi_s && watched_s > 0) rank.mpi_share = std::min(1.0, *mpi_s / watched_s);
    return rank;
}

}  // namespace

profile::Recording describe_run(const RecordedRun& run) {
    profile::Recording recording{.job = job_in(run.all)};
    recording.job.run_id = run.id;
    cover(recording, run.counted);
    for (const auto& [id, writers] : grouped_by(run.all, &Writer::step))
        recording.steps.push_back(step_in(run, writers));
    for (const auto& [name, writers] : grouped_by(run.counted, &Writer::node))
        recording.nodes.push_back(node_in(writers));
    std::ranges::sort(recording.nodes, natural_less, &profile::RecordedNode::name);
    for (const auto& [key, strands] : run.tasks) {
        if (key.launch != 0) recording.ranks.push_back(rank_in(key, strands));
    }
    std::ranges::stable_sort(recording.ranks, {},
                             [](const auto& one) { return std::pair(one.launch, one.rank); });
    recording.commands = commands_in(run.all);
    recording.programs = programs_of(run.counted);
    add_stacks(run, recording);
    recording.files = files_of(run.counted);
    recording.teams = teams_of(run.counted);
    describe_gpus(run.counted, recording);
    if (!recording.job.id.empty() && std::ranges::any_of(run.counted, &Writer::lacks_job_cgroup)) {
        recording.caveats.emplace_back(
            "The recorder saw no cgroup of the job's, so files in memory, as in /dev/shm, are not counted.");
    }
    if (std::ranges::any_of(run.counted, &Writer::has_huge_pages)) {
        recording.caveats.emplace_back(
            "Its memory is an upper bound. It includes explicit huge pages, which count once for each "
            "process that maps them, and which the job's limit may leave out.");
    }
    std::map<std::string, std::string> refusals;
    for (const Writer* writer : run.counted) {
        refusals.insert(writer->refusals.begin(), writer->refusals.end());
        recording.counts_shared_pages_again |= writer->counts_shared_pages_again;
    }
    for (const auto& [source, reason] : refusals) recording.refusals.push_back({source, reason});
    return recording;
}

}  // namespace sextant::recording
