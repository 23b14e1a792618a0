#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <unordered_map>

#include "sextant/analysis/stacks/summary.hpp"
#include "sextant/analysis/stacks/unseen.hpp"
#include "sextant/base/error.hpp"
#include "sextant/import/export/jobstats_text.hpp"
#include "sextant/import/export/profile_layout.hpp"
#include "sextant/model/selection.hpp"

// The JSON that an export's columns hold.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace sextant;
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    std::string written;
    std::size_t series = 0;
    try {
        exports::jobstats_text(exports::parse_jobstats_text(text));
        const exports::ProfileLayout layout = exports::parse_layout(text);
        std::unordered_map<const profile::Series*, exports::SeriesNotes> notes;
        for (const profile::Profile& run : layout.runs) {
            for (const profile::SeriesRef& one : select(run))
                notes[one.series] = layout.notes.at(one.series->table);
            const auto& recording = run.recording;
            if (!recording) continue;
            // These trust every index of the stacks.
            analysis::unseen_in_stacks(*recording);
            analysis::summarise_places(analysis::choose_stacks(&*recording));
        }
        written = exports::layout_text(layout.runs, notes);
        series = notes.size();
    } catch (const Error&) {
        return 0;
    }
    // Whatever was accepted must survive being stored again.
    if (exports::parse_layout(written).notes.size() != series) std::abort();
    return 0;
}
