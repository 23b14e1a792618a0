#include "sextant/import/export/jobs.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "sextant/base/io/progress.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/import/export/runs.hpp"
#include "sextant/import/records/resize.hpp"

namespace sextant::exports {
namespace {

using accounting::Filter;
using accounting::Job;
using accounting::JobSet;
using accounting::JobSink;
using accounting::ReadOptions;
using accounting::Run;

/// The columns that neither the caller nor the filter looks at, which are more if no merging is to come.
std::vector<std::string> unread_columns(const ReadOptions& options, bool merges) {
    std::vector<std::string> unread;
    if (!options.keep_steps) unread.emplace_back("comment");
    if (options.records_only) unread.emplace_back("measured");
    if (!options.keep_submission) {
        unread.insert(unread.end(), {"work_dir", "submit_line", "std_out", "std_err", "reason", "dependency",
                                     "expected_start"});
    }
    if (merges) return unread;
    const Filter& filter = options.filter;
    const auto skip = [&](const char* name, accounting::Text Run::* text, bool unfiltered) {
        if (unfiltered && std::ranges::count(options.unread_texts, text) > 0) unread.emplace_back(name);
    };
    skip("name", &Run::name, filter.names.empty());
    skip("node_list", &Run::node_list, filter.nodes.empty());
    skip("user", &Run::user, filter.users.empty());
    skip("group", &Run::group, filter.groups.empty());
    skip("account", &Run::account, filter.accounts.empty());
    skip("partition", &Run::partition, filter.partitions.empty());
    skip("cluster", &Run::cluster, filter.clusters.empty());
    skip("qos", &Run::qos, true);
    return unread;
}

/// The numbers that more than one input may have.
JobNumbers shared_numbers(const std::vector<ExportInput>& exports, const JobSet& set, unsigned threads) {
    std::vector<std::uint32_t> shared = numbers_of(set.run_storage);
    std::vector<JobNumbers> earlier;
    for (const ExportInput& input : std::span(exports).first(exports.size() > 1 ? exports.size() : 0)) {
        std::vector<std::uint32_t> own;
        const auto note = [&](std::size_t /*row*/, std::uint32_t number) {
            if (&input != &exports.back()) own.push_back(number);
            if (std::ranges::any_of(earlier, [&](const JobNumbers& other) { return other.has(number); }))
                shared.push_back(number);
        };
        for (const Part& part : input.reader->parts(threads)) {
            input.reader->read(part.name, Table::ledger, number_columns(), nullptr,
                               [&](const table::PackedRows& rows) { for_each_number(rows, note); });
        }
        earlier.emplace_back(std::move(own));
    }
    return JobNumbers(std::move(shared));
}

/// Sorts the jobs of one part after another into those for the sink, those for the set, and the unwanted.
class alignas(64) PartReader {
public:
    PartReader(const ExportInput& input, const ReadOptions& options, const JobNumbers& shared, bool streams)
        : input_(input), options_(options), shared_(shared), streams_(streams) {}

    /// The jobs for the sink, valid until the next call.
    std::span<const Job> read(const Part& part, const Keys* keys, Diagnostics& diagnostics) {
        const bool merges = shared_.has_any(part.lowest_number, part.highest_number);
        pool_ = std::make_unique<accounting::TextPool>();
        stored_.runs.reserve(
            static_cast<std::size_t>(std::min<std::int64_t>(part.jobs, JobSink::usual_batch_size)));
        read_runs(
            *input_.reader, part.name,
            {keys, options_.keep_steps, /*job_keys=*/false, unread_columns(options_, merges || !streams_)},
            *pool_, stored_, diagnostics);
        order_.resize(stored_.runs.size());
        std::ranges::transform(stored_.runs, order_.begin(), [](Run& run) { return &run; });
        jobs_.clear();
        const bool wants_all = options_.filter == Filter();
        for (std::size_t index = 0, first = 0; index < stored_.ends.size(); first = stored_.ends[index++]) {
            const std::span runs = std::span(order_).subspan(first, stored_.ends[index] - first);
            const Job job{runs};
            if (job.last().only_recorded && !options_.stored_recordings_are_jobs) continue;
            const bool wanted = wants_all || options_.filter.wants(job);
            const bool is_shared =
                merges && std::ranges::any_of(runs, [&](const Run* run) { return shared_.has(*run); });
            if (wanted && streams_ && !is_shared) {
                if (runs.size() > 1) join_sizes(runs);
                jobs_.push_back(job);
            } else if (is_shared || wanted || is_undated(job) || takes_a_share_of_energy(job)) {
                hold(runs);
            }
        }
        return jobs_;
    }

