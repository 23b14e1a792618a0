#pragma once

// perf events watch only user mode here, which is all that an ordinary user may.

#include <linux/perf_event.h>

#include <memory>
#include <span>

#include "recorder/system.hpp"

namespace sextant::recorder {

/// A software event or a breakpoint on one thread. Sets errno if it is refused.
Descriptor open_event(perf_event_attr attributes, pid_t thread);

/// Why perf_event_open or mapping its buffer failed with this errno, for the user.
std::string perf_refusal(int error);

/// The samples of an event on a thread: by default, of its CPU clock.
class PerfRing {
public:
    /// `bytes` is a power of two; a page more is locked. Null, with errno set, if it is refused.
    static std::unique_ptr<PerfRing> open(perf_event_attr attributes, pid_t thread, Count bytes);
    PerfRing(Descriptor event, std::span<std::byte> mapping) : event_(std::move(event)), mapping_(mapping) {}
    PerfRing(const PerfRing&) = delete;
    PerfRing& operator=(const PerfRing&) = delete;
    ~PerfRing();

    /// Visits each new record's header, and the words after it.
    void drain(const std::function<void(const perf_event_header&, std::span<const Count>)>& visit);
    /// The wait for the next sample starts anew.
    void set_period(Count period_ns);
    /// How long the thread has run since this was opened, in the kernel too.
    [[nodiscard]] Count clock_ns() const;
    [[nodiscard]] int descriptor() const { return event_.get(); }

private:
    Descriptor event_;
    std::span<std::byte> mapping_;
};

}  // namespace sextant::recorder
