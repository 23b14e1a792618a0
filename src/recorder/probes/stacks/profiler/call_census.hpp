#pragma once

#include "recorder/probes/stacks/profiler/file_calls.hpp"
#include "recorder/probes/stacks/profiler/tripwire.hpp"

namespace sextant::recorder {

/// Counts a thread's calls on files, as the kernel counts only reads and writes. A CPU has four debug
/// registers, so the functions take turns.
class CallCensus {
public:
    void begin(Subject& subject);
    /// Gives the next functions their turn, if that is due.
    void go_on(pid_t thread, const PerfRing& ring, Count now_ms);
    void stop() {
        waiting_.clear();
        tripwires_.clear();
    }
    /// Null unless a sample with this address is one of its own.
    [[nodiscard]] const FileCall* call_at(Count address) const;
    /// Calls that read or write no data, for each second of CPU time. Counting slows them, so it is a lower
    /// bound. Nothing if none could be counted.
    [[nodiscard]] std::optional<double> metadata_rate() const;

private:
    std::map<Count, const FileCall*> calls_;
    std::vector<Count> waiting_;
    std::map<Count, Tripwire> tripwires_;
    Count turn_ends_ms_ = 0;
    std::map<std::string_view, double> rates_;
};

}  // namespace sextant::recorder