    void give_held_runs(JobSet& set) {
        if (held_.empty()) return;
        held_.shrink_to_fit();
        set.run_storage.push_back(std::exchange(held_, {}));
        set.pools.push_back(std::move(pool_));
    }

private:
    [[nodiscard]] bool takes_a_share_of_energy(const Job& job) const {
        return options_.shares_energy && !streams_ && job.last().energy_j;
    }

    // Assembly counts these, to say that they were left out.
    [[nodiscard]] bool is_undated(const Job& job) const {
        return (options_.filter.since || options_.filter.until) && !job.last().end;
    }

    void hold(std::span<Run* const> runs) {
        if (!options_.filter.wants_id(*runs.back())) return;
        for (Run* run : runs) {
            run->source = input_.source;
            run->only_stored = true;
            held_.push_back(std::move(*run));
        }
    }

    const ExportInput& input_;
    const ReadOptions& options_;
    const JobNumbers& shared_;
    bool streams_;
    std::unique_ptr<accounting::TextPool> pool_;
    StoredRuns stored_;
    std::vector<Run*> order_;
    std::vector<Job> jobs_;
    std::vector<Run> held_;
};

void add_jobs_by_id(const ExportInput& input, const ReadOptions& options, const Context& context,
                    JobSet& set) {
    std::vector<std::uint32_t> numbers;
    numbers.reserve(options.filter.ids.size());
    for (const accounting::JobId& id : options.filter.ids) numbers.push_back(id.number);
    const JobNumbers wanted(std::move(numbers));
    const Entries entries = input.reader->find(wanted, context.threads);
    std::map<std::string, Keys> by_part;
    for (const Entry& entry : entries) by_part[entry.part].insert(entry.key);
    PartReader reader(input, options, wanted, /*streams=*/false);
    for (const auto& [name, keys] : by_part) {
        reader.read({name}, &keys, context.diagnostics);
        reader.give_held_runs(set);
    }
}

void add_jobs_by_part(const ExportInput& input, const ReadOptions& options, const JobNumbers& shared,
                      const Context& context, JobSet& set, JobSink* sink, std::int64_t most_held) {
    std::vector<Part> parts = input.reader->parts(context.threads);
    std::erase_if(parts, [&](const Part& part) {
        return part.lies_outside(options.filter.since, options.filter.until) &&
               !shared.has_any(part.lowest_number, part.highest_number);
    });
    std::int64_t jobs = 0;
    for (const Part& part : parts) jobs += part.jobs;
    // A few jobs are put in order of id, so that their sums are rounded just as from the sources.
    const bool streams = sink != nullptr && jobs > most_held;

    std::vector<PartReader> readers;
    for (unsigned worker = 0; worker < std::max(context.threads, 1U); ++worker)
        readers.emplace_back(input, options, shared, streams);
    Progress progress("Reading the export", parts.size());
    parallel_ordered(
        parts.size(), context.threads,
        [&](std::size_t index, unsigned worker) {
            const auto batch = readers[worker].read(parts[index], nullptr, context.diagnostics);
            if (streams) sink->prepare(batch, worker);
        },
        [&](std::size_t /*index*/, unsigned worker) {
            if (streams) sink->commit(worker);
            readers[worker].give_held_runs(set);
            progress.advance();
        });
}

}  // namespace

void add_stored_runs(const std::vector<ExportInput>& exports, const ReadOptions& options,
                     const Context& context, JobSet& set, JobSink* sink, std::int64_t most_held) {
    if (exports.empty()) return;
    const bool by_id = !options.filter.ids.empty();
    const JobNumbers shared = by_id ? JobNumbers() : shared_numbers(exports, set, context.threads);
    for (const ExportInput& input : exports) {
        if (by_id) {
            add_jobs_by_id(input, options, context, set);
        } else {
            add_jobs_by_part(input, options, shared, context, set, sink, most_held);
        }
        input.reader->report_faults(context.diagnostics);
    }
    std::ranges::stable_sort(set.run_storage, {},
                             [](const std::vector<Run>& runs) { return runs.front().source; });
}

}  // namespace sextant::exports
