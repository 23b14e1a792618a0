#pragma once

// The kernel does not say whether a signal was sent to one process, to its group or to a whole step. So
// processes in different places, with all signals blocked, report what they get, and the relay compares.

#include <csignal>
#include <optional>

#include "recorder/messages.hpp"

namespace sextant::recorder {

struct Sighting {
    int signal = 0;
    int code = 0;  ///< As si_code: above 0 if the kernel or a terminal sent it.
    pid_t sender = 0;
    Count value = 0;  ///< What sigqueue gave it.
    Count time_ms = 0;
};

/// Between the relay and a witness.
struct Word {
    enum class Kind : std::uint8_t {
        sighting,
        started,    ///< `number` is the id of the command's parent.
        roll_call,  ///< Sent back once all earlier signals have been reported.
        stop,       ///< Asks the stand-in to stop by the signal in `number`.
        resumed,
        ended,  ///< `number` is the command's wait status. It also dismisses the adopter.
        stay    ///< Asks a witness to stay behind; see leftovers.hpp.
    };
    Kind kind = Kind::sighting;
    int number = 0;
    Sighting sighting;
};

/// The signals that this process gets.
class SignalQueue {
public:
    SignalQueue();
    [[nodiscard]] int descriptor() const { return descriptor_.get(); }
    /// Never waits, and leaves out the news of children.
    std::optional<Sighting> take();

private:
    Descriptor descriptor_;
};

class Witness {
public:
    /// `tend_children` is called whenever one may have changed, and before each answer.
    explicit Witness(
        Descriptor socket, std::function<void()> tend_children = [] {})
        : socket_(std::move(socket)), tend_children_(std::move(tend_children)) {}

    /// Reports signals and answers roll calls. Returns any other word; or nothing, once the relay has gone or
    /// one of the `others` is readable.
    std::optional<Word> serve(std::array<int, 2> others = {-1, -1});
    void answer(Word::Kind kind);
    void hang_up() { socket_ = {}; }
    [[nodiscard]] bool is_connected() const { return static_cast<bool>(socket_); }

private:
    void report();

    Descriptor socket_;
    std::function<void()> tend_children_;
    SignalQueue signals_;
};

/// Removes a blocked signal that is waiting for this process.
void discard_signal(int signal);
/// Lets a blocked signal have its default effect on this process.
void suffer(int signal);
/// Whether a blocked signal is waiting for that process.
bool is_pending(pid_t pid, int signal);

}  // namespace sextant::recorder
