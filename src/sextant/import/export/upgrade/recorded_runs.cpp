#include "sextant/import/export/upgrade/recorded_runs.hpp"

#include <cmath>
#include <filesystem>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/import/export/stored_profile.hpp"

namespace sextant::exports {

void UnmarkedRuns::mark(const std::shared_ptr<ExportReader>& reader, Entry& entry) {
    if (!entry.is_outside_slurm() || !entry.marks.empty() || !entry.last) return;
    for (const std::string& path : std::exchange(unread_, {})) {
        for (const recording::Recorders& run : split_into_runs(recording::recorders_in(path)))
            by_start_.emplace(run.front().from_ms / 1000, std::pair(path, run.front()));
    }
    // Where a later run took an earlier one's place, `first` is still that one's.
    const auto [first, last] = by_start_.equal_range(*entry.last);
    if (first == last) return;
    std::optional<profile::Recording> stored;
    try {
        Diagnostics unheard;
        stored = StoredProfile{reader, entry}.open(unheard).front().recording;
    } catch (const Error&) {
        return;  // Reading it will say why.
    }
    if (!stored) return;
    const auto is_at = [](FineInstant time, double ms) { return std::abs((time * 1000) - ms) < 0.5; };
    for (auto at = first; at != last; ++at) {
        const auto& [path, recorder] = at->second;
        const auto from_ms = static_cast<double>(recorder.from_ms);
        // Runs in two folders may begin in one millisecond.
        if (!is_at(stored->period.from, from_ms) ||
            (!is_present(std::filesystem::path(path).replace_filename(entry.id)) &&
             !is_at(stored->period.to, from_ms + recorder.length_ms)))
            continue;
        entry.marks = {run_id_of(recorder)};
        entry.first = entry.last;
        if (is_present(std::filesystem::path(path).replace_filename(entry.id))) return;
    }
}

}  // namespace sextant::exports
