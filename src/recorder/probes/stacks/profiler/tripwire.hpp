#pragma once

#include "recorder/perf_ring.hpp"

namespace sextant::recorder {

/// Counts how often a thread passes an address, with one of the CPU's debug registers. It changes nothing in
/// the program and sends it no signal. Each pass costs up to 10 µs, so it turns itself off after a few.
class Tripwire {
public:
    struct Reading {
        Count passes = 0;
        Count cpu_ns = 0;  ///< The thread's, while it was on.
    };

    /// Counts one pass.
    Tripwire(pid_t thread, Count address);
    /// Also gives `ring` a few samples, with the address where the clock's samples have the clock.
    Tripwire(pid_t thread, Count address, const PerfRing& ring);

    /// Nothing where the kernel or the CPU has none to give.
    [[nodiscard]] std::optional<Reading> read() const;

private:
    Descriptor event_;
};

}  // namespace sextant::recorder
