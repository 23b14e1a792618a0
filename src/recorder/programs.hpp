#pragma once

#include <span>

#include "recorder/memory.hpp"
#include "recorder/messages.hpp"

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

/// Divides the tree's use among program names.
class Programs {
public:
    Programs();

    /// For a command that ends before it is seen.
    void name_command(const std::string& name) { command_ = name.empty() ? "?" : name; }
    /// After each look.
    void update(Tree& tree, std::span<const Reaped> reaped, Count now_ms, bool is_last);
    /// Writes those that started or stopped, and with `all_changes` any that changed.
    void log(JournalWriter& journal, bool all_changes);

private:
    Program& count_process(const std::string& name, Count start_ns, Count now_ms);
    void credit(Process& process);
    void take_reaped(Tree& tree, const Reaped& reaped, Count now_ms);
    void estimate_last_moments(Tree& tree, Count now_ms);
    void credit_brief_children(Tree& tree);

    std::string command_;
    Count origin_ns_;  ///< On the clock that processes' start times use.
    std::map<std::string, Program> by_name_;
    Count credited_ns_ = 0;
};

}  // namespace sextant::recorder
