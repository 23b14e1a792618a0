#include "recorder/probes/files/blocked_clock.hpp"

namespace sextant::recorder {
namespace {

// A thread's state is read only if it has run since, and not nearly all the time.
bool is_blocked_now(const Process& process, pid_t id, Thread& thread, Count elapsed_ms) {
    if (id == process.pid) return process.stat.is_blocked;
    const Count demand_ns = thread.cpu_ns + thread.queued_ns;
    const Count wanted_ns = excess(demand_ns, std::exchange(thread.state_demand_ns, demand_ns));
    if (wanted_ns == 0) return thread.is_blocked;
    if (wanted_ns > elapsed_ms * ns_per_ms / 10 * 9) return false;
    if (!thread.state) thread.state.emplace(task_path(process.pid, id, "stat"));
    return parse_stat(thread.state->read().value_or("")).value_or(Stat{}).is_blocked;
}

}  // namespace

void BlockedClock::poll(const Moment& moment) {
    const Count elapsed_ms = moment.now_ms - std::exchange(looked_ms_, moment.now_ms);
    for (Process& process : tree_.processes()) {
        for (auto& [id, thread] : process.threads) {
            thread.is_blocked = !thread.has_ended && is_blocked_now(process, id, thread, elapsed_ms);
            if (thread.is_blocked) tree_.whole().blocked_ms += elapsed_ms;
        }
    }
}

}  // namespace sextant::recorder
