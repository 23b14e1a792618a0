#pragma once

// A probe measures one thing. Each has a folder here, and a line in probes.cpp.

#include <memory>
#include <span>
#include <vector>

#include "recorder/identity.hpp"
#include "recorder/tree.hpp"

namespace sextant::recorder {

struct PipeEnd {
    std::string pipe;  ///< As /proc names it.
    bool writes = false;
};

/// What a probe is made from. All of it outlives the probe.
struct Scene {
    const Options& options;
    const Launch& launch;
    const Identity& identity;
    const std::string& command;         ///< The program's name; empty if it ended unseen.
    const std::vector<PipeEnd>& pipes;  ///< That the command inherited.
    const Descriptor& door;             ///< For open_memory().
    JournalWriter& journal;
    Tree& tree;
};

/// One poll of the tree. Some polls are followed by a sample, which is what the journal gets.
struct Moment {
    Count now_ms = 0;
    bool is_due = false;  ///< It is the time for a sample. Signals and peaks bring samples in between.
    bool is_last = false;
    std::span<const Reaped> reaped;  ///< Since the poll before.
    MaybeCount signal;               ///< That the job has just got.
    MaybeCount next_ms;              ///< In a sample but the last: until the next.
};

/// What the probes add to the end record.
struct Ending {
    Count largest_process_kib = 0;
    Count left_running = 0;
    Count recorder_cpu_ns = 0, recorder_kib = 0;
};

/// Polls are spaced by what they cost. Work that is dearer than reading a few files of /proc for each process
/// is paid from a Budget, and work that can block or crash belongs in a process of its own.
class Probe {
public:
    Probe() = default;
    Probe(const Probe&) = delete;
    Probe& operator=(const Probe&) = delete;
    virtual ~Probe() = default;

    /// After the tree has been read.
    virtual void poll(const Moment& /*moment*/) {}
    /// Whether what it has seen cannot wait for the next sample.
    [[nodiscard]] virtual bool wants_sample() const { return false; }
    virtual void sample(const Moment& /*moment*/) {}
    /// After the last sample.
    virtual void end(Ending& /*ending*/) {}

    /// Whether it has more to watch after the command has ended. It then does so where nobody waits for it.
    [[nodiscard]] virtual bool lingers() const { return false; }
    virtual void linger(Count /*end_ms*/) {}
};

/// In the order in which they are called.
std::vector<std::unique_ptr<Probe>> make_probes(const Scene& scene);

}  // namespace sextant::recorder
