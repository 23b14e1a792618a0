#include "recorder/tree.hpp"

#include <cerrno>
#include <ctime>

#include "recorder/identity.hpp"
#include "recorder/program_name.hpp"

namespace sextant::recorder {
namespace {

using journal::SourceState;

// A thread that has run for less is not worth a perf buffer, nor its process a reading of its libraries.
constexpr Count least_watched_ns = 5 * ns_per_ms;

// Without the option, older kernels give "0 0 0".
bool has_schedstat() {
    const std::string text = read_text("/proc/self/schedstat");
    return !text.empty() && !text.starts_with("0 0 0");
}

// Whether a process that waits, and wakes now and then, can be left until it has used a millisecond.
bool has_only_stirred(Process& process, Count cpu_ns, Count now_ms) {
    const bool is_settled =
        now_ms > process.named_ms + 1000 && process.threads.size() == 1 && !process.has_had_children;
    return is_settled && cpu_ns - process.own_cpu_ns < ns_per_ms &&
           process.threads.begin()->second.children.read() == std::string_view();
}

// Once the main thread has exited, /proc shows the process's memory only under the id of another.
void find_memory(Process& process, Stat& stat) {
    const auto shows_memory = [&](pid_t thread) {
        const Stat its = read_stat(process.pid, thread).value_or(Stat{});
        stat.virtual_kib = its.virtual_kib;
        stat.rss_kib = its.rss_kib;
        stat.is_loaded = its.is_loaded;
        return its.virtual_kib > 0;
    };
    pid_t live = process.pid;
    if (stat.virtual_kib == 0 && stat.threads > 1) {
        if (shows_memory(process.live_thread)) return;
        const std::vector<pid_t> threads = threads_of(process.pid);
        if (const auto found = std::ranges::find_if(threads, shows_memory); found != threads.end())
            live = *found;
    }
    if (std::exchange(process.live_thread, live) == live) return;
    process.status_file = ProcFile(proc_path(live, "status"));
    process.io_file = ProcFile(proc_path(live, "io"));
}

}  // namespace

Tree::Tree(const Launch& launch, bool may_hold_ranks, JournalWriter& journal)
    : journal_(journal),
      launch_(launch),
      may_hold_ranks_(may_hold_ranks),
      knows_io_(!read_text("/proc/self/io").empty()),
      knows_queueing_(has_schedstat()) {
    const auto note = [&](const char* source, bool works, const std::string& reason) {
        journal_.note_source(source, works ? SourceState::working : SourceState::refused,
                             works ? "" : reason);
    };
    note("io", knows_io_, "the kernel has no /proc/PID/io");
    note("schedstat", knows_queueing_, "the kernel keeps no /proc/PID/schedstat");
    note("proc", ::access(task_path(::getpid(), ::getpid(), "children").c_str(), R_OK) == 0,
         "/proc lists no children, so they count only once they end");
    adopt(launch.command);
    if (launch.was_running) {
        leave_out_the_past();
    } else if (launch.parent == 0) {
        start_clock();
    } else {
        parent_.emplace(launch.parent);
        adopter_.emplace(launch.adopter);
    }
}

// A process's counters stay whole, since they pass whole to its parent when it ends.
void Tree::leave_out_the_past() {
    poll(0, false);
    const auto restart = [](Account& account) {
        account.earlier = std::exchange(account.usage, {});
        account.queued_ns = 0;
    };
    restart(whole_);
    for (auto& [rank, account] : ranks_) restart(account);
    for (Process& process : processes_) {
        process.was_running = true;
        process.credited = {.cpu_ns = process.own_cpu_ns,
                            .read_bytes = process.own_read_bytes,
                            .write_bytes = process.own_write_bytes};
        process.credited_children_ns = static_cast<std::int64_t>(process.children_cpu_ns());
        for (auto& [id, thread] : process.threads) {
            thread.earlier_cpu_ns = std::exchange(thread.cpu_ns, 0);
            thread.earlier_queued_ns = std::exchange(thread.queued_ns, 0);
            thread.earlier_slices = std::exchange(thread.slices, 0);
        }
    }
    next_thorough_ms_ = 0;  // The probes have yet to see them.
}

// For a process that has just reaped children. If one had a recorder, what they passed on is left out.
void Tree::leave_out_recorded_children(Process& process, const Usage& before, Count own_ns) {
    const auto is_reaped = [&](const auto& child) {
        return child.second == process.pid && !process_cpu_ns(child.first);
    };
    if (std::erase_if(recorded_elsewhere_, is_reaped) == 0) return;
    Usage passed = process.usage;
    passed.subtract(before);
    passed.cpu_ns = excess(passed.cpu_ns, own_ns);
    whole_.earlier.add(passed);
    if (process.rank) ranks_[*process.rank].earlier.add(passed);
    process.credited_children_ns += static_cast<std::int64_t>(passed.cpu_ns);
}

Process* Tree::find(pid_t pid) {
    const auto found = by_pid_.find(pid);
    return found != by_pid_.end() ? found->second : nullptr;
}

Process* Tree::adopt(pid_t pid) {
    if (Process* known = find(pid)) return known;
    if (pid == ::getpid() || launch_.is_helper(pid) || recorded_elsewhere_.contains(pid)) return nullptr;
    by_pid_[pid] = &processes_.emplace_back(Process{.pid = pid,
                                                    .live_thread = pid,
                                                    .stat_file = ProcFile(proc_path(pid, "stat")),
                                                    .io_file = ProcFile(proc_path(pid, "io")),
                                                    .status_file = ProcFile(proc_path(pid, "status"))});
    has_changed_ = true;
    return &processes_.back();
}

std::vector<Process*> Tree::adopt_children(ProcFile& children) {
    std::vector<Process*> adopted;
    std::string_view list = children.read().value_or("");
    while (const MaybeCount pid = leading_number(take_word(list))) {
        if (Process* child = adopt(static_cast<pid_t>(*pid))) adopted.push_back(child);
    }
    return adopted;
}

Usage Tree::read_reapers() {
    if (parent_) reaped_by_parent_.raise_to(parent_->read());
    if (adopter_) reaped_by_adopter_.raise_to(adopter_->read());
    Usage usage = reaped_by_parent_;
    usage.add(reaped_by_adopter_);
    return usage;
}

void Tree::poll(Count now_ms, bool is_last) {
    for (const Process& process : ended_) by_pid_.erase(process.pid);
    ended_.clear();
    has_changed_ = false;
    // A process that has not run is skipped, but now and then it is read anyway: it may have been swapped
    // out.
    const bool is_thorough = is_last || now_ms >= next_thorough_ms_;
    if (is_thorough) next_thorough_ms_ = now_ms + 10'000;

    // The kernel's last process id tells whether anything at all has started.
    const MaybeCount earlier_pid =
        std::exchange(last_pid_, leading_number(last_pid_file_.read().value_or("")));
    may_have_new_children_ = is_thorough || earlier_pid != last_pid_ || !last_pid_;

    const Usage reaped = read_reapers();
    if (parent_) adopt_children(parent_->children());
    if (adopter_) weigh_orphans(adopt_children(adopter_->children()), now_ms);
    if (parent_ && !adopter_) adopt_tagged(earlier_pid);
    for (auto next = processes_.begin(); next != processes_.end();) {
        const bool exists = update(*next, now_ms, is_thorough);  // This appends its new children.
        const auto process = next++;
        if (exists) continue;
        retire(*process);
        ended_.splice(ended_.end(), processes_, process);
    }
    add_up(reaped);
    if (has_vanishing_processes_ && !clock_ && !is_last && !launch_.was_running) start_clock();
}

// Only where processes end unreaped by any that we watch, and so vanish from the kernel's totals: it slows
// context switches.
void Tree::start_clock() {
    // All threads are listed first, as any that start later inherit a counter.
    std::vector<pid_t> threads;
    Count earlier_ns = whole_.usage.cpu_ns;
    for (const Process& process : processes_)
        std::ranges::copy(threads_of(process.pid), std::back_inserter(threads));
    for (const Process& process : processes_)
        earlier_ns += excess(process_cpu_ns(process.pid).value_or(0), process.own_cpu_ns);
    const int error = clock_.emplace(threads, earlier_ns).error();
    journal_.note_source("perf", error == 0 ? SourceState::working : SourceState::refused,
                         error == 0 ? "" : perf_refusal(error));
}

bool Tree::update(Process& process, Count now_ms, bool is_thorough) {
    // A tenth of the cost of its files, and a process that has not run has changed nothing.
    const MaybeCount cpu_ns = process_cpu_ns(process.pid);
    if (!cpu_ns) return false;
    const bool is_new = process.name.empty();
    process.just_reaped_ns.reset();
    process.has_run = is_new || is_thorough ||
                      (*cpu_ns != process.own_cpu_ns && !has_only_stirred(process, *cpu_ns, now_ms));
    if (!process.has_run) {
        process.cpu_rate = 0;
        process.seen_ms = now_ms;
        return true;
    }
    std::optional<Stat> stat = parse_stat(process.stat_file.read().value_or(""));
    if (!stat || (!is_new && stat->start_ns != process.stat.start_ns)) return false;
    if (launch_.was_running && stat->name != process.stat.name &&
        (process.pid == launch_.command ? stat->name == recorder_name
                                        : has_own_recorder(process.pid, stat->name))) {
        recorded_elsewhere_[process.pid] = stat->parent;
        return false;
    }
    find_memory(process, *stat);

    const Count elapsed_ns =
        is_new ? excess(clock_ns(CLOCK_BOOTTIME), stat->start_ns) : (now_ms - process.seen_ms) * ns_per_ms;
    process.cpu_rate =
        static_cast<double>(excess(*cpu_ns, process.own_cpu_ns)) / std::max(elapsed_ns, ns_per_ms);
    process.seen_ms = now_ms;
    const Count ran_ns = excess(*cpu_ns, std::exchange(process.own_cpu_ns, *cpu_ns));
    const bool is_new_program = is_new || stat->name != process.stat.name ||
                                stat->is_fork != process.stat.is_fork ||
                                (process.awaits_name && stat->virtual_kib > 0);
    // A change of name alone may be a program's own doing; a fork's exec certainly replaces its memory.
    if (process.stat.is_fork && !stat->is_fork) process.memory.is_known = false;
    const bool has_reaped = stat->child_faults != process.stat.child_faults;
    process.has_had_children |= has_reaped;
    if (has_reaped)
        process.just_reaped_ns =
            excess(stat->child_user_ns + stat->child_system_ns, process.children_cpu_ns());
    process.stat = std::move(*stat);
    has_vanishing_processes_ |= process.stat.ignores_children;
    if (is_new_program) {
        identify(process);
        process.named_ms = now_ms;
    }

    const Usage before = process.usage;
    process.usage.cpu_ns = process.own_cpu_ns + process.children_cpu_ns();
    process.usage.system_ns = process.stat.system_ns + process.stat.child_system_ns;
    process.usage.major_faults = process.stat.major_faults + process.stat.child_major_faults;
    read_io(process.io_file, process.usage);
    if (has_reaped) {  // The change is then mostly a child's.
        leave_out_recorded_children(process, before, ran_ns);
    } else {
        process.own_read_bytes += excess(process.usage.read_bytes, before.read_bytes);
        process.own_write_bytes += excess(process.usage.write_bytes, before.write_bytes);
    }
    update_libraries(process);
    update_threads(process, now_ms, is_thorough);
    return true;
}

void Tree::identify(Process& process) {
    has_changed_ = true;
    const std::optional<std::string> name = program_name(process.live_thread, process.stat.name);
    process.name = process.stat.name.empty() ? "?" : name.value_or(process.stat.name);
    process.awaits_name = !name || !process.stat.is_loaded;
    process.libraries_cpu_ns = process.libraries_virtual_kib = 0;
    Process* parent = find(process.stat.parent);
    if (parent != nullptr) parent->has_had_children = true;
    process.is_in_other_recording =
        process.name == recorder_name || (parent != nullptr && parent->is_in_other_recording);
    // A recorder that stands beside a task sees all of its job's ranks, whoever else records them.
    if (process.is_in_other_recording && parent_) {
        process.rank.reset();
    } else if (parent != nullptr && parent->rank) {
        process.rank = parent->rank;
    } else if (may_hold_ranks_ && !process.stat.is_fork && !process.rank && process.name != "sextant") {
        process.rank = mpi_rank_of(process.pid);
    }
}

void Tree::update_libraries(Process& process) {
    // Loading a library changes the address space's size, but so does much else: look ever less often.
    const Count wait_ns = std::clamp(process.libraries_cpu_ns / 4, least_watched_ns, 10 * ns_per_s);
    if (process.stat.virtual_kib == process.libraries_virtual_kib ||
        process.own_cpu_ns < process.libraries_cpu_ns + wait_ns)
        return;
    process.libraries.read(process.live_thread);
    process.libraries_cpu_ns = process.own_cpu_ns;
    process.libraries_virtual_kib = process.stat.virtual_kib;
}

void Tree::update_threads(Process& process, Count now_ms, bool is_thorough) {
    Count alive = 0;
    for (auto& [id, thread] : process.threads) {
        update_thread(process, id, thread, now_ms, is_thorough);
        alive += thread.has_ended ? 0 : 1;
    }
    if (alive >= process.stat.threads) return;
    for (const pid_t id : process.stat.threads == 1 ? std::vector{process.pid} : threads_of(process.pid)) {
        if (process.threads.contains(id)) continue;
        Thread& thread = process.threads[id];
        thread.times = ProcFile(task_path(process.pid, id, knows_queueing_ ? "schedstat" : "stat"));
        thread.children = ProcFile(task_path(process.pid, id, "children"));
        thread.first_ms = now_ms;
        update_thread(process, id, thread, now_ms, true);
        has_changed_ = true;
    }
}

void Tree::update_thread(Process& process, pid_t id, Thread& thread, Count now_ms, bool is_thorough) {
    std::string_view text = thread.times.read().value_or("");
    if (text.empty()) {
        end_thread(process, thread);
        return;
    }
    Count cpu_ns = 0;
    Count queued_ns = 0;
    if (knows_queueing_) {
        cpu_ns = leading_number(take_word(text)).value_or(0);
        queued_ns = leading_number(take_word(text)).value_or(0);
        thread.slices = excess(leading_number(text).value_or(0), thread.earlier_slices);
    } else if (const std::optional<Stat> stat = parse_stat(text)) {
        cpu_ns = stat->user_ns + stat->system_ns;
    }
    cpu_ns = excess(cpu_ns, thread.earlier_cpu_ns);
    queued_ns = excess(queued_ns, thread.earlier_queued_ns);
    const Count ran_ns = excess(cpu_ns, thread.cpu_ns);
    const Waits waits =
        thread.sampler && ran_ns > 0 ? thread.sampler->take(process.libraries, ran_ns) : Waits{};
    charge(process, excess(queued_ns, thread.queued_ns), waits);
    thread.waits.add(waits);
    thread.cpu_ns = cpu_ns;
    thread.queued_ns = queued_ns;
    thread.seen_ms = now_ms;
    if (is_thorough || (may_have_new_children_ && (ran_ns > 0 || !knows_queueing_)))
        adopt_children(thread.children);

    const bool can_wait = process.libraries.has_mpi() || process.libraries.has_openmp();
    if (!can_wait || thread.sampler || thread.is_sampling_refused || cpu_ns < least_watched_ns) return;
    thread.sampler = WaitSampler::attach(id);
    const int error = errno;
    thread.is_sampling_refused = !thread.sampler;
    if (thread.sampler && !journal_.missed_sources().contains("perf"))
        journal_.note_source("perf", SourceState::working);
    if (!thread.sampler && error != ESRCH && read_stat(id).value_or(Stat{}).virtual_kib > 0)
        journal_.note_source("perf", SourceState::refused, perf_refusal(error));
}

// Returns the CPU time that the thread used after its last poll, if it was being sampled.
Count Tree::end_thread(const Process& process, Thread& thread) {
    thread.has_ended = has_changed_ = true;
    if (!thread.sampler) return 0;
    const Waits waits = thread.sampler->take(process.libraries, std::nullopt);
    thread.sampler.reset();
    charge(process, 0, waits);
    thread.waits.add(waits);
    thread.cpu_ns += waits.watched_ns;
    return waits.watched_ns;
}

void Tree::charge(const Process& process, Count queued_ns, const Waits& waits) {
    for (Account* account : {&whole_, process.rank ? &ranks_[*process.rank] : nullptr}) {
        if (account == nullptr) continue;
        account->queued_ns += queued_ns;
        account->waits.add(waits);
        account->has_mpi |= process.libraries.has_mpi();
        account->has_openmp |= process.libraries.has_openmp();
    }
}

// The ancestor in the tree whose counters now hold those of a process that has ended, if any.
const Process* Tree::heir_of(const Process& process) {
    Process* parent = find(process.stat.parent);
    Process* heir = parent;
    for (std::size_t left = by_pid_.size(); heir != nullptr && heir->seen_ms <= process.seen_ms; --left)
        heir = left > 0 ? find(heir->stat.parent) : nullptr;
    if (heir == nullptr || (launch_.was_running && heir->stat.ignores_children)) return nullptr;
    // A parent that has ended too may not have waited for it. The gain, in clock ticks, tells.
    const bool has_gained =
        heir->just_reaped_ns && *heir->just_reaped_ns + ticks_to_ns(2) >= process.usage.cpu_ns;
    if (heir != parent && !has_gained) return nullptr;
    if (heir->just_reaped_ns) heir->just_reaped_ns = excess(*heir->just_reaped_ns, process.usage.cpu_ns);
    return heir;
}

void Tree::retire(Process& process) {
    has_changed_ = true;
    for (auto& [id, thread] : process.threads) {
        const Count last_ns = end_thread(process, thread);
        process.own_cpu_ns += last_ns;
        process.usage.cpu_ns += last_ns;
        if (last_ns > 0) process.cpu_rate = 0;  // Nothing is left to estimate.
    }
    const Process* heir = heir_of(process);
    if (process.rank && (heir == nullptr || heir->rank != process.rank))
        ranks_[*process.rank].departed.add(process.usage);
    if (heir == nullptr) note_end_without_heir(process);
}

void Tree::add_up(const Usage& reaped) {
    Usage whole = reaped;
    whole.add(whole_.departed);
    std::map<Count, Usage> by_rank;
    for (const Process& process : processes_) {
        whole.add(process.usage);
        if (process.rank) by_rank[*process.rank].add(process.usage);
    }
    whole.subtract(whole_.earlier);
    if (clock_) whole.cpu_ns = std::max(whole.cpu_ns, clock_->cpu_ns());
    whole_.usage.raise_to(whole);
    for (auto& [rank, account] : ranks_) {
        Usage& usage = by_rank[rank];
        usage.add(account.departed);
        usage.subtract(account.earlier);
        account.usage.raise_to(usage);
    }
}

}  // namespace sextant::recorder
