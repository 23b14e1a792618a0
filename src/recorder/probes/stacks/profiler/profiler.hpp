#pragma once

#include "recorder/probes/stacks/profiler/growth_trace.hpp"
#include "recorder/probes/stacks/profiler/thread_watch.hpp"
#include "recorder/probes/stacks/profiler/wait_log.hpp"

namespace sextant::recorder {

/// Takes the stacks of the threads that the sampler names, and sends it a window of them now and then.
class Profiler {
public:
    explicit Profiler(Descriptor door);

    /// Until the sampler says so, or has gone.
    [[noreturn]] void run();

private:
    /// False at the end.
    bool obey(const Order& order);
    std::shared_ptr<WatchedProcess> process_of(const Order& order);
    void watch(const Order& order);
    void inspect(const Order& order);
    void trace_growth(const Order& order);
    void drop(pid_t thread);
    void close_unused_objects();
    void write_notes();
    void serve(pid_t thread, ThreadWatch& watch);
    /// Returns when to do so again, on the monotonic clock.
    Count do_what_is_due();
    void keep_to_budget();
    void end_slice(bool ends_window);
    void write_window(Count to_ms, bool is_regular);
    void report_cost() const;
    [[nodiscard]] Count period_ns() const {
        return static_cast<Count>(stretch_ * static_cast<double>(pace_.period_ns));
    }
    [[nodiscard]] Count now_ms() const { return monotonic_ms() - pace_.origin_ms; }

    Descriptor door_, events_;
    Order pace_;
    Objects objects_;
    Locations locations_;
    Tally tally_;
    Namer namer_;
    WindowWriter writer_;
    Notes notes_;
    WaitLog waits_{notes_};
    GrowthTrace growth_{notes_};
    std::map<pid_t, std::weak_ptr<WatchedProcess>> processes_;
    std::map<pid_t, ThreadWatch> threads_;
    std::vector<std::shared_ptr<WatchedProcess>> inspected_;  ///< Until their notes are written.

    Budget cpu_ns_{80 * ns_per_ms, 6000, 80 * ns_per_ms};  ///< 0.6% of a core.
    Count charged_ms_ = 0, charged_ns_ = 0;
    double stretch_ = 1;
    Count drained_ns_ = 0, nap_ns_ = 0;  ///< All rings are read at once, before the first is full.
    Count window_from_ms_ = 0, slice_from_ms_ = 0;
    Count window_due_ms_ = 0, slice_due_ms_ = 0;
    std::int64_t early_windows_left_ = 8;
};

}  // namespace sextant::recorder
