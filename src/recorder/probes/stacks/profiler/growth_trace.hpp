#pragma once

#include <sched.h>

#include <unordered_map>

#include "recorder/perf_ring.hpp"
#include "recorder/probes/stacks/profiler/notes.hpp"
#include "recorder/probes/stacks/profiler/thread_watch.hpp"

namespace sextant::recorder {

/// Finds where a growing process first touches the memory that it keeps. For a brief burst it takes the
/// address of each page fault of one thread, and the stack of some. A sampled page counts if nothing faults
/// on it again, and it is still resident later: so buffers that come and go do not.
class GrowthTrace {
public:
    explicit GrowthTrace(Notes& notes) : notes_(notes) {}

    /// Ends the burst before, and begins one unless `process` is null.
    void begin(const Order& order, std::shared_ptr<WatchedProcess> process, Count now_ms);
    /// Readable when take_faults() is due; -1 between bursts.
    [[nodiscard]] int descriptor() const { return ring_ ? ring_->descriptor() : -1; }
    void take_faults(Count now_ms);
    void stop(Count now_ms);
    /// Notes all that it can, and then holds no location.
    void end(Count now_ms);

private:
    struct Touch {
        Path path;  ///< Empty if it could not be read in time.
        Count bytes = 0;
    };
    struct Burst {
        Order order;
        Count from_ms = 0, to_ms = 0, from_kib = 0, to_kib = 0;
        Count touched_kib = 0;  ///< What the sampled pages stood for at its end.
        Count period = 1, samples = 0, checks = 0;
        std::unordered_map<Count, Touch> touches;  ///< By page.
    };

    pid_t choose_thread(pid_t pid, Count& period);
    bool has_stayed_at_fault(int cpu, Count time_ns);
    void take_stack(std::span<const Count> words);
    static Count kib_of(const Burst& burst);
    static void check_residence(Burst& burst);
    /// Notes the earlier burst's pages, if they have been found resident twice.
    void conclude(Count now_ms);

    Notes& notes_;
    std::shared_ptr<WatchedProcess> process_;
    std::unique_ptr<PerfRing> ring_;
    Descriptor every_fault_;
    Burst burst_, earlier_;
    pid_t inner_id_ = 0;
    std::optional<cpu_set_t> usual_cpus_;
    bool has_page_sizes_ = true;
    std::map<pid_t, Count> faults_by_thread_;
    Count turn_ = 0, last_page_ = 0;
};

}  // namespace sextant::recorder
