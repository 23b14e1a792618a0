#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sextant/import/export/archive.hpp"
#include "sextant/import/export/profile_layout.hpp"

namespace sextant::archive {

/// The profile of one job in an export.
struct StoredProfile {
    std::shared_ptr<Archive> archive;
    Entry entry;

    /// Reads its structure, then that of each earlier run's recording. Throws Error if samples are missing.
    [[nodiscard]] std::vector<profile::Profile> open(Diagnostics& diagnostics) const;
};

/// As JobFiles::id.
std::string raw_id_text(const Entry& entry);

/// The profile of the job that has this raw id, and of those the one that `record` describes, or else the
/// latest. Says so if that job was exported without one.
std::optional<StoredProfile> find_stored_profile(const std::shared_ptr<Archive>& archive,
                                                 const std::string& raw_id, const accounting::Job* record,
                                                 Diagnostics& diagnostics);
std::vector<StoredProfile> all_stored_profiles(const std::shared_ptr<Archive>& archive);
std::set<std::string> keys_of_recorded_jobs(Archive& archive, const std::string& part);

/// What is to be stored of a series beside its rows.
SeriesNotes notes_on(const profile::SeriesRef& where, const profile::Samples& samples);

/// Whether an export has profiles, and whether its runs hold what they measured.
enum class StoredProfiles : std::uint8_t { none, all_measured, some_unmeasured };
StoredProfiles survey_stored_profiles(Archive& archive, std::optional<Instant> since,
                                      std::optional<Instant> until, unsigned threads);

}  // namespace sextant::archive
