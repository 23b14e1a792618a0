#pragma once

#include "recorder/probes/probe.hpp"

namespace sextant::recorder {

/// Estimates for how long threads were blocked on storage, from their state at each poll. The kernel's own
/// count of it is off by default, and leaves out network file systems.
class BlockedClock final : public Probe {
public:
    explicit BlockedClock(const Scene& scene) : tree_(scene.tree) {}

    void poll(const Moment& moment) override;

private:
    Tree& tree_;
    Count looked_ms_ = 0;
};

}  // namespace sextant::recorder
