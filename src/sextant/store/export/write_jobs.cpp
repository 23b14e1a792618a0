#include "sextant/store/export/write_jobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <utility>
#include <vector>

#include "sextant/analysis/timeline/digest.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/io/progress.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/import/export/members.hpp"
#include "sextant/import/export/stored_profile.hpp"
#include "sextant/import/records/resize.hpp"
#include "sextant/input/stored_profiles.hpp"
#include "sextant/store/export/report_rows.hpp"
#include "sextant/store/export/sample_rows.hpp"

namespace sextant::store {
namespace {

using Offers = std::span<const Offer* const>;

// These bound what an interruption loses, and what updating one job rewrites.
constexpr std::size_t max_jobs_per_group = 32'768;
constexpr std::size_t max_rows_per_group = 4'000'000;
constexpr std::chrono::seconds longest_group{30};

constexpr std::size_t max_jobs_per_batch = 512;

struct Writing {
    Store& store;
    const Shard& shard;
    const Judging& judging;
    const Context& context;
    Progress& progress;
};

/// A job's profile between being read, on any thread, and being written, in order.
class OpenProfile {
public:
    OpenProfile(const Offer& offer, const std::string& id, const Writing& writing)
        : diagnostics_([id, &outer = writing.context](Diagnostics::Level level, std::string_view message) {
              // Lesser remarks would be repeated for thousands of jobs; those that matter become findings.
              outer.diagnostics.report(
                  level == Diagnostics::Level::damage ? level : Diagnostics::Level::detail,
                  fmt::format("job {}: {}", id, message));
          }),
          context_{diagnostics_, 1, writing.context.zone} {
        profile::JobFiles files = offer.profile != nullptr ? *offer.profile->files : profile::JobFiles();
        for (const Entry* entry : offer.stored) {
            if (!entry->profile) continue;
            if (entry->samples > 0 && writing.store.reader()->samples_of(*entry).rows == 0) {
                diagnostics_.damage("its samples were deleted from the export");
                continue;
            }
            stored_samples_ = std::max(stored_samples_, entry->samples);
            auto stored = std::make_shared<exports::StoredProfile>(
                exports::StoredProfile{writing.store.reader(), *entry});
            // Damage that was reported when it was stored is not reported again, and may be mended now.
            was_damaged_ |= std::exchange(stored->entry.damaged, false);
            files.stored.push_back(std::move(stored));
        }
        try {
            runs_ = profile::open_all_runs(files, context_);
        } catch (const Error& error) {
            if (stored_samples_ > 0) throw;
            diagnostics_.damage(error.what());
        }
        was_damaged_ &= offer.profile == nullptr || runs_.empty() || !runs_.front().gaps.empty();
        damage_ = diagnostics_.damage_count();
    }

    std::optional<analysis::ProfileDigest> digest(const accounting::Job* job) {
        try {
            if (!runs_.empty())
                return analysis::digest_profile(runs_.front(), job == nullptr ? nullptr : &job->last(),
                                                context_);
        } catch (const Error& error) {
            diagnostics_.damage(error.what());
        }
        return std::nullopt;
    }

