#pragma once

#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/input/profiles.hpp"
#include "sextant/model/job.hpp"
#include "sextant/store/export/matching.hpp"
#include "sextant/store/export/shard.hpp"

// Describes the inputs in the ledger's terms, so that they can be compared with what is stored.
namespace sextant::store {

Entry entry_of(const accounting::Job& job);
/// Two members of that entry, without the cost of the rest.
std::optional<Instant> first_moment_of(const accounting::Job& job);
Position position_of(const accounting::Job& job);

/// Only what the file names tell: the ids and the position.
Entry entry_named_by(const profile::JobFiles& files);

/// The number under which its profile is looked for.
std::uint32_t profile_number_of(const Entry& entry);

struct ProfileSource {
    const profile::JobFiles* files = nullptr;
    exports::ProfileStamp stamp;
    std::optional<Instant> first;
    std::optional<Instant> last;
    std::int64_t samples = 0;
};

Entry entry_of(const ProfileSource& source);

/// Finds each profile's time and size, from the ledger if its files are unchanged. A profile without one
/// readable file is reported as damage and left out.
std::vector<ProfileSource> survey_profiles(const std::vector<const profile::JobFiles*>& profiles,
                                           const Entries& stored, const Context& context);

}  // namespace sextant::store
