#include "sextant/import/records/assemble.hpp"

#include <algorithm>
#include <unordered_map>

#include "sextant/base/parallel/loops.hpp"
#include "sextant/import/records/identity.hpp"
#include "sextant/import/records/resize.hpp"
#include "sextant/import/records/values.hpp"

namespace sextant::accounting {
namespace {

/// Carries the id, so that sorting does not touch the runs.
struct Entry {
    std::uint32_t number = 0;
    std::uint32_t place = 0;  ///< The kind, then the index.
    Run* run = nullptr;

    [[nodiscard]] std::uint64_t key() const { return std::uint64_t{number} << 32U | place; }
};

// A dump of JobIDRaw alone does not say which array or heterogeneous job a record belongs to; another may.
void name_raw_ids(JobSet& set) {
    std::unordered_map<std::uint32_t, const Run*> named;
    for (const auto& batch : set.run_storage) {
        for (const Run& run : batch) {
            if (run.id.kind == JobId::Kind::plain || !run.raw_id) continue;
            const Run*& known = named[*run.raw_id];
            if (known == nullptr || known->id.kind == JobId::Kind::array_range) known = &run;
        }
    }
    for (auto& batch : set.run_storage) {
        for (Run& run : batch) {
            const auto found = run.id.kind == JobId::Kind::plain ? named.find(run.id.number) : named.end();
            if (found == named.end() || found->second->source == run.source) continue;
            const Run& other = *found->second;
            if (run.submit && other.submit && run.submit != other.submit) continue;
            run.id = other.id;
            if (other.id.kind == JobId::Kind::array_range)
                run.details().array_tasks = other.detail->array_tasks;
        }
    }
}

// Millions of runs are no longer in any cache, so the threads share the wait for them.
std::vector<Entry> entries_by_id(JobSet& set, unsigned threads) {
    constexpr std::uint32_t index_bits = 30;
    std::vector<std::size_t> starts{0};
    for (const auto& batch : set.run_storage) starts.push_back(starts.back() + batch.size());
    std::vector<Entry> entries(starts.back());
    parallel_for(set.run_storage.size(), threads, [&](std::size_t batch, unsigned /*worker*/) {
        std::size_t at = starts[batch];
        for (Run& run : set.run_storage[batch]) {
            const std::uint32_t index = std::min(run.id.index, (1U << index_bits) - 1);
            entries[at++] = {run.id.number, static_cast<std::uint32_t>(run.id.kind) << index_bits | index,
                             &run};
        }
    });
    const auto by_key = [](const Entry& first, const Entry& second) { return first.key() < second.key(); };
    if (!std::ranges::is_sorted(entries, by_key)) std::ranges::stable_sort(entries, by_key);
    return entries;
}

// An earlier dump lists as waiting some tasks that a later dump shows on their own. Returns whether any is
// left.
bool drop_tasks_seen_elsewhere(Run& range, std::span<const Entry> array, TextPool& pool) {
    std::vector<std::uint32_t> seen;
    for (const Entry& entry : array) {
        const Run* other = entry.run;
        if (other == nullptr || other == &range || !(other->cluster == range.cluster)) continue;
        if (other->id.kind == JobId::Kind::array_task && other->source != range.source)
            seen.push_back(other->id.index);
        const bool later = !is_active(other->state) || other->id.index < range.id.index;
        if (other->id.kind == JobId::Kind::array_range && other->source != range.source && later)
            return false;
    }
    std::vector<std::uint32_t> tasks = seen.empty() ? seen : expand_tasks(range.detail->array_tasks.view());
    if (std::erase_if(tasks, [&](std::uint32_t task) { return std::ranges::binary_search(seen, task); }) == 0)
        return true;
    range.id.index = static_cast<std::uint32_t>(tasks.size());
    range.detail->array_tasks = pool.keep(compress_tasks(tasks));
    return !tasks.empty();
}

void update_waiting_ranges(std::vector<Entry>& entries, TextPool& pool) {
    for (Entry& entry : entries) {
        if (entry.run->id.kind != JobId::Kind::array_range || entry.run->state != State::pending) continue;
        const auto array = std::ranges::equal_range(entries, entry.number, {}, &Entry::number);
        if (!drop_tasks_seen_elsewhere(*entry.run, array, pool)) entry.run = nullptr;
    }
    std::erase_if(entries, [](const Entry& entry) { return entry.run == nullptr; });
}

Instant moment_of(const Run* run) {
    // Of records without times, only an interrupted one can precede another.
    const Instant timeless = is_interruption(run->state) ? 0 : std::numeric_limits<Instant>::max();
    return run->start.value_or(run->submit.value_or(timeless));
}

// Leaves one record for each run, in order of time.
void merge_records(std::vector<Run*>& runs) {
    constexpr std::size_t reach =
        64;  // Records of one run lie close together, and this keeps the work linear.
    std::ranges::stable_sort(runs, {}, moment_of);
    std::size_t kept = 0;
    for (Run* run : runs) {
        std::size_t back = 1;
        while (back <= std::min(kept, reach) && !same_run(*runs[kept - back], *run)) ++back;
        if (back <= std::min(kept, reach)) {
            merge_runs(*runs[kept - back], *run);
        } else {
            runs[kept++] = run;
        }
    }
    runs.resize(kept);
    std::ranges::stable_sort(runs, {}, moment_of);  // A merged run may have taken another dump's clock.
    if (std::ranges::none_of(runs, [](const Run* run) { return run->cluster.empty(); })) {
        std::ranges::stable_sort(runs, {}, [](const Run* run) { return run->cluster.view(); });
    }
}

bool lacks_filtered_time(const Job& job, const Filter& filter) {
    const Run& last = job.last();
    if (last.end || (last.start && last.elapsed_s)) return false;
    if (filter.since && !is_active(last.state)) return true;
    return filter.until && !job.first().submit && !job.first().start;
}

// Returns how many it left out that `untimed`, the filter without its times, would keep.
std::size_t add_jobs(JobSet& set, const std::vector<Run*>& runs, const Filter& filter,
                     const Filter& untimed) {
    std::size_t undated = 0;
    std::size_t first = set.run_order.size();
    for (std::size_t index = 0; index < runs.size(); ++index) {
        set.run_order.push_back(runs[index]);
        if (index + 1 < runs.size() && continues(*runs[index], *runs[index + 1])) continue;
        const Job job{std::span(set.run_order).subspan(first)};
        if (job.runs.size() > 1) join_sizes(std::span(runs).first(index + 1).last(job.runs.size()));
        if (filter.wants(job)) {
            set.jobs.push_back(job);
        } else if (lacks_filtered_time(job, filter) && untimed.wants(job)) {
            ++undated;
        }
        first = set.run_order.size();
    }
    return undated;
}

}  // namespace

std::size_t assemble_jobs(JobSet& set, const Filter& filter, unsigned threads) {
    if (set.run_storage.empty()) return 0;
    const bool several_inputs =
        set.run_storage.front().front().source != set.run_storage.back().front().source;
    if (several_inputs) name_raw_ids(set);
    std::vector<Entry> entries = entries_by_id(set, threads);
    if (several_inputs) update_waiting_ranges(entries, *set.pools.emplace_back(std::make_unique<TextPool>()));

    set.run_order.reserve(entries.size());  // Jobs point into it, so it must never grow.
    set.jobs.reserve(entries.size());
    Filter untimed = filter;
    untimed.since = untimed.until = std::nullopt;
    const bool wants_all = filter == Filter();
    std::size_t undated = 0;
    std::vector<Run*> runs;
    for (std::size_t index = 0; index < entries.size(); ++index) {
        const bool id_recurs = index + 1 < entries.size() && entries[index + 1].key() == entries[index].key();
        if (wants_all && runs.empty() && !id_recurs) {  // Most jobs: one record, and nothing to ask of it.
            set.jobs.push_back({{&set.run_order.emplace_back(entries[index].run), 1}});
            continue;
        }
        runs.push_back(entries[index].run);
        if (id_recurs) continue;
        if (runs.size() > 1) merge_records(runs);
        undated += add_jobs(set, runs, filter, untimed);
        runs.clear();
    }
    return undated;
}

}  // namespace sextant::accounting
