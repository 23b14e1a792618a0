#pragma once

#include <map>

#include "recorder/system.hpp"

namespace sextant::recorder {

/// Who has what a thread waits for. Zeros where that is unknown.
struct Holder {
    pid_t pid = 0, thread = 0;

    bool operator==(const Holder&) const = default;
};

/// Only holders on this node can be found.
class Holders {
public:
    /// Of the file lock that a process waits for.
    static Holder of_lock(pid_t waiter);
    /// Of a pipe's other end, among the user's own processes. `link` is the pipe as /proc names it.
    Holder of_pipe(const std::string& link, bool is_writing_end, pid_t waiter);

private:
    void scan(pid_t near);

    std::multimap<std::pair<std::string, bool>, pid_t> ends_;
    Count scanned_ms_ = 0;
};

}  // namespace sextant::recorder
