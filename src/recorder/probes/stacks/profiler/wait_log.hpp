#pragma once

#include "recorder/probes/stacks/orders.hpp"
#include "recorder/probes/stacks/profiler/blockage.hpp"
#include "recorder/probes/stacks/profiler/notes.hpp"

namespace sextant::recorder {

/// Notes where each quiet thread waits, and when it no longer does.
class WaitLog {
public:
    explicit WaitLog(Notes& notes) : notes_(notes) {}

    /// Whether it still sleeps or polls where it did, which is far cheaper to tell than to inspect it.
    [[nodiscard]] bool repeats(const Order& order, const Descriptor& door) const;
    void inspect(const Order& order, Subject& subject, Count now_ms);
    void wake(pid_t thread, Count now_ms);

private:
    struct Open {
        Blockage blockage;
        Count sp = 0, pc = 0;
        Order order;
        Count from_ms = 0, seen_ms = 0;
    };

    void poll(const Order& order, Subject& subject, Count now_ms);

    Notes& notes_;
    Holders holders_;
    std::map<pid_t, Open> open_;
};

}  // namespace sextant::recorder
