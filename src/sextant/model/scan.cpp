#include "sextant/model/scan.hpp"

#include <algorithm>

#include "sextant/base/error.hpp"
#include "sextant/base/io/progress.hpp"
#include "sextant/base/parallel/loops.hpp"

namespace sextant::profile {
namespace {

// A batch's rows should stay in the CPU's cache between being read and being used.
constexpr std::uint64_t batch_bytes = std::uint64_t{512} << 10;
constexpr std::size_t max_series_per_batch = 256;
// Reading interleaved series apart reads their file many times. All workers together may hold this much to
// avoid that.
constexpr std::uint64_t interleaved_bytes = std::uint64_t{48} << 20;

std::uint64_t bytes_of(const SeriesRef& one) {
    // A damaged file can claim any number of rows.
    return std::min(one.series->rows, max_series_bytes) * one.node->source->row_bytes(*one.series);
}

// Where each batch starts, and then the end of the list.
std::vector<std::size_t> plan_batches(std::span<const SeriesRef> series, unsigned threads) {
    std::vector<std::size_t> starts;
    std::uint64_t bytes = 0;
    for (std::size_t index = 0; index < series.size(); ++index) {
        const Node* node = series[index].node;
        const bool interleaved = index > 0 && series[index - 1].node == node && node->source->interleaves();
        const bool other_source = index == 0 || series[index - 1].node->source != node->source;
        bytes += bytes_of(series[index]);
        if (other_source || bytes > (interleaved ? interleaved_bytes / threads : batch_bytes) ||
            index - starts.back() == max_series_per_batch) {
            starts.push_back(index);
            bytes = bytes_of(series[index]);
        }
    }
    starts.push_back(series.size());
    return starts;
}

/// One worker's open source and buffers. A batch lies within one source.
class BatchReader {
public:
    /// Leaves out, and reports, the series that cannot be read.
    void read(std::span<const SeriesRef> batch, Diagnostics& diagnostics) {
        const Source& source = *batch.front().node->source;
        tables_.resize(batch.size());
        readable_.assign(batch.size(), true);
        wanted_.clear();
        for (std::size_t index = 0; index < batch.size(); ++index)
            wanted_.push_back({batch[index].series, &tables_[index]});
        try {
            return open(source, diagnostics).read(wanted_);
        } catch (const Error&) {
            readable_.assign(batch.size(), false);
        }
        for (std::size_t index = 0; index < batch.size(); ++index) {
            try {
                open(source, diagnostics).read({&wanted_[index], 1});
                readable_[index] = true;
            } catch (const Error& error) {
                diagnostics.once(Diagnostics::Level::damage, error.what(), error.what());
            }
        }
    }

    [[nodiscard]] const RawTable* table(std::size_t index) const {
        return readable_[index] ? &tables_[index] : nullptr;
    }

private:
    SeriesReader& open(const Source& source, Diagnostics& diagnostics) {
        if (source_ != &source) reader_ = source.open(diagnostics);
        source_ = &source;
        return *reader_;
    }

    const Source* source_ = nullptr;
    std::unique_ptr<SeriesReader> reader_;
    std::vector<RawTable> tables_;
    std::vector<bool> readable_;
    std::vector<RowsWanted> wanted_;
};

}  // namespace

RawTable read_rows(const Node& node, const Series& series, RowRange rows, Diagnostics& diagnostics) {
    RawTable table;
    const RowsWanted wanted{&series, &table, rows};
    node.source->open(diagnostics)->read({&wanted, 1});
    return table;
}

void scan(std::span<const SeriesRef> series, const Context& context, const ScanVisitor& visitor) {
    const std::vector<std::size_t> starts = plan_batches(series, context.threads);
    std::vector<BatchReader> readers(context.threads);
    Progress progress("Reading samples", series.size());
    const auto visit_batch = [&](std::size_t batch, unsigned worker) {
        const auto members = series.subspan(starts[batch], starts[batch + 1] - starts[batch]);
        readers[worker].read(members, context.diagnostics);
        for (std::size_t index = 0; index < members.size(); ++index) {
            if (const RawTable* table = readers[worker].table(index))
                visitor.visit(starts[batch] + index, worker, *table);
        }
        progress.advance(members.size());
    };
    if (!visitor.flush) return parallel_for(starts.size() - 1, context.threads, visit_batch);
    parallel_ordered(starts.size() - 1, context.threads, visit_batch,
                     [&](std::size_t /*batch*/, unsigned worker) { visitor.flush(worker); });
}

void for_each_cleaned(std::span<const SeriesRef> series, Repeats repeats, const Context& context,
                      const SampleObserver& observer) {
    struct Waiting {
        std::vector<std::size_t> indexes;
        std::vector<Samples> samples;  // Outlives its batch, so that its memory is reused.
    };
    std::vector<Waiting> workers(context.threads);
    const auto visit = [&](std::size_t index, unsigned worker, const RawTable& raw) {
        Waiting& waiting = workers[worker];
        if (waiting.samples.size() == waiting.indexes.size()) waiting.samples.emplace_back();
        clean(series[index], raw, repeats, waiting.samples[waiting.indexes.size()]);
        waiting.indexes.push_back(index);
    };
    const auto flush = [&](unsigned worker) {
        Waiting& waiting = workers[worker];
        for (std::size_t at = 0; at < waiting.indexes.size(); ++at)
            observer(series[waiting.indexes[at]], waiting.samples[at]);
        waiting.indexes.clear();
    };
    scan(series, context, {visit, flush});
}

}  // namespace sextant::profile
