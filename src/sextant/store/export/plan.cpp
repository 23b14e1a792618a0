#include "sextant/store/export/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

namespace sextant::store {
namespace {

Entry offered_entry(const Offer& offer) {
    if (offer.job == nullptr) return entry_of(*offer.profile);
    Entry entry = entry_of(*offer.job);
    if (!entry.first && offer.profile != nullptr) entry.first = offer.profile->first;
    return entry;
}

std::string numbered_key(const std::string& key, int copy) {
    return copy == 1 ? key : fmt::format("{}#{}", key, copy);
}

Position owner_of(const Entry& incoming, const Entry& stored) {
    // SQLite has no parts, and a job's own position serves.
    return stored.part.empty() ? incoming.owner : stored.owner;
}

/// The profiles that may be this shard's to export. No other is opened, or even looked at.
std::vector<const profile::JobFiles*> profiles_for(const Shard& shard,
                                                   const std::vector<profile::JobFiles>& profiles,
                                                   const EntryView& incoming, const Entries& stored) {
    std::unordered_set<std::string> held;
    if (shard.count > 1 && !profiles.empty()) {
        const auto hold = [&](const Entry& entry, const Entry& kept) {
            if (kept.part.empty() || !shard.owns(kept.owner)) return;
            held.insert(entry.raw_id ? std::to_string(*entry.raw_id) : entry.id);
        };
        for (const Entry& entry : stored) hold(entry, entry);
        const Matches matches = match_entries(incoming, EntryView::of(stored));
        for (std::size_t index = 0; index < incoming.size; ++index) {
            if (const auto match = matches[index]) hold(incoming.at(index), stored[*match]);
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
void join_profiles(const std::vector<ProfileSource>& sources, std::vector<Offer>& offers) {
    const Matches jobs =
        match_entries(EntryView::of(sources, [](const auto& source) { return entry_of(source); }),
                      EntryView::of(offers, offered_entry));
    for (std::size_t index = 0; index < sources.size(); ++index) {
        const auto job = jobs[index];
        (job ? offers[*job] : offers.emplace_back()).profile = &sources[index];
    }
}

/// An offer beside what is stored of its job.
struct Comparison {
    Comparison(const Offer& offer, const Entry& before)
        : incoming(offered_entry(offer)),
          stored(before),
          // Neither may replace more with less.
          job(incoming.record < stored.record ? nullptr : offer.job),
          profile(offer.profile != nullptr && offer.profile->samples < stored.samples ? nullptr
                                                                                      : offer.profile) {}

    [[nodiscard]] bool has_new_profile() const {
        return profile != nullptr && (profile->stamp != stored.profile || profile->samples > stored.samples);
    }
    [[nodiscard]] bool joins() const { return job != nullptr && profile != nullptr; }
    [[nodiscard]] bool changes_anything() const {
        return (job != nullptr && incoming.record > stored.record) || has_new_profile() ||
               (joins() && !stored.joined);
    }
    [[nodiscard]] bool describes_job() const { return job != nullptr || !stored.record; }
    [[nodiscard]] bool has_everything() const {
        return describes_job() && (profile != nullptr || !stored.profile);
    }
    [[nodiscard]] const Entry& description() const { return describes_job() ? incoming : stored; }

    Entry incoming;
    const Entry& stored;
    const accounting::Job* job;
    const ProfileSource* profile;
};

void remark_on(const Offer& offer, const Comparison& compared, Diagnostics& diagnostics) {
    const std::string& id = compared.stored.id;
    if (offer.profile != compared.profile) {
        diagnostics.note(
            fmt::format("job {}: the export has more samples than its files hold now, and keeps them", id));
    }
    if (!compared.changes_anything() && compared.profile != nullptr && compared.stored.damaged)
        diagnostics.damage(fmt::format("job {}: its profile is damaged; the rest was exported before", id));
    if (compared.changes_anything() && !compared.has_everything()) {
        diagnostics.once(
            Diagnostics::Level::note, "export apart",
            fmt::format("job {}: its record and its profile came in separate runs; give both in one "
                        "to renew its findings and peak memory",
                        id));
    }
}

}  // namespace

Plan::Plan(const accounting::JobSet& jobs, const std::vector<profile::JobFiles>& profiles,
           const Entries& stored, const Shard& shard, const Context& context) {
    std::vector<Offer> offers;
    offers.reserve(jobs.jobs.size() + profiles.size());
    for (const accounting::Job& job : jobs.jobs) offers.push_back({&job});
    sources_ = survey_profiles(profiles_for(shard, profiles, EntryView::of(offers, offered_entry), stored),
                               stored, context);
    join_profiles(sources_, offers);

    static const Entry blank;
    const Matches matches = match_entries(EntryView::of(offers, offered_entry), EntryView::of(stored));
    pending_.reserve(offers.size());
    for (std::size_t index = 0; index < offers.size(); ++index) {
        const auto match = matches[index];
        const Comparison compared(offers[index], match ? stored[*match] : blank);
        if (!shard.owns(owner_of(compared.incoming, compared.stored))) continue;
        remark_on(offers[index], compared, context.diagnostics);
        if (compared.changes_anything()) {
            pending_.push_back({offers[index], &compared.stored, compared.description().first});
        } else {
            ++unchanged_;
        }
    }
    make_keys_unique(stored);
    std::ranges::stable_sort(pending_, {},
                             [](const Pending& one) { return std::tie(one.stored->part, one.first); });
}

// Two jobs can share cluster, id and time only in odd input, but must still not share rows.
void Plan::make_keys_unique(const Entries& stored) {
    std::unordered_set<std::string> keys;
    for (const Entry& entry : stored) keys.insert(entry.key);
    for (Pending& one : pending_) {
        if (!one.stored->key.empty()) continue;
        const std::string key = key_for(offered_entry(one.offer));
        while (!keys.insert(numbered_key(key, one.copy)).second) ++one.copy;
    }
}

Change Plan::change(std::size_t index) const {
    const Pending& pending = pending_[index];
    const Entry& stored = *pending.stored;
    const Comparison compared(pending.offer, stored);
    const ProfileSource* profile = compared.profile;
    Change change{compared.description(), compared.job, profile != nullptr ? profile->files : nullptr};
    change.replaced[index_of(Table::jobs)] = change.replaced[index_of(Table::steps)] =
        compared.describes_job();
    change.replaced[index_of(Table::samples)] = compared.has_new_profile();
    change.replaced[index_of(Table::findings)] = compared.has_everything();

    Entry& entry = change.entry;
    entry.key = stored.key.empty() ? numbered_key(key_for(compared.incoming), pending.copy) : stored.key;
    entry.part = stored.part;
    entry.owner = owner_of(compared.incoming, stored);
    entry.profile = profile != nullptr ? std::optional(profile->stamp) : stored.profile;
    entry.samples = stored.samples;
    entry.damaged = !compared.has_new_profile() && stored.damaged;
    entry.joined = compared.joins();
    return change;
}

std::size_t Plan::added() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(pending_, [](const Pending& one) { return one.stored->key.empty(); }));
}

}  // namespace sextant::store
