#pragma once

#include "recorder/probes/memory/memory.hpp"

namespace sextant::recorder {

struct Program {
    Count first_ms = 0, seen_ms = 0;
    Count count = 0;
    Count cpu_ns = 0, brief_cpu_ns = 0, read_bytes = 0, write_bytes = 0;
    MemoryLevel memory;
    Count peak_kib = 0;
    std::string logged;  ///< Its latest record, but for the time.
    bool was_running = false;
};

/// Divides the tree's use among program names. A child that lives between two samples counts among its
/// parent's brief children, and a process's last moments are estimated from its parent's total.
class Programs final : public Probe {
public:
    explicit Programs(const Scene& scene);

    void poll(const Moment& moment) override;
    void sample(const Moment& moment) override;

private:
    Program& count_process(const std::string& name, Count start_ns, Count now_ms);
    void credit(Process& process);
    void take_reaped(const Reaped& reaped, Count now_ms);
    void estimate_last_moments(Count now_ms);
    void credit_brief_children();

    JournalWriter& journal_;
    Tree& tree_;
    std::string command_;  ///< For one that ends before it is seen.
    Count origin_ns_;      ///< On the clock that processes' start times use.
    std::map<std::string, Program> by_name_;
    Count credited_ns_ = 0;
    Count samples_ = 0;
};

}  // namespace sextant::recorder
