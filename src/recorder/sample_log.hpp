#pragma once

#include "recorder/memory.hpp"

namespace sextant::recorder {

/// Writes the samples of the tree and of its ranks, and keeps their peaks from one to the next.
class SampleLog {
public:
    SampleLog(JournalWriter& journal, bool has_peers) : journal_(journal), has_peers_(has_peers) {}

    /// After each look.
    void update(Tree& tree);
    /// A peak of the whole tree that no look saw.
    void note_peak(Count kib) { whole_.peak_kib = std::max(whole_.peak_kib, kib); }
    /// Whether memory has gone well above any that was written.
    [[nodiscard]] bool is_at_new_height() const;
    void log(Tree& tree, Count now_ms, MaybeCount next_ms, MaybeCount signal);
    [[nodiscard]] Count processes() const { return whole_.level.processes; }

private:
    struct Series {
        MemoryLevel level;
        Count peak_kib = 0;
        bool has_stopped = false;
    };

    static journal::Fields<journal::Sample> describe(const Tree& tree, const Account& account, Series& series,
                                                     bool has_peers);

    JournalWriter& journal_;
    bool has_peers_;  ///< Other recorders' samples will be added to these.
    Series whole_;
    std::map<Count, Series> ranks_;
    Count highest_logged_kib_ = 0;
};

}  // namespace sextant::recorder
