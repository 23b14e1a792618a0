#pragma once

#include "recorder/tree.hpp"

namespace sextant::recorder {

/// Writes the thread and placement records.
class ThreadLog {
public:
    explicit ThreadLog(JournalWriter& journal) : journal_(journal) {}

    /// After each look, while ended threads are still known.
    void update(Tree& tree);
    /// With each sample.
    void log(Tree& tree, Count now_ms, bool is_last);

private:
    void log_thread(const Tree& tree, const Process& process, pid_t id, Thread& thread);
    void log_placement(Tree& tree, Count now_ms);

    JournalWriter& journal_;
    Count threads_logged_ = 0;
    Count next_log_ms_ = 0;
    Count placed_ms_ = 0;
    std::string placement_;
};

}  // namespace sextant::recorder
