#pragma once

#include "recorder/budget.hpp"
#include "recorder/probes/probe.hpp"

namespace sextant::recorder {

/// Keeps each process's share of memory up to date.
///
/// Resident sizes are cheap, and are read whenever they may have changed. How pages are shared costs about 25
/// ms for each GiB and holds up the process, so it is read only when it is in doubt, and within a budget.
class MemoryMeter final : public Probe {
public:
    explicit MemoryMeter(const Scene& scene);

    void poll(const Moment& moment) override;
    void end(Ending& ending) override;

private:
    void read_resident(Process& process, const Process* parent);
    bool read_sharing();

    JournalWriter& journal_;
    Tree& tree_;
    Count doubt_kib_ = 0;  ///< How wrong the shares may have become since sharing was read.
    Budget sharing_ns_;
    Count largest_process_kib_ = 0;
};

/// The memory of some processes together, at one poll.
struct MemoryLevel {
    Count kib = 0, file_kib = 0, shared_kib = 0, rss_kib = 0, huge_kib = 0, swap_kib = 0, virtual_kib = 0;
    Count processes = 0, threads = 0;
    bool is_rss = false;

    void add(const Process& process);
    /// The most that they are known to have held together since the poll before.
    [[nodiscard]] Count peak_kib() const { return std::max(kib, held_throughout_kib_ + highest_spike_kib_); }

private:
    Count held_throughout_kib_ = 0;
    Count highest_spike_kib_ = 0;
};

}  // namespace sextant::recorder
