#pragma once

#include <string>
#include <vector>

#include "sextant/model/recording.hpp"

namespace sextant::analysis {

using WaitList = std::vector<const profile::RecordedWait*>;

/// What a wait is for, in the order in which each is likely to be the cause of the others.
enum class WaitKind : std::uint8_t {
    storage,
    stopped,
    file_lock,
    mutex,
    mpi,
    named_pipe,
    condition,
    input,
    sleep,
    routine
};

WaitKind kind_of(const profile::RecordedWait& wait);

/// Threads that wait at one site for one thing.
struct WaitGroup {
    WaitList members;
    std::string holder;  ///< "thread 123 in flush_log", "process 812 (make)", or empty.
    double wait_s = 0;   ///< The longest of any.

    [[nodiscard]] const profile::RecordedWait& first() const { return *members.front(); }
    /// "0,2-63"; empty if none is a rank.
    [[nodiscard]] std::string ranks() const;
};

/// The likeliest causes first, and of one kind the small groups.
std::vector<WaitGroup> group_waits(const WaitList& waits);

/// Those that began by its start, and lasted to its end. `recording` may be null.
WaitList waits_throughout(const profile::Recording* recording, profile::Period period);
WaitList all_waits(const profile::Recording* recording);

/// For storage, a lock, a rank or a FIFO, and for a fifth of the recording or more. The longest first.
std::vector<WaitGroup> long_waits(const profile::Recording* recording);

/// The wait of the thread that holds what this one wants, or of that process's main thread. Null if none.
const profile::RecordedWait* holders_wait(const profile::RecordedWait& wait, const WaitList& among);

/// Threads of which each waits for the next, and the last for the first. Empty if there are none.
WaitList find_cycle(const WaitList& waits);

}  // namespace sextant::analysis
