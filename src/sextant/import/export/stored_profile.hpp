#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sextant/import/export/profile_layout.hpp"
#include "sextant/import/export/reader.hpp"

namespace sextant::exports {

/// The profile of one job in an export.
struct StoredProfile {
    std::shared_ptr<ExportReader> reader;
    Entry entry;

    /// Reads its structure, then that of each earlier run's recording. Throws Error if samples are missing.
    [[nodiscard]] std::vector<profile::Profile> open(Diagnostics& diagnostics) const;
};

/// As JobFiles::id.
std::string raw_id_text(const Entry& entry);

/// The profile of the job that has this raw id, and of those the one that `record` describes, or else the
/// latest. Says so if that job was exported without one.
std::optional<StoredProfile> find_stored_profile(const std::shared_ptr<ExportReader>& reader,
                                                 const std::string& raw_id, const accounting::Job* record,
                                                 Diagnostics& diagnostics);
std::vector<StoredProfile> all_stored_profiles(const std::shared_ptr<ExportReader>& reader);
std::set<std::string> keys_of_recorded_jobs(ExportReader& reader, const std::string& part);

/// What is to be stored of a series beside its rows.
SeriesNotes notes_on(const profile::SeriesRef& where, const profile::Samples& samples);

/// Whether an export has profiles, and whether its runs hold what they measured.
enum class StoredProfiles : std::uint8_t { none, all_measured, some_unmeasured };
StoredProfiles survey_stored_profiles(ExportReader& reader, std::optional<Instant> since,
                                      std::optional<Instant> until, unsigned threads);

}  // namespace sextant::exports
