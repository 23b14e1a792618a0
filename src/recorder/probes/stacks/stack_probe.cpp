#include "recorder/probes/stacks/stack_probe.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <bit>
#include <csignal>
#include "recorder/job_limits.hpp"

namespace sextant::recorder {
namespace {

// Short programs need more samples for a steady share. Odd rates do not fall in step with a program's timers.
constexpr double early_hertz = 99;
constexpr double later_hertz = 49;
constexpr Count early_for_ms = 5000;
constexpr double most_stacks_per_s = 100;

constexpr Count least_ring_bytes = Count{16} << 10;
constexpr Count most_ring_bytes = Count{256} << 10;
constexpr Count all_rings_bytes = Count{6} << 20;

// A watched thread takes half a microsecond longer to switch context, so this many cost it 0.5%.
constexpr std::int64_t switches_per_ms = 10;

constexpr Count last_answer_within_ms = 3000;

bool differs_by_a_quarter(Count first, Count second) {
    return std::max(first, second) > std::min(first, second) + (std::min(first, second) / 4);
}

}  // namespace

StackProbe::StackProbe(const Scene& scene)
    : journal_(scene.journal),
      tree_(scene.tree),
      door_(scene.door),
      job_kib_(scene.identity.job ? scene.identity.job->mem_on_node_kib : std::nullopt) {
    pace_.ranks_on_node = ranks_on_node();
}

void StackProbe::start_profiler() {
    Descriptor theirs;
    profiler_ = connect_sockets(socket_, theirs) ? ::fork() : -1;
    if (profiler_ < 0) {
        socket_ = {};
        journal_.note_source("stacks", journal::SourceState::failed, "sextant-stacks could not be started");
    }
    if (profiler_ != 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(theirs.get(), STDIN_FILENO);
    if (door_) ::dup2(door_.get(), profiler_door);
    for (const int kept : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, door_ ? profiler_door : 0})
        ::fcntl(kept, F_SETFD, 0);
    // What the job preloads, such as a tracer, is not meant for us.
    ::unsetenv("LD_PRELOAD");
    spare_address_space();
    ::execl(program_beside_us(profiler_name).c_str(), profiler_name.data(), nullptr);
    ::_exit(127);
}

bool StackProbe::send(Order order) {
    order.origin_ms = journal_.origin_ms();
    return socket_ && send_message(socket_, order, MSG_DONTWAIT);
}

void StackProbe::note_standing(std::string_view wait) {
    using Key = journal::Wait;
    const auto id = static_cast<pid_t>(journal::number_in(wait, Key::tid));
    const auto followed = threads_.find(id);
    Process* process = followed != threads_.end() ? tree_.find(followed->second.order.pid) : nullptr;
    if (process == nullptr || !process->threads.contains(id)) return;
    if (const auto& sampler = process->threads.at(id).sampler)
        sampler->set_standing(journal::text_in(wait, Key::on) == "mpi" &&
                              journal::number_in(wait, Key::unbroken) != 0);
}

void StackProbe::take(journal::Type type, std::string_view payload) {
    if (type == journal::Type::source) {
        using Key = journal::Source;
        const auto state = static_cast<journal::SourceState>(journal::number_in(payload, Key::state));
        journal_.note_source(std::string(journal::text_in(payload, Key::name)), state,
                             std::string(journal::text_in(payload, Key::reason)));
    } else if (type == journal::Type::end) {
        profiler_cpu_ns_ = 1000 * journal::number_in(payload, journal::End::recorder_cpu_us);
        profiler_kib_ = journal::number_in(payload, journal::End::recorder_mem_kib);
    } else {
        if (type == journal::Type::wait) note_standing(payload);
        journal_.add_payload(type, payload);
    }
}

void StackProbe::take_answers() {
    static std::string answer(1 + journal::max_payload_size, '\0');
    ssize_t size = 0;
    bool has_news = false;
    for (; (size = ::recv(socket_.get(), answer.data(), answer.size(), MSG_DONTWAIT)) > 0; has_news = true)
        take(static_cast<journal::Type>(answer.front()), std::string_view(answer).substr(1, size - 1));
    if (size == 0 || errno == ECONNRESET) {
        int status = 0;
        ::waitpid(profiler_, &status, 0);
        socket_ = {};
        threads_.clear();
        if (status != 0) {
            journal_.note_source(
                "stacks", journal::SourceState::failed,
                WIFSIGNALED(status)
                    ? "sextant-stacks got signal " + std::to_string(WTERMSIG(status))
                    : "sextant-stacks, which belongs beside sextant and needs libdw, did not run");
        }
    }
    // The next sample may be a minute away.
    if (has_news) journal_.flush();
}

void StackProbe::drop(Followed& followed) {
    if (!std::exchange(followed.is_watched, false)) return;
    send({.kind = Order::Kind::drop, .thread = followed.order.thread});
    --watched_;
    locked_bytes_ -= std::exchange(followed.ring, {}).size();
}

// A rank that yields to busy neighbours gets hardly any CPU time, and so might go unseen for many seconds.
Count StackProbe::choose_haste(Followed& followed, const Thread& thread) {
    constexpr Count most_haste = 32;
    const Count demand_ns = thread.cpu_ns + thread.queued_ns;
    if (demand_ns < followed.paced_demand_ns + (ns_per_s / 2)) return followed.order.haste;
    const Count wanted_ns = demand_ns - std::exchange(followed.paced_demand_ns, demand_ns);
    const Count ran_ns = excess(thread.cpu_ns, std::exchange(followed.paced_cpu_ns, thread.cpu_ns));
    return std::clamp<Count>(std::bit_floor(wanted_ns / (ran_ns + 1) / 2), 1, most_haste);
}

void StackProbe::review(const Process& process, pid_t id, const Thread& thread, Count now_ms) {
    auto found = threads_.find(id);
    if (found == threads_.end()) {
        const Budget switches(0, switches_per_ms, INT32_MAX, looked_ms_);
        found =
            threads_
                .emplace(
                    id, Followed{.switches = switches, .quiet = QuietThread(now_ms), .order = {.thread = id}})
                .first;
    }
    Followed& followed = found->second;
    const Count elapsed_ms = std::max<Count>(now_ms - looked_ms_, 1);
    const Count demand_ns = thread.cpu_ns + thread.queued_ns;
    const Count wanted_ms = excess(demand_ns, std::exchange(followed.demand_ns, demand_ns)) / ns_per_ms;
    const Count slices = excess(thread.slices, std::exchange(followed.slices, thread.slices));
    followed.seen_ms = now_ms;
    if (const auto order = followed.quiet.review(process, id, thread, now_ms, idle_.idle_from_ms());
        order && process.is_alive() && !process.is_in_other_recording)
        quiet_orders_.emplace_back(&followed, *order);
    const bool is_busy = thread.cpu_ns >= 5 * ns_per_ms && wanted_ms >= std::max<Count>(5, elapsed_ms / 50);
    if (is_busy) followed.busy_ms = now_ms;

    // One that is sampled for its waits pays for an event already.
    const Count switches = thread.sampler ? 0 : slices;
    const double weight = std::max(1.0, static_cast<double>(switches) / (switches_per_ms * elapsed_ms));
    if (followed.is_watched) followed.switches.spend(switches);
    if (weight > 1 && followed.switches.left(now_ms) < static_cast<std::int64_t>(switches))
        return drop(followed);
    if (weight == 1) followed.switches = Budget(0, switches_per_ms, INT32_MAX, now_ms);

    Order order = followed.order;
    order.pid = process.pid;
    order.named_ms = process.named_ms;
    order.rank = process.rank;
    order.weight = weight;
    order.haste = process.libraries.has_mpi() ? choose_haste(followed, thread) : 1;
    const bool has_changed = order.named_ms != followed.order.named_ms ||
                             order.weight != followed.order.weight || order.haste != followed.order.haste;
    if (!followed.is_watched || (has_changed && send(order))) followed.order = order;
    if (!followed.is_watched && is_busy) waiting_.push_back(&followed);
}

void StackProbe::ask_about_quiet(Count now_ms) {
    // The socket must keep room for the orders that cannot wait for the next poll.
    constexpr std::size_t most_at_once = 128;
    std::ranges::sort(quiet_orders_, {}, [](const auto& one) { return one.first->quiet.inspected_ms(); });
    std::size_t sent = 0;
    for (const auto& [followed, order] : quiet_orders_) {
        const bool is_routine = followed->quiet.is_routine(order);
        if (sent == most_at_once || (is_routine && routine_asks_.left(now_ms) <= 0) || !send(order)) continue;
        followed->quiet.note_sent(order);
        routine_asks_.spend(is_routine ? 1 : 0);
        ++sent;
    }
}

// One process at a time: that which has grown most since the last time.
void StackProbe::trace_growth(Count now_ms) {
    if (now_ms < next_growth_ms_) return;
    next_growth_ms_ = now_ms + std::clamp<Count>(now_ms / 4, 1000, 1'200'000);
    Order order{.kind = Order::Kind::trace_growth};
    Count most_kib = kib_per_mib;
    for (Process& process : tree_.processes()) {
        const Count kib = process.memory.resident.anonymous_kib;
        const Count before_kib = std::exchange(process.traced_kib, kib);
        if (before_kib == 0 || excess(kib, before_kib) < most_kib) continue;
        most_kib = kib - before_kib;
        order = {.kind = order.kind, .pid = process.pid, .named_ms = process.named_ms, .rank = process.rank};
    }
    const bool was_tracing = std::exchange(growth_ring_, {}).size() > 0;
    if (order.pid != 0 && LockedBytes::left() >= 2 * most_ring_bytes) {
        order.ring_bytes = most_ring_bytes;
        growth_ring_ = LockedBytes(most_ring_bytes + page_bytes());
    }
    if (order.ring_bytes > 0 && profiler_ == 0) {
        start_profiler();
        set_pace(now_ms);
    }
    if (was_tracing || order.ring_bytes > 0) send(order);
}

void StackProbe::watch_waiting(Count now_ms) {
    // A quarter is left for the buffers that find waits in MPI and OpenMP.
    const auto room = [this] {
        return std::min(excess(std::min(all_rings_bytes, spare_locked_bytes() / 4 * 3), locked_bytes_),
                        LockedBytes::left());
    };
    if (room() < waiting_.size() * most_ring_bytes) {
        for (auto& [id, followed] : threads_) {
            if (now_ms > followed.busy_ms + 2000) drop(followed);
        }
    }
    // Threads may start one by one, so the first must not take all.
    const Count most = std::max(room() / 4, (2 * least_ring_bytes) + page_bytes());
    const Count share = excess(std::min(room() / (waiting_.size() + (watched_ / 2)), most), page_bytes());
    const Count bytes =
        std::max(std::clamp(std::bit_floor(share), least_ring_bytes, most_ring_bytes), page_bytes());
    for (Followed* followed : waiting_) {
        const bool has_room = room() >= bytes + page_bytes();
        // Without a ring, Python is still read, and the lack is reported. But so many threads are enough.
        if (!has_room && locked_bytes_ > all_rings_bytes / 2) break;
        followed->order.ring_bytes = has_room ? bytes : 0;
        if (!send(followed->order)) break;
        followed->is_watched = true;
        followed->ring = LockedBytes(has_room ? bytes + page_bytes() : 0);
        ++watched_;
        locked_bytes_ += followed->ring.size();
    }
}

void StackProbe::set_pace(Count now_ms) {
    const Count elapsed_ms = std::max<Count>(now_ms - looked_ms_, 1);
    double busy_cpus = 0;
    Count rss_kib = 0;
    for (const Process& process : tree_.processes()) {
        busy_cpus += process.cpu_rate;
        rss_kib += process.stat.rss_kib;
    }
    const double hertz = std::min(now_ms < early_for_ms ? early_hertz : later_hertz,
                                  most_stacks_per_s / std::max(busy_cpus, 1.0));
    Order pace = pace_;
    const Count queued_ns =
        excess(tree_.whole().queued_ns, std::exchange(queued_ns_, tree_.whole().queued_ns));
    const double waiting_cpus = static_cast<double>(queued_ns) / static_cast<double>(elapsed_ms * ns_per_ms);
    pace.crowding = std::max<Count>(static_cast<Count>(waiting_cpus / std::max(busy_cpus, 1.0)), 1);
    pace.period_ns = static_cast<Count>(ns_per_s / std::max(hertz, 1.0));
    if (job_kib_) pace.unused_request_kib = excess(*job_kib_, rss_kib * pace.ranks_on_node);
    const bool has_changed =
        differs_by_a_quarter(pace.period_ns, pace_.period_ns) ||
        differs_by_a_quarter(pace.crowding, pace_.crowding) ||
        differs_by_a_quarter(pace.unused_request_kib.value_or(0), pace_.unused_request_kib.value_or(0));
    if (has_changed && send(pace)) pace_ = pace;
}

void StackProbe::poll(const Moment& moment) {
    if (socket_) take_answers();
    if (moment.is_last || (profiler_ != 0 && !socket_)) return;
    waiting_.clear();
    quiet_orders_.clear();
    idle_.poll(tree_.whole(), moment.now_ms);
    for (const Process& process : tree_.processes()) {
        for (const auto& [id, thread] : process.threads) {
            if (!thread.has_ended) review(process, id, thread, moment.now_ms);
        }
    }
    for (auto entry = threads_.begin(); entry != threads_.end();) {
        const bool has_ended = entry->second.seen_ms != moment.now_ms;
        if (has_ended || moment.now_ms > entry->second.busy_ms + 60'000) drop(entry->second);
        if (has_ended && entry->second.quiet.inspected_ms())
            send({.kind = Order::Kind::wake, .thread = entry->first, .quiet_from_ms = moment.now_ms});
        entry = has_ended ? threads_.erase(entry) : std::next(entry);
    }
    if (profiler_ == 0 && !(waiting_.empty() && quiet_orders_.empty())) start_profiler();
    set_pace(moment.now_ms);
    looked_ms_ = moment.now_ms;
    if (!waiting_.empty()) watch_waiting(moment.now_ms);
    ask_about_quiet(moment.now_ms);
    trace_growth(moment.now_ms);
    if (moment.signal)
        send({.kind = moment.signal == Count{SIGTERM} ? Order::Kind::save_at_once : Order::Kind::save});
}

void StackProbe::end(Ending& ending) {
    if (send({.kind = Order::Kind::end})) ::kill(profiler_, SIGCONT);
    const Count deadline_ms = journal_.now_ms() + last_answer_within_ms;
    while (socket_ && wait_readable(socket_.get(), excess(deadline_ms, journal_.now_ms()))) take_answers();
    if (socket_) {
        ::kill(profiler_, SIGKILL);
        journal_.note_source("stacks", journal::SourceState::failed,
                             "sextant-stacks did not answer at the end");
    }
    ending.recorder_cpu_ns += profiler_cpu_ns_;
    ending.recorder_kib += profiler_kib_;
}

}  // namespace sextant::recorder