    /// Adds its rows, and completes the entry.
    void write(Entry& entry, Rows& rows, const std::function<void()>& flush) {
        entry.samples = runs_.empty() ? 0 : add_profile(rows, entry, runs_, context_, flush);
        if (entry.samples < stored_samples_ && diagnostics_.damage_count() > damage_)
            throw Error(fmt::format("job {}: its stored samples cannot all be read, so it is left as it is",
                                    entry.id));
        entry.damaged = was_damaged_ || diagnostics_.damage_count() > 0;
        entry.joined = entry.record && !runs_.empty();
        entry.measured = !runs_.empty();
        if (runs_.empty()) entry.profile.reset();
    }

private:
    Diagnostics diagnostics_;
    Context context_;
    std::vector<profile::Profile> runs_;
    bool was_damaged_ = false;
    std::size_t damage_ = 0;  ///< Reported before any samples were read.
    std::int64_t stored_samples_ = 0;
};

/// The rows of some jobs, of which only the last may have a profile.
class alignas(64) JobBatch {
public:
    void prepare(Offers offers, const Writing& writing) {
        entries_.clear();
        records_.clear();
        for (const Offer* offer : offers)
            entries_.emplace_back(offer->entry()).judged_by = writing.judging.stamp;
        for (std::size_t index = 0; index < offers.size(); ++index) {
            if (offers[index]->job != nullptr) records_.push_back({entries_[index].key, *offers[index]->job});
        }
        const accounting::Job* profiled = offers.back()->job;
        std::optional<analysis::ProfileDigest> digest;
        if (offers.back()->has_profile()) {
            profile_ = std::make_unique<OpenProfile>(*offers.back(), entries_.back().id, writing);
            digest = profile_->digest(profiled);
            const bool may_be_resized = profiled != nullptr && profiled->runs.size() > 1;
            report_ = analysis::judge_job(profiled, may_be_resized ? digest : std::exchange(digest, {}),
                                          writing.judging.thresholds);
            if (report_.job) edited(report_.run()).details().measured = report_.measured;
            if (report_.own_record) records_.push_back({entries_.back().key, report_.job.value()});
        }
        add_runs(records_, rows_[Table::runs], rows_[Table::run_steps]);
        for (std::size_t index = 0; index < offers.size(); ++index) {
            const accounting::Job* job = offers[index]->job;
            if (job != nullptr && job->runs.size() > 1) join_sizes_of(*job);
            if (!offers[index]->has_profile())
                add_report(entries_[index],
                           analysis::judge_job(job, std::nullopt, writing.judging.thresholds));
        }
        // Runs are stored as they were recorded, and judged with their sizes joined.
        if (digest) report_ = analysis::judge_job(profiled, std::move(digest), writing.judging.thresholds);
    }

    /// Returns how many rows that were.
    std::size_t write_to(Group& group) {
        std::size_t count = 0;
        const auto flush = [&](Table table) {
            count += rows_[table].rows();
            group.append(table, rows_[table]);
            rows_[table].clear();
        };
        if (profile_) {
            profile_->write(entries_.back(), rows_, [&] { flush(Table::samples); });
            add_report(entries_.back(), report_);
            profile_.reset();
            report_ = {};
        }
        for (const Table table : all_tables) flush(table);
        return count;
    }

private:
    // The exporter owns these runs, and each is in one batch.
    static accounting::Run& edited(const accounting::Run& run) { return const_cast<accounting::Run&>(run); }

    static void join_sizes_of(const accounting::Job& job) {
        std::vector<accounting::Run*> runs;
        for (const accounting::Run* run : job.runs) runs.push_back(&edited(*run));
        join_sizes(runs);
    }

    void add_report(const Entry& entry, const analysis::JobReport& report) {
        add_job(rows_, entry, report);
        add_steps(rows_, entry, report);
        add_findings(rows_, entry, report);
        add_recording_tables(rows_, entry, report);
        add_entry(rows_, entry);
    }

