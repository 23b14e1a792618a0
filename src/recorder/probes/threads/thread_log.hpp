#pragma once

#include "recorder/probes/probe.hpp"

namespace sextant::recorder {

/// Writes the thread and placement records.
class ThreadLog final : public Probe {
public:
    explicit ThreadLog(const Scene& scene) : journal_(scene.journal), tree_(scene.tree) {}

    void poll(const Moment& moment) override;
    void sample(const Moment& moment) override;

private:
    void log_thread(const Process& process, pid_t id, Thread& thread);
    void log_placement(Count now_ms);

    JournalWriter& journal_;
    Tree& tree_;
    Count threads_logged_ = 0;
    Count next_log_ms_ = 0;
    Count placed_ms_ = 0;
    std::string placement_;
};

}  // namespace sextant::recorder
