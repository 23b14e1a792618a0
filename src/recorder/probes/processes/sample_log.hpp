#pragma once

#include "recorder/probes/memory/memory.hpp"

namespace sextant::recorder {

/// Writes the samples of the tree and of its ranks, and keeps their peaks from one to the next.
class SampleLog final : public Probe {
public:
    explicit SampleLog(const Scene& scene)
        : journal_(scene.journal), tree_(scene.tree), has_peers_(scene.identity.rank_count > Count{1}) {}

    void poll(const Moment& moment) override;
    /// If memory has gone well above any that was written: a job that runs out may be killed, recorder and
    /// all.
    [[nodiscard]] bool wants_sample() const override;
    void sample(const Moment& moment) override;
    void end(Ending& ending) override { ending.left_running = whole_.level.processes; }

private:
    struct Series {
        MemoryLevel level;
        Count huge_kib = 0;  ///< The most since the last sample, like the next.
        Count peak_kib = 0;
        bool has_stopped = false;
    };

    static journal::Fields<journal::Sample> describe(const Tree& tree, const Account& account, Series& series,
                                                     bool has_peers);

    JournalWriter& journal_;
    Tree& tree_;
    bool has_peers_;  ///< Other recorders' samples will be added to these.
    Series whole_;
    std::map<Count, Series> ranks_;
    Count highest_logged_kib_ = 0;
};

}  // namespace sextant::recorder