    Rows rows_;
    std::vector<Entry> entries_;
    std::vector<exports::KeyedJob> records_;
    std::unique_ptr<OpenProfile> profile_;
    analysis::JobReport report_;
};

/// Cuts the list wherever `ends(piece, next)` says that a piece can take no more.
template <typename Ends>
std::vector<Offers> cut_into_pieces(Offers offers, Ends ends) {
    std::vector<Offers> pieces;
    while (!offers.empty()) {
        std::size_t size = 1;
        while (size < offers.size() && !ends(offers.first(size), *offers[size])) ++size;
        pieces.push_back(offers.first(size));
        offers = offers.subspan(size);
    }
    return pieces;
}

std::string_view stored_part_of(const Offer& offer) {
    return offer.stored.empty() ? "" : std::string_view(offer.stored.front()->part);
}

/// For each batch, the stored part that it goes to; empty for a new one. Other programs see each file change
/// at a stroke, so jobs stay where they are, and a few new ones join them.
std::vector<std::string> homes_of(const std::vector<Offers>& batches, Store& store) {
    // Beyond this, each job that gains samples would have too many others' written again.
    constexpr std::int64_t most_samples_kept = 4 * max_rows_per_group;
    const std::string month = "month=" + batches.front().front()->month_name();
    const auto part_of = [&](const Offer& offer) {
        return stored_part_of(offer).starts_with(month) ? stored_part_of(offer) : "";
    };
    std::map<std::string_view, std::int64_t> kept_samples;
    std::set<std::string_view> growing;
    std::size_t new_jobs = 0;
    for (const Offer* offer : batches | std::views::join) {
        new_jobs += offer->stored.empty() ? 1 : 0;
        const std::string_view part = part_of(*offer);
        if (part.empty()) continue;
        if (!kept_samples.contains(part))
            kept_samples[part] = store.rows_in(std::string(part), Table::samples);
        kept_samples[part] -= offer->stored.front()->samples;
        if (offer->profile != nullptr) growing.insert(part);
    }
    const std::string first(kept_samples.empty() ? "" : kept_samples.begin()->first);
    const bool has_room =
        !first.empty() && std::cmp_less(kept_samples[first], max_rows_per_group / 4) &&
        std::cmp_less_equal(store.rows_in(first, Table::ledger) + new_jobs, max_jobs_per_group);
    std::vector<std::string> homes;
    for (const Offers batch : batches) {
        const std::string_view part =
            batch.front()->stored.empty() && has_room ? std::string_view(first) : part_of(*batch.front());
        homes.emplace_back(growing.contains(part) && kept_samples[part] > most_samples_kept ? "" : part);
    }
    return homes;
}

/// Jobs of one month: one group, unless they have so many samples that they take several.
void write_groups(Offers offers, const Writing& writing, unsigned threads) {
    const std::vector<Offers> batches = cut_into_pieces(offers, [](Offers batch, const Offer& next) {
        return batch.size() == max_jobs_per_batch || batch.back()->has_profile() ||
               stored_part_of(*batch.back()) != stored_part_of(next);
    });
    const std::vector<std::string> homes = homes_of(batches, writing.store);
    std::vector<JobBatch> workers(threads);
    std::unique_ptr<Group> group;
    std::size_t rows = 0;
    std::chrono::steady_clock::time_point opened;
    const auto write = [&](std::size_t index, unsigned worker) {
        if (!group) {
            group = writing.store.open_group(offers.front()->month_name(), batches[index].front()->owner);
            opened = std::chrono::steady_clock::now();
            rows = 0;
        }
        std::vector<const Entry*> replaced;
        for (const Offer* offer : batches[index]) {
            std::ranges::copy_if(offer->stored, std::back_inserter(replaced), [&](const Entry* entry) {
                return entry->part.empty() || writing.shard.owns(entry->owner);
            });
        }
        group->begin_jobs(homes[index], replaced);
        rows += workers[worker].write_to(*group);
        writing.progress.advance(batches[index].size());
        const bool is_full =
            rows >= max_rows_per_group || std::chrono::steady_clock::now() - opened >= longest_group;
        if (is_full || index + 1 == batches.size()) std::exchange(group, nullptr)->commit();
    };
    parallel_ordered(
        batches.size(), threads,
        [&](std::size_t index, unsigned worker) { workers[worker].prepare(batches[index], writing); }, write);
}

}  // namespace

void write_jobs(Offers jobs, Store& store, const Shard& shard, const Judging& judging,
                const Context& context) {
    Progress progress("Exporting jobs", jobs.size());
    const Writing writing{store, shard, judging, context, progress};
    std::vector<Offers> groups = cut_into_pieces(jobs, [](Offers group, const Offer& next) {
        const std::string_view part = stored_part_of(next);
        const bool is_full =
            group.size() >= max_jobs_per_group && (part.empty() || part != stored_part_of(*group.back()));
        return is_full || group.front()->month != next.month;
    });
    std::map<std::string_view, std::set<const Offer*>> groups_by_part;
    for (const Offers group : groups) {
        for (const Offer* offer : group) {
            for (const Entry* entry : offer->stored) groups_by_part[entry->part].insert(group.front());
        }
    }
    const auto needs_turn = [&](const Offer* offer) {
        return offer->has_profile() || std::ranges::any_of(offer->stored, [&](const Entry* entry) {
                   return groups_by_part[entry->part].size() > 1;
               });
    };
    // Where there are only records, encoding them is most of the work, and each thread takes a group of its
    // own.
    const auto alone = std::ranges::stable_partition(groups, [&](Offers group) {
        return !store.takes_groups_at_once() || std::ranges::any_of(group, needs_turn);
    });
    for (const Offers group : std::span(groups.begin(), alone.begin()))
        write_groups(group, writing, context.threads);
    std::ranges::stable_sort(alone, std::greater(), [](Offers group) { return group.size(); });
    parallel_for(alone.size(), context.threads, [&](std::size_t index, unsigned /*worker*/) {
        write_groups(std::span(alone)[index], writing, alone.size() == 1 ? context.threads : 1);
    });
}

}  // namespace sextant::store
