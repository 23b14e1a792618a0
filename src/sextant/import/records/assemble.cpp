#include "sextant/import/records/assemble.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <unordered_map>

#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/import/records/energy.hpp"
#include "sextant/import/records/identity.hpp"
#include "sextant/import/records/merge.hpp"
#include "sextant/import/records/resize.hpp"
#include "sextant/import/records/values.hpp"

namespace sextant::accounting {
namespace {

constexpr std::uint32_t index_bits = 30;

/// Carries the id, so that sorting does not touch the runs.
struct Entry {
    std::uint32_t number = 0;
    std::uint32_t place = 0;  ///< The kind, then the index.
    Run* run = nullptr;

    [[nodiscard]] std::uint64_t key() const { return std::uint64_t{number} << 32U | place; }
    [[nodiscard]] std::uint32_t index() const { return place & ((1U << index_bits) - 1); }
    [[nodiscard]] JobId::Kind kind() const { return static_cast<JobId::Kind>(place >> index_bits); }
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

// In parallel, because reading each run's id is a cache miss.
std::vector<Entry> entries_by_id(JobSet& set, unsigned threads) {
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

// An earlier dump lists as waiting some tasks that a later dump shows on their own, or in a smaller range.
// Returns whether the range still has something to say.
bool drop_tasks_seen_elsewhere(Run& range, std::span<const Entry> array, TextPool& pool) {
    if (array.size() == 1) return true;
    std::vector<std::uint32_t> tasks = expand_tasks(range.detail->array_tasks.view());
    std::ranges::sort(tasks);
    std::vector<std::uint32_t> seen;
    for (const Entry& entry : array) {
        const Run* other = entry.run;
        if (other == nullptr || other == &range || !(other->cluster == range.cluster)) continue;
        if (other->id.kind == JobId::Kind::array_task) seen.push_back(other->id.index);
        if (other->id.kind != JobId::Kind::array_range) continue;
        const std::vector<std::uint32_t> others = expand_tasks(other->detail->array_tasks.view());
        if (!is_active(other->state)) {
            // Slurm cut a list short, so all that is known is that another dump has seen the array end.
            if ((tasks.empty() || others.empty()) && other->source != range.source) return false;
            seen.insert(seen.end(), others.begin(), others.end());
        } else if (other->id.index < range.id.index && !others.empty() &&
                   std::ranges::binary_search(tasks, others.back())) {
            return false;
        }
    }
    std::ranges::sort(seen);
    if (std::erase_if(tasks, [&](std::uint32_t task) { return std::ranges::binary_search(seen, task); }) == 0)
        return true;
    range.id.index = static_cast<std::uint32_t>(tasks.size());
    range.detail->array_tasks = pool.keep(compress_tasks(tasks));
    return !tasks.empty();
}

void update_waiting_ranges(std::vector<Entry>& entries, JobSet& set) {
    TextPool* pool = nullptr;
    // Each range is set against all the others of its array. Past this, ranges stay as they are written.
    std::int64_t work_left = 200'000'000;
    for (Entry& entry : entries) {
        if (entry.kind() != JobId::Kind::array_range || entry.run->state != State::pending) continue;
        if (pool == nullptr) pool = set.pools.emplace_back(std::make_unique<TextPool>()).get();
        const auto array = std::ranges::equal_range(entries, entry.number, {}, &Entry::number);
        for (const Entry& other : array)
            work_left -= 1 + (other.kind() == JobId::Kind::array_range ? other.index() : 0);
        if (work_left < 0) break;
        if (!drop_tasks_seen_elsewhere(*entry.run, array, *pool)) entry.run = nullptr;
    }
    if (pool != nullptr) std::erase_if(entries, [](const Entry& entry) { return entry.run == nullptr; });
}

/// Calls `visit` with the records of each id in turn. It may change the list.
template <typename Visit>
void for_each_id(std::span<const Entry> entries, Visit visit) {
    std::vector<Run*> records;
    for (std::size_t index = 0; index < entries.size(); ++index) {
        records.push_back(entries[index].run);
        if (index + 1 < entries.size() && entries[index + 1].key() == entries[index].key()) continue;
        visit(records);
        records.clear();
    }
}

ClockShifts clock_shifts_of(std::span<const Entry> entries, const JobSet& set, Diagnostics& diagnostics) {
    ClockShifts shifts;
    for_each_id(entries, [&](const std::vector<Run*>& records) {
        if (records.size() > 1) find_clock_shifts(records, shifts);
    });
    const auto name_of = [&](std::uint32_t source) {
        return source < set.files.size() ? set.files[source] : "the accounting log";
    };
    for (const ClockShift& shift : shifts) {
        diagnostics.once(
            Diagnostics::Level::note, "clock shift",
            fmt::format("{} has jobs of {} again, {} later; taken as another time zone, and counted once",
                        name_of(shift.ahead), name_of(shift.behind),
                        format_duration(static_cast<double>(shift.seconds))));
    }
    return shifts;
}

/// Where batches start, and the end. The records of one id stay together.
std::vector<std::size_t> batch_edges(std::span<const Entry> entries) {
    std::vector<std::size_t> edges{0};
    while (edges.back() < entries.size()) {
        std::size_t end = std::min(edges.back() + JobSink::usual_batch_size, entries.size());
        while (end < entries.size() && entries[end].key() == entries[end - 1].key()) ++end;
        edges.push_back(end);
    }
    return edges;
}

bool lacks_filtered_time(const Job& job, const Filter& filter) {
    const Run& last = job.last();
    if (last.end || (last.start && last.elapsed_s)) return false;
    if (filter.since && !is_active(last.state)) return true;
    return filter.until && !job.first().submit && !job.first().start;
}

/// The ids whose records have one kind of conflict.
struct ConflictingIds {
    std::size_t count = 0;
    std::uint32_t lowest_number = UINT32_MAX;
    std::string example;

    void add(const ConflictingIds& other) {
        count += other.count;
        if (other.lowest_number >= lowest_number) return;
        lowest_number = other.lowest_number;
        example = other.example;
    }
    [[nodiscard]] std::string describe() const {
        return count == 1 ? "job " + example
                          : fmt::format("{}, such as {}", count_of(count, "job id"), example);
    }
};

/// What is said once all jobs are assembled.
struct AssemblyRemarks {
    std::size_t undated = 0;  ///< Jobs left out only because they lack the time that the filter asks about.
    ConflictingIds within_input;
    ConflictingIds between_inputs;

    void add(const AssemblyRemarks& other) {
        undated += other.undated;
        within_input.add(other.within_input);
        between_inputs.add(other.between_inputs);
    }

    void report(Diagnostics& diagnostics) const {
        if (within_input.count > 0)
            diagnostics.warning(
                within_input.describe() +
                ": rows with one id contradict each other, so each is counted as a job of its own");
        if (between_inputs.count > 0)
            diagnostics.warning(between_inputs.describe() +
                                ": the inputs contradict each other on when it ran; one row is counted, and "
                                "the others are skipped");
        if (undated == 0) return;
        diagnostics.warning(
            fmt::format("{} left out for lack of the times that --since and --until go by\n"
                        "  Ask sacct for Submit, Start and End too.",
                        count_of(undated, "job")));
    }
};

/// One worker's jobs. Aligned so that no two workers write to one cache line.
class alignas(64) BatchAssembler {
public:
    BatchAssembler(const ReadOptions& options, const ClockShifts& shifts)
        : filter_(options.filter),
          untimed_(filter_),
          shifts_(shifts),
          wants_all_(filter_ == Filter()),
          joins_sizes_(!options.sizes_as_recorded) {
        untimed_.since = untimed_.until = std::nullopt;
    }

    /// Valid until the next call.
    std::span<const Job> assemble(std::span<const Entry> entries) {
        jobs_.clear();
        runs_.clear();
        runs_.reserve(entries.size());  // Jobs point into it, so it must never grow.
        for_each_id(entries, [this](std::vector<Run*>& records) {
            if (records.size() > 1 &&
                std::ranges::any_of(records, [](const Run* run) { return run->only_recorded; }))
                return add_recorded_jobs(records);
            const Conflict conflict = records.size() > 1 ? merge_records(records, shifts_) : Conflict::none;
            const std::size_t jobs_before = jobs_.size();
            add_jobs(records);
            if (conflict == Conflict::none || jobs_.size() == jobs_before) return;
            (conflict == Conflict::within_input ? remarks_.within_input : remarks_.between_inputs)
                .add({1, records.front()->id.number, records.front()->id_text()});
        });
        return jobs_;
    }

    [[nodiscard]] const AssemblyRemarks& remarks() const { return remarks_; }

private:
    /// They come from one export, which holds each once. Those made outside Slurm all have the number 0.
    void add_recorded_jobs(std::vector<Run*>& records) {
        const auto recorded =
            std::ranges::stable_partition(records, [](const Run* run) { return !run->only_recorded; });
        add_jobs({records.begin(), recorded.begin()});
        std::ranges::stable_sort(recorded, {}, [](const Run* run) { return run->start.value_or(0); });
        for (Run* const& run : recorded) add_jobs({&run, 1});
    }

    void add_jobs(std::span<Run* const> runs) {
        std::size_t first = runs_.size();
        for (std::size_t index = 0; index < runs.size(); ++index) {
            runs_.push_back(runs[index]);
            if (index + 1 < runs.size() && continues(*runs[index], *runs[index + 1])) {
                if (follows_directly(*runs[index], *runs[index + 1]))
                    runs[index + 1]->lacks_earlier_runs = false;
                start_wait_after(*runs[index], *runs[index + 1]);
                continue;
            }
            const Job job{std::span(runs_).subspan(first)};
            if (job.runs.size() > 1 && joins_sizes_) join_sizes(runs.first(index + 1).last(job.runs.size()));
            if (wants_all_ || filter_.wants(job)) {
                jobs_.push_back(job);
            } else if (lacks_filtered_time(job, filter_) && untimed_.wants(job)) {
                ++remarks_.undated;
            }
            first = runs_.size();
        }
    }

    const Filter& filter_;
    Filter untimed_;
    const ClockShifts& shifts_;
    bool wants_all_;
    bool joins_sizes_;
    std::vector<const Run*> runs_;
    std::vector<Job> jobs_;
    AssemblyRemarks remarks_;
};

}  // namespace

void assemble_jobs(JobSet& set, const ReadOptions& options, const Context& context, JobSink& sink) {
    if (set.run_storage.empty()) return;
    const bool several_inputs =
        set.run_storage.front().front().source != set.run_storage.back().front().source;
    if (several_inputs) name_raw_ids(set);
    if (options.shares_energy) share_node_energy(set);
    std::vector<Entry> entries = entries_by_id(set, context.threads);
    update_waiting_ranges(entries, set);
    const ClockShifts shifts =
        several_inputs ? clock_shifts_of(entries, set, context.diagnostics) : ClockShifts();

    const std::vector<std::size_t> edges = batch_edges(entries);
    std::vector<BatchAssembler> assemblers(std::max(context.threads, 1U), {options, shifts});
    parallel_ordered(
        edges.size() - 1, context.threads,
        [&](std::size_t batch, unsigned worker) {
            const auto part = std::span(entries).subspan(edges[batch], edges[batch + 1] - edges[batch]);
            sink.prepare(assemblers[worker].assemble(part), worker);
        },
        [&](std::size_t /*batch*/, unsigned worker) { sink.commit(worker); });

    AssemblyRemarks remarks;
    for (const BatchAssembler& assembler : assemblers) remarks.add(assembler.remarks());
    remarks.report(context.diagnostics);
}

}  // namespace sextant::accounting
