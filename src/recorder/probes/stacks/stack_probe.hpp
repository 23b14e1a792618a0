#pragma once

#include <unordered_map>

#include "recorder/budget.hpp"
#include "recorder/job_limits.hpp"
#include "recorder/probes/probe.hpp"
#include "recorder/probes/stacks/quiet_thread.hpp"

namespace sextant::recorder {

/// Chooses the threads whose stacks are taken, and how often. sextant-stacks takes them, as it reads the
/// job's files and memory, which may block or mislead it.
class StackProbe final : public Probe {
public:
    explicit StackProbe(const Scene& scene);

    void poll(const Moment& moment) override;
    void end(Ending& ending) override;

private:
    struct Followed {
        Budget switches;
        QuietThread quiet;
        Count demand_ns = 0, slices = 0;              ///< At the previous poll.
        Count paced_cpu_ns = 0, paced_demand_ns = 0;  ///< When its haste was last chosen.
        Count busy_ms = 0, seen_ms = 0;
        bool is_watched = false;
        Order order;
        LockedBytes ring;
    };

    static Count choose_haste(Followed& followed, const Thread& thread);
    void review(const Process& process, pid_t id, const Thread& thread, Count now_ms);
    void ask_about_quiet(Count now_ms);
    void trace_growth(Count now_ms);
    void watch_waiting(Count now_ms);
    void drop(Followed& followed);
    void set_pace(Count now_ms);
    bool send(Order order);
    void start_profiler();
    void take_answers();
    void note_standing(std::string_view wait);
    void take(journal::Type type, std::string_view payload);

    JournalWriter& journal_;
    Tree& tree_;
    const Descriptor& door_;
    MaybeCount job_kib_;
    Descriptor socket_;
    pid_t profiler_ = 0;
    Order pace_{.kind = Order::Kind::pace};
    std::unordered_map<pid_t, Followed> threads_;
    std::vector<Followed*> waiting_;
    std::vector<std::pair<Followed*, Order>> quiet_orders_;
    IdleClock idle_;
    Budget routine_asks_{8, 0.002, 8};
    LockedBytes growth_ring_;
    Count next_growth_ms_ = 1000;
    Count watched_ = 0, locked_bytes_ = 0;
    Count looked_ms_ = 0, queued_ns_ = 0;
    Count profiler_cpu_ns_ = 0, profiler_kib_ = 0;
};

}  // namespace sextant::recorder
