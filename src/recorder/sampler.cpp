#include "recorder/sampler.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <ctime>

#include "recorder/closing_table.hpp"
#include "recorder/witness.hpp"

namespace sextant::recorder {
namespace {

using journal::End;
using journal::Start;

// Polls may take 0.15% of a core. Sharing, records and waking up have the rest of 0.5%.
constexpr Count poll_budget_ns_per_ms = 1500;
// While processes come and go, polls are frequent, to catch their names and peaks. Then the pause is a
// twentieth of the time for which nothing has changed.
constexpr Count lively_pause_ms = 100;
constexpr Count steady_pause_ms = 1000;

std::vector<Reaped> read_reaped(int pipe) {
    std::vector<Reaped> all;
    std::array<Reaped, 64> block;
    for (ssize_t size = 0; pipe >= 0 && (size = ::read(pipe, block.data(), sizeof block)) > 0;)
        all.insert(all.end(), block.begin(), block.begin() + size / static_cast<ssize_t>(sizeof(Reaped)));
    return all;
}

void send_line(const Descriptor& lines, std::string_view line) {
    ::send(lines.get(), line.data(), line.size(), MSG_NOSIGNAL);
}

// Readable once the process has ended. Before Linux 5.3 there is none, and the next poll finds out.
Descriptor open_exit_watch(pid_t pid) {
    constexpr long pidfd_open = 434;  // The same on every architecture, but missing from older headers.
    return Descriptor(static_cast<int>(::syscall(pidfd_open, pid, 0)));
}

std::string consequence_of(const std::string& source, bool could_wait) {
    if (source == "perf")
        return could_wait ? "time in MPI and OpenMP was not measured"
                          : "compiled functions were not recorded";
    if (source == "python") return "Python's functions were not recorded";
    if (source == "waits") return "where blocked threads wait was not recorded";
    if (source == "stacks") return "functions were not fully recorded";
    if (source == "lines") return "some lines were not looked up";
    if (source == "nvml" || source == "amdgpu") return "GPUs were not fully recorded";
    if (source == "pss") return "shared memory may be counted more than once";
    if (source == "schedstat") return "time queued for a CPU was not measured";
    return source == "io" ? "I/O was not measured" : "processes were not fully recorded";
}

}  // namespace

void record_refusal(const Options& options, const std::string& reason) {
    const mode_t commands_mask = ::umask(0077);
    const bool had_home = std::getenv("HOME") != nullptr;
    const Identity identity = find_identity(options, ::getpid());
    JournalWriter journal(identity.folder, identity.file_name, monotonic_ms());
    journal.start(describe_start(identity, ::getpid())
                      .number(Start::wall_ms, clock_ns(CLOCK_REALTIME) / ns_per_ms)
                      .text(Start::command, base_name(options.command[0])));
    journal.note_source("proc", journal::SourceState::refused, reason);
    journal.add(journal::Type::end, journal::Fields<End>().number(End::time_ms, journal.now_ms()));
    journal.close();
    // This process becomes the command, which must inherit nothing of the above.
    ::umask(commands_mask);
    if (!had_home) ::unsetenv("HOME");
}

Sampler::Sampler(const Options& options, const Launch& launch, Identity identity, std::string command,
                 std::vector<PipeEnd> pipes, Descriptor door)
    : options_(options),
      launch_(launch),
      command_(std::move(command)),
      pipes_(std::move(pipes)),
      door_(std::move(door)),
      origin_ms_(monotonic_ms()),
      origin_wall_ms_(clock_ns(CLOCK_REALTIME) / ns_per_ms),
      identity_(std::move(identity)),
      journal_(identity_.folder, identity_.file_name, origin_ms_, options.is_for_site()),
      tree_(launch, !identity_.is_mpi_rank, journal_),
      probes_(make_probes({options_, launch_, identity_, command_, pipes_, door_, journal_, tree_})) {}

void Sampler::begin() {
    ::umask(options_.mask());
    const Count age_ns =
        excess(clock_ns(CLOCK_BOOTTIME), read_stat(launch_.command).value_or(Stat{}).start_ns);
    journal_.start(describe_start(identity_, launch_.top())
                       .number(Start::wall_ms, origin_wall_ms_)
                       .text(Start::command, command_)
                       .number(Start::attached, flag(launch_.parent == 0))
                       .number(Start::joined_after_ms,
                               launch_.was_running ? MaybeCount(age_ns / ns_per_ms) : std::nullopt)
                       .number(Start::interval_ms, options_.interval_ms));
}

Count Sampler::interval_ms(Count now_ms) const {
    return options_.interval_ms.value_or(1000 * std::clamp<Count>(now_ms / 120'000, 1, 60));
}

Count Sampler::pause_ms(Count now_ms) {
    // With --interval it is the user's choice, except that new threads' perf buffers fill fast.
    const bool keeps_to_interval = options_.interval_ms && tree_.whole().waits.watched_ns == 0;
    const Count quiet_ms = keeps_to_interval && now_ms >= 500 ? UINT64_MAX : now_ms - changed_ms_;
    const Count wanted_ms =
        std::clamp(quiet_ms / 20, std::clamp<Count>(now_ms / 2, 10, lively_pause_ms), steady_pause_ms);
    // Starting up costs the most, and is when ranks and their libraries must be found.
    const Count allowed_ms = poll_cost_ns_ / poll_budget_ns_per_ms;
    return std::max(wanted_ms, std::min(allowed_ms, now_ms));
}

void Sampler::poll(int reaped_pipe, Moment moment) {
    const Count started_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    tree_.poll(moment.now_ms, moment.is_last);
    const Count cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns;
    poll_cost_ns_ = (poll_cost_ns_ + cost_ns) / 2;
    ++polls_;
    // What they do after their last poll is lost.
    if (tree_.has_changed() || tree_.has_orphans_at_init()) changed_ms_ = moment.now_ms;

    const std::vector<Reaped> reaped = read_reaped(reaped_pipe);
    for (const Reaped& one : reaped) largest_reaped_kib_ = std::max(largest_reaped_kib_, one.high_kib);
    moment.reaped = reaped;
    for (const auto& probe : probes_) probe->poll(moment);
}

void Sampler::sample(Moment moment) {
    const Count now_ms = moment.now_ms;
    // On multiples of the node's clock, so that its recorders sample together.
    Count interval = interval_ms(now_ms);
    if (!options_.interval_ms)
        interval = std::max(interval, std::min(poll_cost_ns_ / poll_budget_ns_per_ms, now_ms) / 1000 * 1000);
    next_sample_ms_ = now_ms + interval - (origin_ms_ + now_ms) % interval;
    sampled_ms_ = now_ms;
    if (!moment.is_last) moment.next_ms = next_sample_ms_ - now_ms;
    for (const auto& probe : probes_) probe->sample(moment);
    if (!moment.is_last) journal_.flush();
}

Count Sampler::work_if_due(int reaped_pipe) {
    const Count now_ms = journal_.now_ms();
    if (now_ms >= next_look_ms_) {
        const Moment moment{.now_ms = now_ms, .is_due = now_ms >= next_sample_ms_};
        poll(reaped_pipe, moment);
        if (moment.is_due ||
            (now_ms >= sampled_ms_ + 1000 && std::ranges::any_of(probes_, &Probe::wants_sample)))
            sample(moment);
        const Count pause = pause_ms(now_ms);
        next_look_ms_ = now_ms + pause + pause / 4 >= next_sample_ms_ ? next_sample_ms_ : now_ms + pause;
    }
    return excess(next_look_ms_, journal_.now_ms());
}

void Sampler::end(const std::optional<Notice>& notice, bool runs_on) {
    journal::Fields<End> fields;
    fields.number(End::time_ms, sampled_ms_).number(End::runs_on, flag(runs_on));
    if (notice && WIFEXITED(notice->wait_status))
        fields.number(End::exit_code, WEXITSTATUS(notice->wait_status));
    if (notice && WIFSIGNALED(notice->wait_status)) fields.number(End::signal, WTERMSIG(notice->wait_status));
    Ending ending{.largest_process_kib = std::max(largest_reaped_kib_, notice ? notice->high_kib : 0)};
    for (const auto& probe : probes_) probe->end(ending);
    ending.recorder_cpu_ns += clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    // Not ru_maxrss, which still holds the size of the program that became this one.
    ending.recorder_kib += labelled_number(read_text("/proc/self/status"), "VmHWM:").value_or(0);
    std::vector helpers{launch_.stand_in, launch_.parent, launch_.witnesses[0], launch_.witnesses[1]};
    if (tree_.keeps_orphans()) helpers.insert(helpers.end(), {launch_.adopter, launch_.link});
    for (const pid_t helper : helpers) {
        if (helper == 0) continue;
        ending.recorder_cpu_ns += process_cpu_ns(helper).value_or(0);
        ending.recorder_kib +=
            labelled_number(read_text(proc_path(helper, "status")), "RssAnon:").value_or(0);
    }
    if (ending.largest_process_kib > 0) fields.number(End::largest_process_kib, ending.largest_process_kib);
    fields.number(End::left_running, ending.left_running)
        .number(End::lost_records, journal_.lost_records())
        .number(End::looks, polls_)
        .number(End::recorder_cpu_us, ending.recorder_cpu_ns / 1000)
        .number(End::recorder_mem_kib, ending.recorder_kib);
    journal_.add(journal::Type::end, fields);
    journal_.close();
}

std::vector<std::string> Sampler::messages(bool is_at_terminal) {
    std::vector<std::string> lines;
    if (!identity_.is_first_on_node) return lines;
    if (!journal_.fault().empty())
        lines.push_back("the recording is missing or incomplete: " + journal_.fault());
    if (identity_.rank > Count{0}) return lines;
    const bool could_wait = tree_.whole().has_mpi || tree_.whole().has_openmp;
    // There is no job id to find it by.
    const bool needs_pointer = !identity_.job && options_.folder.empty() && !launch_.was_running;
    // A job's output, or a script's, is left as it would be.
    const bool shows_functions = (is_at_terminal || needs_pointer) && identity_.rank_count <= Count{1};
    for (const auto& [source, reason] : journal_.missed_sources()) {
        const bool costs_only_functions = source == "python" || source == "stacks" || source == "lines" ||
                                          source == "waits" || (source == "perf" && !could_wait);
        if (shows_functions || !costs_only_functions)
            lines.push_back(consequence_of(source, could_wait) + ": " + reason);
    }
    if (!journal_.fault().empty()) return lines;
    if (shows_functions && tree_.whole().usage.cpu_ns >= ns_per_s) {
        if (const std::string table = closing_table(journal_.path()); !table.empty())
            lines.push_back(verbatim_mark + table);
    }
    if (needs_pointer) lines.push_back("for the report, run: sextant job " + identity_.folder);
    return lines;
}

void Sampler::make_requests(Channels& channels) {
    const Process* command = tree_.find(launch_.command);
    if (command != nullptr && channels.stderr_watch.sees_it_closed(command->live_thread, journal_.now_ms()))
        send_line(channels.lines, release_stderr);
    if (tree_.must_let_orphans_go()) {
        tree_.prepare_to_let_orphans_go();
        send_line(channels.lines, release_orphans);
    }
}

void Sampler::follow_parent(Channels& channels) {
    begin();
    // Until it has called exec, the command is a copy of this program.
    const auto is_starting = [&] { return read_stat(launch_.command).value_or(Stat{}).is_fork; };
    while (!wait_readable(channels.notices.get(), 5) && is_starting()) {
    }
    const int reaped = channels.reaped.get();
    for (;;) {
        const Count pause_ms = work_if_due(reaped);
        make_requests(channels);
        if (!wait_readable(channels.notices.get(), std::min(pause_ms, channels.stderr_watch.patience_ms())))
            continue;
        const std::optional<Notice> received = receive_message<Notice>(channels.notices);
        const Notice notice = received.value_or(Notice{});
        // The relay takes a signal that waits here for one that it has not yet dealt with.
        if (notice.signal != 0) discard_signal(notice.signal);
        const Count now_ms = journal_.now_ms();
        const bool is_last = notice.has_ended || !received;
        const bool is_too_soon =
            notice.signal != SIGTERM && now_ms < signalled_ms_ + 1000 && signalled_ms_ > 0;
        if (!is_last && (is_too_soon || !notice.is_recorded)) continue;
        signalled_ms_ = now_ms;
        if (notice.has_ended) tree_.set_reaped({notice.cpu_ns, notice.system_ns});
        const Moment moment{.now_ms = now_ms,
                            .is_last = is_last,
                            .signal = notice.signal != 0 ? MaybeCount(notice.signal) : std::nullopt};
        poll(reaped, moment);
        sample(moment);
        // A recorder that was killed leaves no end record, and what has not been written is saved.
        if (!received) return journal_.close();
        if (!is_last) continue;
        end(notice);
        for (const std::string& line : messages(channels.is_terminal)) send_line(channels.lines, line);
        return linger();
    }
}

void Sampler::linger() {
    if (!journal_.fault().empty() || std::ranges::none_of(probes_, &Probe::lingers) || ::fork() != 0) return;
    close_descriptors_except({});
    fill_standard_descriptors();
    for (const auto& probe : probes_) probe->linger(sampled_ms_);
    ::_exit(0);
}

bool Sampler::follow_task(const Descriptor& stop, MaybeCount duration_ms) {
    begin();
    const Descriptor exit_watch = open_exit_watch(launch_.command);
    std::array<pollfd, 2> endings{
        {{.fd = exit_watch.get(), .events = POLLIN}, {.fd = stop.get(), .events = POLLIN}}};
    const auto left_ms = [&] { return excess(duration_ms.value_or(UINT64_MAX), journal_.now_ms()); };
    const auto has_ended = [&] { return endings[0].revents != 0 || !process_cpu_ns(launch_.command); };
    do {
        const Count pause_ms = work_if_due(-1);
        if (launch_.was_running && polls_ == 1 && !is_written()) break;  // Someone is waiting for the result.
        ::poll(endings.data(), endings.size(), static_cast<int>(std::min(pause_ms, left_ms())));
    } while (!has_ended() && endings[1].revents == 0 && left_ms() > 0);
    const bool runs_on = !has_ended();
    const Moment last{.now_ms = journal_.now_ms(), .is_last = true};
    poll(-1, last);
    sample(last);
    end(std::nullopt, runs_on);
    return !runs_on;
}

}  // namespace sextant::recorder
