#include "recorder/probes/stacks/quiet_thread.hpp"

namespace sextant::recorder {

void IdleClock::poll(const Account& whole, Count now_ms) {
    const Count spun_ns = whole.waits.mpi_ns + whole.waits.openmp_ns;
    const Count used_ns = excess(whole.usage.cpu_ns, std::exchange(cpu_ns_, whole.usage.cpu_ns));
    const Count useful_ns = excess(used_ns, excess(spun_ns, std::exchange(spun_ns_, spun_ns)));
    const Count elapsed_ns = (now_ms - std::exchange(looked_ms_, now_ms)) * ns_per_ms;
    if (useful_ns > (elapsed_ns / 20) + (used_ns / 20)) idle_from_ms_ = now_ms;
}

std::optional<Order> QuietThread::review(const Process& process, pid_t id, const Thread& thread, Count now_ms,
                                         Count idle_from_ms) {
    const Count demand_ns = thread.cpu_ns + thread.queued_ns;
    if (std::exchange(demand_ns_, demand_ns) != demand_ns) still_from_ms_ = now_ms;
    const Count elapsed_ns = (now_ms - std::exchange(looked_ms_, now_ms)) * ns_per_ms;
    const Count ran_ns = excess(thread.cpu_ns, std::exchange(cpu_ns_, thread.cpu_ns));
    if (ran_ns > std::max(elapsed_ns / 100, ns_per_ms)) quiet_from_ms_ = now_ms;

    if (inspected_ms_ && quiet_from_ms_ > *inspected_ms_)
        return Order{.kind = Order::Kind::wake, .thread = id, .quiet_from_ms = quiet_from_ms_};
    // The longer a job has run, the less a short wait matters. While others work, it matters still less.
    const Count idle_patience_ms = std::clamp<Count>(now_ms / 20, 1500, 300'000);
    const bool is_tree_idle = now_ms >= idle_from_ms + idle_patience_ms;
    const Count patience_ms =
        is_tree_idle ? idle_patience_ms : std::clamp<Count>(now_ms / 4, 3000, 3'600'000);
    const bool has_news = !inspected_ms_ || (is_tree_idle && !was_tree_idle_) ||
                          (still_from_ms_ > *inspected_ms_ && now_ms >= *inspected_ms_ + pause_ms_);
    if (!has_news || now_ms < quiet_from_ms_ + patience_ms) return std::nullopt;
    return Order{.kind = Order::Kind::inspect,
                 .pid = process.pid,
                 .thread = id,
                 .named_ms = process.named_ms,
                 .rank = process.rank,
                 .quiet_from_ms = quiet_from_ms_,
                 .still_from_ms = still_from_ms_,
                 .is_tree_idle = is_tree_idle};
}

void QuietThread::note_sent(const Order& order) {
    const bool inspects = order.kind == Order::Kind::inspect;
    inspected_ms_ = inspects ? MaybeCount(looked_ms_) : std::nullopt;
    pause_ms_ = inspects ? std::clamp<Count>(2 * pause_ms_, 2000, std::max<Count>(looked_ms_ / 4, 8000)) : 0;
    was_tree_idle_ = order.is_tree_idle;
}

}  // namespace sextant::recorder
