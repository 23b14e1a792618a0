#include "recorder/probes/pipeline/pipeline.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "recorder/identity.hpp"

namespace sextant::recorder {
namespace {

// A shell starts all stages at once, but on a busy node the last may come late.
constexpr Count most_searches = 3;
constexpr Count follow_for_ms = 60'000;
// Less than this is not worth a record.
constexpr Count least_cpu_ns = 100 * ns_per_ms;
constexpr Count least_kib = 4 * kib_per_mib;

std::optional<PipeEnd> pipe_end(pid_t pid, int number) {
    const std::string path = proc_path(pid, "fd/" + std::to_string(number));
    struct stat link{};
    std::string pipe = read_link(path);
    // The link's mode is the descriptor's.
    if (!pipe.starts_with("pipe:") || ::lstat(path.c_str(), &link) != 0) return std::nullopt;
    return PipeEnd{std::move(pipe), (link.st_mode & S_IWUSR) != 0};
}

std::vector<PipeEnd> standard_pipes(pid_t pid) {
    std::vector<PipeEnd> ends;
    for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (std::optional<PipeEnd> end = pipe_end(pid, number)) ends.push_back(std::move(*end));
    }
    return ends;
}

bool has_end(const std::vector<PipeEnd>& ends, const std::string& pipe, bool writes) {
    return std::ranges::any_of(ends,
                               [&](const PipeEnd& end) { return end.pipe == pipe && end.writes == writes; });
}

struct Candidate {
    pid_t pid = 0;
    bool is_sibling = false;
    std::vector<PipeEnd> ends;
};

// The children of the shell that made the pipes, and of the subshells and wrappers between it and us.
std::vector<Candidate> candidates_around(const Launch& launch, const std::vector<PipeEnd>& ours) {
    std::vector<Candidate> candidates;
    pid_t below = launch.parent;
    for (pid_t pid = launch.stand_in; pid > 1;) {
        const bool is_near = pid == launch.stand_in || below == launch.stand_in;
        for (const pid_t child : children_of(pid)) {
            if (child != below && child != launch.adopter && child != launch.sampler)
                candidates.push_back({child, is_near, standard_pipes(child)});
        }
        const auto is_ours = [&](const PipeEnd& end) { return has_end(ours, end.pipe, end.writes); };
        if (pid != launch.stand_in && std::ranges::none_of(standard_pipes(pid), is_ours)) break;
        below = std::exchange(pid, read_stat(pid).value_or(Stat{}).parent);
    }
    return candidates;
}

struct Use {
    Count cpu_ns = 0, kib = 0;
    Count largest_kib = 0;
    std::string largest;
};

void add_tree(pid_t pid, const Stat& stat, Use& use) {
    // Neither what another recorder covers, nor one that is still starting.
    if (stat.name == recorder_name || stat.name == "sextant") return;
    const std::string status = read_text(proc_path(pid, "status"));
    const Count kib = excess(labelled_number(status, "VmHWM:").value_or(0),
                             labelled_number(status, "RssFile:").value_or(0));
    use.cpu_ns += stat.user_ns + stat.system_ns + stat.child_user_ns + stat.child_system_ns;
    use.kib += kib;
    if (kib >= use.largest_kib) {
        use.largest_kib = kib;
        use.largest = stat.name;
    }
    for (const pid_t child : children_of(pid)) {
        if (const std::optional<Stat> childs = read_stat(child)) add_tree(child, *childs, use);
    }
}

}  // namespace

std::vector<PipeEnd> inherited_pipes() {
    std::vector<PipeEnd> ends;
    for (const std::string& name : folder_entries("/proc/self/fd")) {
        const int number = static_cast<int>(leading_number(name).value_or(0));
        if (::fcntl(number, F_GETFD) != 0) continue;
        if (std::optional<PipeEnd> end = pipe_end(::getpid(), number)) ends.push_back(std::move(*end));
    }
    return ends;
}

void Pipeline::find_stages() {
    std::vector<Candidate> candidates = candidates_around(launch_, ends_);
    std::vector<PipeEnd> reached = ends_;
    const auto is_connected = [&](const Candidate& candidate) {
        return std::ranges::any_of(
            candidate.ends, [&](const PipeEnd& end) { return has_end(reached, end.pipe, !end.writes); });
    };
    for (auto next = candidates.end();
         (next = std::ranges::find_if(candidates, is_connected)) != candidates.end();
         candidates.erase(next)) {
        // Onwards only: whatever else writes to the same `tee` is not of this pipeline.
        for (const PipeEnd& end : next->ends) {
            if (!has_end(reached, end.pipe, !end.writes)) reached.push_back(end);
        }
        const std::optional<Stat> stat = read_stat(next->pid);
        if (!stat || stages_.contains(next->pid)) continue;
        Stage& stage = stages_[next->pid] = {.start_ns = stat->start_ns, .is_sibling = next->is_sibling};
        if (stage.is_sibling) continue;
        Use use;
        add_tree(next->pid, *stat, use);
        stage.earlier_cpu_ns = use.cpu_ns;
    }
}

void Pipeline::measure(pid_t pid, Stage& stage, Count now_ms) {
    const std::optional<Stat> stat = read_stat(pid);
    stage.is_running = stat && stat->start_ns == stage.start_ns && stat->name != recorder_name;
    if (stat && stage.is_running) {
        Use use;
        add_tree(pid, *stat, use);
        if (use.kib >= stage.peak_kib) stage.name = use.largest;
        stage.cpu_ns = std::max(stage.cpu_ns, excess(use.cpu_ns, stage.earlier_cpu_ns));
        stage.peak_kib = std::max(stage.peak_kib, use.kib);
    }
    const auto has_grown = [](Count now, Count logged, Count least) {
        return now > logged + logged / 8 + least;
    };
    if (!has_grown(stage.cpu_ns, stage.logged_cpu_ns, least_cpu_ns) &&
        !has_grown(stage.peak_kib, stage.logged_kib, least_kib))
        return;
    stage.logged_cpu_ns = stage.cpu_ns;
    stage.logged_kib = stage.peak_kib;
    using Key = journal::Stage;
    journal_.add(journal::Type::stage, journal::Fields<Key>()
                                           .number(Key::time_ms, now_ms)
                                           .number(Key::pid, pid)
                                           .text(Key::name, stage.name)
                                           .number(Key::cpu_ms, stage.cpu_ns / ns_per_ms)
                                           .number(Key::mem_peak_kib, stage.peak_kib));
}

void Pipeline::sample(const Moment& moment) {
    if (!ends_.empty() && searches_++ < most_searches) find_stages();
    for (auto& [pid, stage] : stages_) {
        if (stage.is_running) measure(pid, stage, moment.now_ms);
    }
}

bool Pipeline::lingers() const {
    return std::ranges::any_of(
        stages_, [](const auto& entry) { return entry.second.is_running && entry.second.is_sibling; });
}

void Pipeline::linger(Count end_ms) {
    ends_.clear();
    for (Count waited_ms = 0; waited_ms < follow_for_ms && lingers();) {
        const Count pause_ms = std::clamp<Count>(waited_ms / 8, 10, 1000);
        wait_readable(-1, pause_ms);
        waited_ms += pause_ms;
        sample({.now_ms = end_ms});
        journal_.close();
    }
}

}  // namespace sextant::recorder
