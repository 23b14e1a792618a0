#pragma once

#include "recorder/probes/stacks/orders.hpp"
#include "recorder/probes/stacks/profiler/call_census.hpp"
#include "recorder/probes/stacks/profiler/notes.hpp"

namespace sextant::recorder {

/// Finds a thread's tiny reads and writes, and its storms of calls on files. It does nothing until the thread
/// spends much of its time in the kernel. Then places come from the census, and from samples of the clock
/// that fall just after a call.
class CallWatch {
public:
    CallWatch(Locations& locations, Notes& notes) : locations_(locations), notes_(notes) {}

    void add_time(Count ns, bool is_in_kernel);
    /// After each reading of the ring.
    void go_on(const Order& thread, Subject& subject, const PerfRing& ring);
    [[nodiscard]] const FileCall* counted_call_at(Count address) const { return census_.call_at(address); }
    /// `call` is null for a sample of the clock.
    void take_sample(const Order& thread, Subject& subject, const Snapshot& snapshot, const Path& path,
                     const FileCall* call);
    void end_window(const Order& thread);

private:
    struct Site {
        journal::CallKind kind = journal::CallKind::other;
        Path path;
        std::string_view call;
        std::string file;
        Count bytes = 0, error = 0;

        auto operator<=>(const Site&) const = default;
    };
    struct Counters {
        Count time_ms = 0, cpu_ns = 0, kernel_ns = 0, faults = 0, reads = 0, writes = 0, bytes = 0;
    };
    struct Window {
        Count sampled_ns = 0, kernel_ns = 0;
        std::optional<Counters> start;  ///< From when it was much in the kernel.
        Counters latest;
        bool has_census = false;
        std::map<Site, Count> samples;
        std::map<journal::CallKind, Count> seen, harmless;  ///< Samples; the second are large, or of no file.
    };
    struct Estimate {
        double calls = 0;
        bool is_counted = true;
    };

    static std::optional<Counters> read_counters(const Order& thread);
    Estimate calls_of(journal::CallKind kind, const Counters& start);
    void note_sites(const Order& thread, journal::CallKind kind, Note note, Count kernel_ms,
                    MaybeCount per_s);
    std::string folder_of(std::string_view path);

    Locations& locations_;
    Notes& notes_;
    CallCensus census_;
    Window window_;
    Count windows_to_skip_ = 0, pause_windows_ = 0;
    std::map<std::string, bool, std::less<>> is_folder_;
};

}  // namespace sextant::recorder
