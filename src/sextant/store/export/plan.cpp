#include "sextant/store/export/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "sextant/base/parallel/loops.hpp"
#include "sextant/import/export/members.hpp"
#include "sextant/import/recording/identity.hpp"
#include "sextant/input/site_store.hpp"

namespace sextant::store {
namespace {

/// When its profiles began. Records say so better, where they say it.
std::optional<Instant> first_moment_of_profiles(const Offer& offer) {
    std::optional<Instant> first = offer.profile != nullptr ? offer.profile->first : std::nullopt;
    for (const Entry* stored : offer.stored) {
        if (stored->profile && stored->first)
            first = std::min(first.value_or(*stored->first), *stored->first);
    }
    return first;
}

/// A run outside Slurm is named after its first recorder, which may be only in the export or only in the
/// inputs.
std::string local_id_of(const Offer& offer) {
    const profile::JobFiles& files = *offer.profile->files;
    std::string id = files.run_id;
    for (const Entry* stored : offer.stored) {
        if (recording::is_local_run_id(stored->id) && !stored->id.starts_with("local.") &&
            std::ranges::count(files.marks, stored->id) == 0 && stored->first <= files.start)
            id = stored->id;
    }
    return id;
}

/// Without its key, and what is stored of its profile.
Entry offered_entry(const Offer& offer) {
    Entry entry;
    if (offer.job != nullptr) {
        entry = entry_of(*offer.job);
        if (!entry.first) entry.first = first_moment_of_profiles(offer);
    } else {
        entry = offer.stored.empty() ? entry_of(*offer.profile) : *offer.stored.front();
        entry.record.reset();
        entry.first = first_moment_of_profiles(offer);
        if (offer.profile != nullptr) entry.last = std::max(entry.last, offer.profile->last);
        if (offer.profile != nullptr && offer.profile->files->is_local_run()) entry.id = local_id_of(offer);
    }
    std::set<std::string> marks;
    for (const Entry* stored : offer.stored) marks.insert(stored->marks.begin(), stored->marks.end());
    if (offer.profile != nullptr)
        marks.insert(offer.profile->files->marks.begin(), offer.profile->files->marks.end());
    entry.marks.assign(marks.begin(), marks.end());
    return entry;
}

std::int32_t month_number_of(const Offer& offer) {
    std::optional<Instant> first = offer.job != nullptr ? first_moment_of(*offer.job) : std::nullopt;
    if (!first) first = first_moment_of_profiles(offer);
    if (!first) return -1;
    const CivilTime time = to_civil(*first);
    return static_cast<std::int32_t>((12 * time.year) + time.month - 1);
}

Position owner_of(const Offer& offer) {
    // SQLite has no parts, and a job's own position serves.
    if (!offer.stored.empty() && !offer.stored.front()->part.empty()) return offer.stored.front()->owner;
    if (offer.job != nullptr) return position_of(*offer.job);
    return offer.stored.empty() ? entry_named_by(*offer.profile->files).owner
                                : position_of(profile_number_of(*offer.stored.front()));
}

bool is_in_the_inputs(const Offer& offer) {
    return offer.profile != nullptr ||
           (offer.job != nullptr && std::ranges::any_of(offer.job->runs, [](const accounting::Run* run) {
                return !run->only_stored;
            }));
}

bool differs_from_stored(const Offer& offer, std::int64_t judged_by) {
    if (offer.stored.empty() || (offer.job != nullptr && !offer.same_record)) return true;
    const Entry& stored = *offer.stored.front();
    if (stored.judged_by == exports::must_be_renewed || (offer.job == nullptr && stored.record)) return true;
    if (std::ranges::any_of(offer.stored,
                            [&](const Entry* other) { return other != &stored && other->profile; }))
        return true;
    if (!is_in_the_inputs(offer)) return false;
    if (stored.judged_by != judged_by || (stored.profile && !stored.measured)) return true;
    if (offer.profile == nullptr) return false;
    const Entry offered = offered_entry(offer);
    return offer.profile->stamp != stored.profile || offer.profile->samples > stored.samples ||
           offered.id != stored.id || offered.marks != stored.marks;
}

/// Users can write anything in the site's store, so only Slurm's record of their own job vouches for it.
bool is_vouched_for(const profile::JobFiles& files, std::string_view user_on_record) {
    return std::ranges::all_of(files.paths, [&](const std::string& path) {
        const std::string owner = input::owner_in_store(path);
        return owner.empty() || owner == user_on_record;
    });
}

std::string numbered_key(const std::string& key, int copy) {
    return copy == 1 ? key : fmt::format("{}#{}", key, copy);
}

}  // namespace

bool Offer::has_profile() const {
    return profile != nullptr ||
           std::ranges::any_of(stored, [](const Entry* one) { return one->profile.has_value(); });
}

Entry Offer::entry() const {
    Entry entry = offered_entry(*this);
    entry.key = key_for(entry);
    if (copy > 1) entry.key = numbered_key(entry.key, copy);
    for (const Entry* one : stored) {
        if (one->profile) entry.profile = one->profile;
    }
    if (profile != nullptr) entry.profile = profile->stamp;
    return entry;
}

std::string Offer::month_name() const {
    return month < 0 ? "unknown" : fmt::format("{:04}-{:02}", month / 12, (month % 12) + 1);
}

Plan::Plan(std::span<const accounting::Job> jobs, const std::vector<const profile::JobFiles*>& profiles,
           const RelatedJobs& related, const Shard& shard, std::int64_t judged_by, const Context& context)
    : shard_(shard) {
    offers_.reserve(jobs.size() + profiles.size());
    for (const accounting::Job& job : jobs) offers_.push_back({&job});
    if (!related.entries.empty()) match_records(related, context.threads);
    if (!profiles.empty()) join_profiles(profiles, related.entries, context);
    choose_changes(judged_by, context.diagnostics);
    make_keys_unique(related.entries, judged_by);
    const auto place = [](const Offer* offer) {
        return std::tuple(offer->month,
                          offer->stored.empty() ? "" : std::string_view(offer->stored.front()->part));
    };
    if (!std::ranges::is_sorted(changes, {}, place)) std::ranges::stable_sort(changes, {}, place);
}

// A job that the inputs have not changed is found by its fingerprint. The others are paired off as they seem
// to fit.
void Plan::match_records(const RelatedJobs& related, unsigned threads) {
    constexpr std::size_t at_once = 1024;
    std::vector<std::uint64_t> fingerprints(offers_.size());
    parallel_for((offers_.size() + at_once - 1) / at_once, threads,
                 [&](std::size_t batch, unsigned /*worker*/) {
                     for (std::size_t index = batch * at_once;
                          index < std::min((batch + 1) * at_once, offers_.size()); ++index)
                         fingerprints[index] = exports::fingerprint_of(*offers_[index].job);
                 });
    std::unordered_multimap<std::uint64_t, std::size_t> places(related.entries.size());
    for (std::size_t index = 0; index < related.entries.size(); ++index) {
        if (const auto fingerprint = related.fingerprints[index]) places.emplace(*fingerprint, index);
    }
    std::vector<bool> taken(related.entries.size());
    std::vector<Offer*> changed;
    for (std::size_t index = 0; index < offers_.size(); ++index) {
        Offer& offer = offers_[index];
        const auto same = places.find(fingerprints[index]);
        offer.same_record = same != places.end();
        if (!offer.same_record) {
            changed.push_back(&offer);
            continue;
        }
        offer.stored.push_back(&related.entries[same->second]);
        taken[same->second] = true;
        places.erase(same);
    }
    std::vector<const Entry*> rest;
    for (std::size_t index = 0; index < taken.size(); ++index) {
        if (!taken[index]) rest.push_back(&related.entries[index]);
    }
    const Matches matches =
        match_entries(EntryView::of(changed, [](const Offer* offer) { return entry_of(*offer->job); }),
                      EntryView::of(rest, [](const Entry* entry) { return *entry; }));
    for (std::size_t index = 0; index < changed.size(); ++index) {
        if (const auto match = matches[index])
            changed[index]->stored.push_back(std::exchange(rest[*match], nullptr));
    }
    std::erase(rest, nullptr);
    place_leftovers(rest);
}

// A stored job with no successor has become part of another, or is only a profile.
void Plan::place_leftovers(const std::vector<const Entry*>& leftovers) {
    const Matches heirs = match_entries(EntryView::of(leftovers, [](const Entry* entry) { return *entry; }),
                                        EntryView::of(offers_, offered_entry));
    for (std::size_t index = 0; index < leftovers.size(); ++index) {
        const Entry* entry = leftovers[index];
        if (const auto heir = heirs[index]) {
            offers_[*heir].stored.push_back(entry);
        } else if (entry->profile || !entry->record) {
            offers_.emplace_back().stored.push_back(entry);
        } else if (entry->part.empty() || shard_.owns(entry->owner)) {
            absorbed.push_back(entry);
        }
    }
}

// Gives each profile to its job, or makes it a job of its own. Those of other shards are not even looked at.
void Plan::join_profiles(const std::vector<const profile::JobFiles*>& profiles, const Entries& stored,
                         const Context& context) {
    std::unordered_set<std::uint32_t> held;
    for (const Offer& offer : offers_) {
        if (shard_.count > 1 && !offer.stored.empty() && shard_.owns(owner_of(offer)))
            held.insert(profile_number_of(offered_entry(offer)));
    }
    std::vector<const profile::JobFiles*> mine = profiles;
    std::erase_if(mine, [&](const profile::JobFiles* files) {
        const Entry named = entry_named_by(*files);
        return !files->is_local_run() && !shard_.owns(named.owner) &&
               !held.contains(profile_number_of(named));
    });
    std::erase_if(mine, [](const profile::JobFiles* files) {
        return files->is_local_run() && !is_vouched_for(*files, "");
    });
    sources_ = survey_profiles(mine, stored, context);
    const auto local = std::ranges::stable_partition(
        sources_, [](const ProfileSource& source) { return !source.files->is_local_run(); });
    join_local_runs(local);
    const std::span others(sources_.begin(), local.begin());
    const Matches jobs =
        match_entries(EntryView::of(others, [](const auto& source) { return entry_of(source); }),
                      EntryView::of(offers_, offered_entry));
    for (std::size_t index = 0; index < others.size(); ++index) {
        const auto job = jobs[index];
        const bool has_record = job && offers_[*job].job != nullptr;
        if (!is_vouched_for(*others[index].files, has_record ? offers_[*job].job->last().user.view() : "")) {
            context.diagnostics.once(Diagnostics::Level::warning, "no record for the store",
                                     fmt::format("recordings in the site's store are left out without a "
                                                 "record of their owner's job, such as that of job {}",
                                                 others[index].files->id));
            continue;
        }
        (job ? offers_[*job] : offers_.emplace_back()).profile = &others[index];
    }
}

// A run takes over every stored job with which it shares a journal.
void Plan::join_local_runs(std::span<const ProfileSource> runs) {
    std::unordered_multimap<std::string_view, std::size_t> holders;
    for (std::size_t index = 0; index < offers_.size() && !runs.empty(); ++index) {
        for (const Entry* stored : offers_[index].stored) {
            for (const std::string& mark : stored->marks) holders.emplace(mark, index);
        }
    }
    for (const ProfileSource& run : runs) {
        Offer offer{.profile = &run};
        bool is_held = false;
        for (const std::string& mark : run.files->marks) {
            for (auto [at, end] = holders.equal_range(mark); at != end; ++at) {
                std::ranges::copy(std::exchange(offers_[at->second].stored, {}),
                                  std::back_inserter(offer.stored));
                is_held = true;
            }
        }
        if (!is_held || !offer.stored.empty()) offers_.push_back(std::move(offer));
    }
    std::erase_if(offers_, [](const Offer& offer) {
        return offer.job == nullptr && !offer.has_profile() && offer.stored.empty();
    });
}

void Plan::choose_changes(std::int64_t judged_by, Diagnostics& diagnostics) {
    std::unordered_set<std::uint32_t> changing_elsewhere;
    for (Offer& offer : offers_) {
        offer.owner = owner_of(offer);
        const bool differs = differs_from_stored(offer, judged_by);
        // A second copy of a job goes with the first, or else once the first is seen to hold all.
        for (const Entry* other : std::span(offer.stored).subspan(offer.stored.empty() ? 0 : 1)) {
            const bool is_mine = shard_.owns(other->part.empty() ? offer.owner : other->owner);
            if (is_mine && !differs) absorbed.push_back(other);
            if (!differs || is_mine == shard_.owns(offer.owner)) continue;
            diagnostics.warning(fmt::format(
                "job {} was stored as two jobs, which belong to different shards; export it again "
                "without --shard",
                other->id));
        }
        if (!shard_.owns(offer.owner)) {
            if (differs && offer.job != nullptr) changing_elsewhere.insert(offer.job->last().id.number);
        } else if (differs) {
            offer.month = month_number_of(offer);
            changes.push_back(&offer);
            added += offer.stored.empty() ? 1 : 0;
        } else if (is_in_the_inputs(offer)) {
            ++unchanged;
            if (offer.profile != nullptr && offer.stored.front()->damaged) {
                diagnostics.damage(fmt::format("job {}: its profile is damaged; the rest was exported before",
                                               offer.stored.front()->id));
            }
        }
    }
    // A list of waiting tasks holds nothing that could be lost.
    std::erase_if(absorbed, [&](const Entry* entry) {
        return !entry->id.ends_with(']') && changing_elsewhere.contains(exports::number_in(entry->id));
    });
}

// Two jobs can share cluster, id and time only in odd input, but must still not share rows. Every shard comes
// to the same keys.
void Plan::make_keys_unique(const Entries& stored, std::int64_t judged_by) {
    std::unordered_map<std::string, const Entry*> holders;
    const auto shares_id = [&](const Offer& offer, std::size_t index) {
        return index < offers_.size() && offers_[index].job != nullptr &&
               offers_[index].job->last().id == offer.job->last().id;
    };
    std::vector<std::pair<Entry, Offer*>> in_doubt;
    for (std::size_t index = 0; index < offers_.size(); ++index) {
        Offer& offer = offers_[index];
        const bool may_collide = !stored.empty() || offer.job == nullptr || shares_id(offer, index - 1) ||
                                 shares_id(offer, index + 1);
        if (may_collide && differs_from_stored(offer, judged_by))
            in_doubt.emplace_back(offered_entry(offer), &offer);
    }
    if (in_doubt.empty()) return;
    for (const Entry& entry : stored) holders.emplace(entry.key, &entry);
    std::ranges::stable_sort(in_doubt, {}, [](const auto& one) { return std::string_view(one.first.user); });
    for (const auto& [entry, offer] : in_doubt) {
        for (;; ++offer->copy) {
            const auto [holder, is_free] =
                holders.try_emplace(numbered_key(key_for(entry), offer->copy), nullptr);
            if (!is_free && std::ranges::count(offer->stored, holder->second) == 0) continue;
            holder->second = nullptr;
            break;
        }
    }
}

}  // namespace sextant::store
