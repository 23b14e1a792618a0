#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "sextant/model/profile.hpp"
#include "sextant/model/samples.hpp"

// All of a profile but its samples, as one JSON text. The samples are stored as cleaned with Repeats::keep,
// one series after another in the profile's order. tests/commands/test_export_model.py fails for a member of
// the model that profile_layout.cpp lacks.
namespace sextant::exports {

/// What cleaning found in a series, and where its rows lie among the job's.
struct SeriesNotes {
    std::int64_t first_row = 0;
    std::int64_t rows = 0;
    FineInstant start = 0;
    profile::Caveats caveats;
};

/// The nodes have no source yet. Series::table is a place in `notes`.
struct ProfileLayout {
    std::vector<profile::Profile> runs;  ///< The job's profile, then the recordings of its earlier runs.
    std::vector<SeriesNotes> notes;
};

const table::Schema& profile_schema();

/// A series without notes could not be read, and is left out.
std::string layout_text(const std::vector<profile::Profile>& runs,
                        const std::unordered_map<const profile::Series*, SeriesNotes>& notes);
/// Throws Error.
ProfileLayout parse_layout(std::string_view text);

/// Makes the list describe values that are stored clean: in base units, and with amounts for counters.
void describe_as_clean(profile::FieldList& fields);

}  // namespace sextant::exports
