#include "sextant/archive/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "sextant/archive/sources.hpp"

namespace sextant::archive {
namespace {

/// What the inputs hold of one job.
struct Offer {
    const accounting::Job* job = nullptr;
    const ProfileSource* profile = nullptr;
};

Position owner_of(const Entry& incoming, const Entry& stored) {
    // SQLite has no parts, and a job's own position serves.
    return stored.part.empty() ? incoming.owner : stored.owner;
}

/// The profiles that may be this shard's to export. No other is opened, or even looked at.
std::vector<const profile::JobFiles*> profiles_for(const Shard& shard,
                                                   const std::vector<profile::JobFiles>& profiles,
                                                   const Entries& incoming, const Entries& stored) {
    std::unordered_set<std::string> held;
    if (shard.count > 1 && !profiles.empty()) {
        const auto hold = [&](const Entry& entry, const Entry& kept) {
            if (kept.part.empty() || !shard.owns(kept.owner)) return;
            held.insert(entry.raw_id ? std::to_string(*entry.raw_id) : entry.id);
        };
        for (const Entry& entry : stored) hold(entry, entry);
        const Matches matches = match_entries(incoming, stored);
        for (std::size_t index = 0; index < incoming.size(); ++index) {
            if (const auto match = matches[index]) hold(incoming[index], stored[*match]);
        }
    }
    std::vector<const profile::JobFiles*> mine;
    for (const profile::JobFiles& files : profiles) {
        const Entry named = entry_named_by(files);
        if (shard.owns(named.owner) || held.contains(named.id)) mine.push_back(&files);
    }
    return mine;
}

/// Gives each profile to its job, or makes it a job of its own.
void join_profiles(const std::vector<ProfileSource>& sources, Entries& incoming, std::vector<Offer>& offers) {
    const Matches jobs =
        match_entries(sources.size(), [&](std::size_t index) { return entry_of(sources[index]); }, incoming);
    for (std::size_t index = 0; index < sources.size(); ++index) {
        if (const auto job = jobs[index]) {
            offers[*job].profile = &sources[index];
            if (!incoming[*job].first) incoming[*job].first = sources[index].first;
        } else {
            incoming.push_back(entry_of(sources[index]));
            offers.push_back({nullptr, &sources[index]});
        }
    }
}

/// Leaves out what would replace more with less.
Offer worth_using(Offer offer, const Entry& incoming, const Entry& stored, Diagnostics& diagnostics) {
    if (incoming.record < stored.record) offer.job = nullptr;
    if (offer.profile != nullptr && offer.profile->samples < stored.samples) {
        diagnostics.note(fmt::format(
            "job {}: the export has more samples than its files hold now, and keeps them", stored.id));
        offer.profile = nullptr;
    }
    return offer;
}

std::optional<Change> change_for(const Offer& offer, const Entry& incoming, const Entry& stored,
                                 Diagnostics& diagnostics) {
    const bool has_job = offer.job != nullptr;
    const bool has_profile = offer.profile != nullptr;
    const bool new_record = has_job && incoming.record > stored.record;
    const bool new_profile =
        has_profile && (offer.profile->stamp != stored.profile || offer.profile->samples > stored.samples);
    if (!new_record && !new_profile && (stored.joined || !has_job || !has_profile)) {
        if (has_profile && stored.damaged) {
            diagnostics.damage(
                fmt::format("job {}: its profile is damaged; the rest was exported before", stored.id));
        }
        return std::nullopt;
    }

    const bool describes_job = has_job || !stored.record;
    const bool has_everything = describes_job && (has_profile || !stored.profile);
    if (!has_everything) {
        diagnostics.once(
            Diagnostics::Level::note, "export apart",
            fmt::format("job {}: its record and its profile came in separate runs; give both in one "
                        "to renew its findings and peak memory",
                        stored.id));
    }
    Change change{describes_job ? incoming : stored, offer.job, has_profile ? offer.profile->files : nullptr};
    change.replaced[index_of(Table::jobs)] = change.replaced[index_of(Table::steps)] = describes_job;
    change.replaced[index_of(Table::samples)] = new_profile;
    change.replaced[index_of(Table::findings)] = has_everything;

    Entry& entry = change.entry;
    entry.key = stored.key.empty() ? key_for(incoming) : stored.key;
    entry.part = stored.part;
    entry.owner = owner_of(incoming, stored);
    entry.profile = has_profile ? std::optional(offer.profile->stamp) : stored.profile;
    entry.samples = stored.samples;
    entry.damaged = !new_profile && stored.damaged;
    entry.joined = has_job && has_profile;
    change.is_new = stored.key.empty();
    return change;
}

/// Two jobs can share cluster, id and time only in odd input, but must still not share rows.
void make_keys_unique(std::deque<Change>& changes, const Entries& stored) {
    std::unordered_set<std::string_view> keys;
    for (const Entry& entry : stored) keys.insert(entry.key);
    for (Change& change : changes) {
        if (!change.is_new) continue;
        for (int copy = 2; keys.contains(change.entry.key); ++copy) {
            change.entry.key = fmt::format("{}#{}", key_for(change.entry), copy);
        }
        keys.insert(change.entry.key);
    }
}

}  // namespace

Plan plan_export(const accounting::JobSet& jobs, const std::vector<profile::JobFiles>& profiles,
                 const Entries& stored, const Shard& shard, const Context& context) {
    Entries incoming;
    std::vector<Offer> offers;
    for (const accounting::Job& job : jobs.jobs) {
        incoming.push_back(entry_of(job));
        offers.push_back({&job});
    }
    const auto sources = survey_profiles(profiles_for(shard, profiles, incoming, stored), stored, context);
    join_profiles(sources, incoming, offers);

    Plan plan;
    const Entry nothing;
    const Matches matches = match_entries(incoming, stored);
    for (std::size_t index = 0; index < matches.size(); ++index, incoming.pop_front()) {
        const auto match = matches[index];
        const Entry& before = match ? stored[*match] : nothing;
        if (!shard.owns(owner_of(incoming.front(), before))) continue;
        const Offer offer = worth_using(offers[index], incoming.front(), before, context.diagnostics);
        if (auto change = change_for(offer, incoming.front(), before, context.diagnostics)) {
            plan.changes.push_back(std::move(*change));
        } else {
            ++plan.unchanged;
        }
    }
    make_keys_unique(plan.changes, stored);
    // With the key, which is unique, the order needs no stable sort and so no second copy.
    std::ranges::sort(plan.changes, {}, [](const Change& change) {
        return std::tie(change.entry.part, change.entry.first, change.entry.key);
    });
    return plan;
}

}  // namespace sextant::archive
