#pragma once

#include "recorder/probes/stacks/orders.hpp"
#include "recorder/tree.hpp"

namespace sextant::recorder {

/// Since when a tree has done no work, but perhaps spun in MPI or OpenMP.
class IdleClock {
public:
    void poll(const Account& whole, Count now_ms);
    [[nodiscard]] Count idle_from_ms() const { return idle_from_ms_; }

private:
    Count cpu_ns_ = 0, spun_ns_ = 0, looked_ms_ = 0, idle_from_ms_ = 0;
};

/// Decides when a thread that does no work is asked what it waits for. One that never runs is asked once, and
/// one that wakes now and then ever less often.
class QuietThread {
public:
    explicit QuietThread(Count now_ms) : quiet_from_ms_(now_ms), still_from_ms_(now_ms), looked_ms_(now_ms) {}

    /// The order that is due, if any. It stays due until note_sent().
    std::optional<Order> review(const Process& process, pid_t id, const Thread& thread, Count now_ms,
                                Count idle_from_ms);
    void note_sent(const Order& order);
    [[nodiscard]] MaybeCount inspected_ms() const { return inspected_ms_; }
    /// It only asks again, of a thread that has stirred.
    [[nodiscard]] bool is_routine(const Order& order) const {
        return order.kind == Order::Kind::inspect && inspected_ms_ && (was_tree_idle_ || !order.is_tree_idle);
    }

private:
    Count quiet_from_ms_, still_from_ms_, looked_ms_;
    Count cpu_ns_ = 0, demand_ns_ = 0;
    MaybeCount inspected_ms_;
    Count pause_ms_ = 0;
    bool was_tree_idle_ = false;
};

}  // namespace sextant::recorder
