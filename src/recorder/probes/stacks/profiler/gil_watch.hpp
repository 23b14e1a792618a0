#pragma once

#include <map>

#include "recorder/probes/stacks/orders.hpp"
#include "recorder/probes/stacks/profiler/notes.hpp"
#include "recorder/probes/stacks/profiler/subject.hpp"

namespace sextant::recorder {

/// Counts the threads of one process that wait for the GIL while another runs.
class GilWatch {
public:
    void add_thread(pid_t thread) { threads_.push_back(thread); }
    void remove_thread(pid_t thread) { std::erase(threads_, thread); }
    [[nodiscard]] bool has_no_threads() const { return threads_.empty(); }

    /// `path` is what `running` has just been seen to run.
    void take_sample(const Order& running, Subject& subject, const Path& path, Count now_ms);
    void end_window(Notes& notes, Count now_ms);

private:
    struct Window {
        Note note{journal::Type::gil};
        pid_t pid = 0;
        Count polls = 0, contended = 0;
        double waiters = 0;  ///< Added up over the polls.
        std::map<pid_t, Count> waits;
    };

    std::vector<pid_t> threads_;
    std::size_t next_ = 0;
    Count next_look_ms_ = 0;
    Window window_;
};

}  // namespace sextant::recorder
