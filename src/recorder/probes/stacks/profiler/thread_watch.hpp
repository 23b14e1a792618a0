#pragma once

#include "recorder/perf_ring.hpp"
#include "recorder/probes/stacks/orders.hpp"
#include "recorder/probes/stacks/profiler/call_watch.hpp"
#include "recorder/probes/stacks/profiler/gil_watch.hpp"
#include "recorder/probes/stacks/profiler/standstill.hpp"
#include "recorder/probes/stacks/profiler/tally.hpp"

namespace sextant::recorder {

/// The latest stack of a process in which Python had called a library. That library's own threads work for
/// it.
struct PythonCall {
    Path python;
    Path native;
    Count time_ns = 0;
};

/// What the threads of one process share.
struct WatchedProcess {
    Subject subject;
    Count named_ms = 0;
    PythonCall call;
    GilWatch gil;
};

/// Takes one thread's stacks.
///
/// Its clock ticks once a period of its CPU time, but gives a sample only in user mode. So the ticks that are
/// missing were in the kernel.
class ThreadWatch {
public:
    ThreadWatch(const Order& order, std::shared_ptr<WatchedProcess> process, Locations& locations,
                Tally& tally, Notes& notes);

    /// Opens its ring, or opens it anew if Python has come or gone. True if its new descriptor is to be
    /// waited on.
    bool attach(Count period_ns);
    void update(const Order& order) { order_ = order; }
    void take_samples(Count period_ns);
    /// Counts the ticks that have given no sample. Python's stack can be read then too.
    void catch_up();
    void end_slice(Count now_ms) { standstill_.check(order_, now_ms); }
    /// It has used next to no CPU since then. It no longer spins, unless it has only been kept from a CPU.
    void fall_quiet(Count time_ms) {
        if (!read_state().value_or(Stat{}).is_running) standstill_.end(order_, time_ms);
    }
    void end_window() { calls_.end_window(order_); }
    /// It is no longer watched.
    void end(Count now_ms);
    void forget_locations();

    /// When catch_up() is next worth a call, on the monotonic clock; for Python alone.
    [[nodiscard]] MaybeCount due_ns() const;
    /// The CPU time after which take_samples() is needed; but for Python, whose descriptor says so.
    [[nodiscard]] MaybeCount fills_in_ns() const;
    /// When its next sample was expected, on the monotonic clock.
    [[nodiscard]] Count expected_ns() const { return due_ns_; }
    /// -1 without perf.
    [[nodiscard]] int descriptor() const { return ring_ ? ring_->descriptor() : -1; }
    [[nodiscard]] WatchedProcess& process() const { return *process_; }

private:
    void take_sample(std::span<const Count> words);
    Path python_sample(const Snapshot& snapshot, Count time_ns, Count sample_clock_ns);
    Path worker_sample(const Snapshot& snapshot, Count time_ns);
    Count believable_kernel_ns(Count missed_ns, const std::optional<Stat>& stat);
    void count_kernel(Path callers, Count ns);
    void count(const Path& path, Count ns, Count samples);
    [[nodiscard]] Path sure_callers() const;
    [[nodiscard]] Count read_clock_ns();
    std::optional<Stat> read_state() { return parse_stat(stat_.read().value_or("")); }

    Order order_;
    std::shared_ptr<WatchedProcess> process_;
    Locations& locations_;
    Tally& tally_;
    pid_t inner_id_;
    ProcFile stat_, times_;
    std::unique_ptr<PerfRing> ring_;
    std::optional<bool> is_for_python_;
    Standstill standstill_;
    CallWatch calls_;

    Count capacity_ = 0;  ///< Of the ring, in samples.
    Count period_ns_ = 0;
    Count clock_ns_ = 0;   ///< At the last tick that was counted.
    Count kernel_ns_ = 0;  ///< The thread's system time when watching began, and what has been counted since.
    Count due_ns_ = 0, pause_ns_ = 0;
    Count samples_ = 0, samples_since_kernel_ = 0;
    Count samples_since_call_ = UINT32_MAX;
    bool follows_loss_ = false;
    std::deque<Path> recent_;
};

}  // namespace sextant::recorder
