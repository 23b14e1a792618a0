#include "sextant/model/scan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sextant/base/io/progress.hpp"
#include "sextant/base/parallel/loops.hpp"

namespace sextant::profile {
namespace {

// A run's rows should stay in the CPU's cache between being read and being used.
constexpr std::uint64_t run_bytes = std::uint64_t{512} << 10;
constexpr std::size_t most_series_per_run = 256;
// In a node-step file the tables' chunks interleave, so reading them apart reads the file many times.
// All workers together may hold this much to avoid that.
constexpr std::uint64_t interleaved_bytes = std::uint64_t{48} << 20;

std::uint64_t bytes_of(const Series& series) {
    const std::uint64_t row =
        std::max<std::uint64_t>(8 * series.fields->size(), series.load ? 0 : series.dataset.type->size);
    return std::min(series.rows, largest_series_bytes) * row;
}

void check_size(const hdf5::File& file, const Series& series) {
    if (bytes_of(series) <= largest_series_bytes) return;
    throw Error(fmt::format("{}: {}: {} rows are over the limit of 1 GiB for one series", file.path(),
                            series.dataset.object.path, series.rows));
}

bool is_stored_as_cells(const Series& series) {
    const hdf5::Type& type = *series.dataset.type;
    if (type.size != 8 * series.fields->size() || type.members.size() != series.fields->size()) return false;
    for (std::size_t index = 0; index < type.members.size(); ++index) {
        const hdf5::Member& member = type.members[index];
        if (member.offset != 8 * index || member.type.size != 8 ||
            member.type.big_endian != (std::endian::native == std::endian::big) ||
            (member.type.kind == hdf5::TypeClass::real) != (*series.fields)[index].is_real) {
            return false;
        }
    }
    return true;
}

// `table.cells` comes in as the file's own rows.
void convert_to_cells(const Series& series, RawTable& table) {
    table.width = series.fields->size();
    if (is_stored_as_cells(series)) return;
    const hdf5::Type& type = *series.dataset.type;
    const hdf5::Bytes stored = std::move(table.cells);
    const std::size_t rows = stored.size() / type.size;
    table.cells.assign(rows * table.width * 8, std::byte());
    std::size_t field = 0;
    for (const hdf5::Member& member : type.members) {
        if (!member.type.is_number()) continue;
        for (std::size_t row = 0; row < rows; ++row) {
            const std::byte* element = stored.data() + row * type.size + member.offset;
            if ((*series.fields)[field].is_real) {
                table.set(row, field, hdf5::load_real(member.type, element));
            } else {
                table.set(row, field, hdf5::load_integer(member.type, element));
            }
        }
        ++field;
    }
}

// Where each run starts, and then the end of the list.
std::vector<std::size_t> plan_runs(const Profile& profile, std::span<const SeriesRef> series,
                                   unsigned threads) {
    std::vector<std::size_t> starts;
    std::uint64_t bytes = 0;
    for (std::size_t index = 0; index < series.size(); ++index) {
        const Node* node = series[index].node;
        const bool same_node = index > 0 && series[index - 1].node == node;
        const bool interleaved = same_node && !profile.sources[node->source].merged;
        const bool other_file = index == 0 || series[index - 1].node->source != node->source;
        bytes += bytes_of(*series[index].series);
        if (other_file || bytes > (interleaved ? interleaved_bytes / threads : run_bytes) ||
            index - starts.back() == most_series_per_run) {
            starts.push_back(index);
            bytes = bytes_of(*series[index].series);
        }
    }
    starts.push_back(series.size());
    return starts;
}

/// One worker's open file and buffers. A run lies within one file.
class RunReader {
public:
    /// Leaves out, and reports, the series that cannot be read.
    void read(const Source& source, std::span<const SeriesRef> run, Diagnostics& diagnostics) {
        tables_.resize(run.size());
        readable_.assign(run.size(), true);
        try {
            return read_at_once(open(source, diagnostics), run);
        } catch (const Error&) {
            readable_.assign(run.size(), false);
        }
        for (std::size_t index = 0; index < run.size(); ++index) {
            try {
                read_series(open(source, diagnostics), *run[index].series, tables_[index]);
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
    hdf5::File& open(const Source& source, Diagnostics& diagnostics) {
        if (!file_ || file_->path() != source.path) file_ = reopen(source, diagnostics);
        return *file_;
    }

    void read_at_once(hdf5::File& file, std::span<const SeriesRef> run) {
        requests_.clear();
        for (std::size_t index = 0; index < run.size(); ++index) {
            const Series& series = *run[index].series;
            check_size(file, series);
            if (series.load) {
                read_series(file, series, tables_[index]);
            } else {
                requests_.push_back({&series.dataset, &tables_[index].cells});
            }
        }
        file.read_together(requests_);
        for (std::size_t index = 0; index < run.size(); ++index) {
            if (!run[index].series->load) convert_to_cells(*run[index].series, tables_[index]);
        }
    }

    std::optional<hdf5::File> file_;
    std::vector<RawTable> tables_;
    std::vector<bool> readable_;
    std::vector<hdf5::RowRequest> requests_;
};

}  // namespace

hdf5::File reopen(const Source& source, Diagnostics& diagnostics) {
    hdf5::File file(source.path, diagnostics);
    if (file.identity().is_other_than(source.identity))
        throw Error(source.path + ": was replaced while it was being read");
    return file;
}

void read_series(hdf5::File& file, const Series& series, RawTable& table, std::uint64_t most_rows) {
    check_size(file, series);
    if (series.load) {
        table.width = series.fields->size();
        series.load(file, table);
        table.cells.resize(std::min<std::uint64_t>(table.rows(), most_rows) * table.width * 8);
    } else {
        file.read(series.dataset, table.cells, 0, most_rows);
        convert_to_cells(series, table);
    }
}

void scan(const Profile& profile, std::span<const SeriesRef> series, const Context& context,
          const ScanVisitor& visitor) {
    const std::vector<std::size_t> starts = plan_runs(profile, series, context.threads);
    std::vector<RunReader> readers(context.threads);
    Progress progress("Reading samples", series.size());
    const auto visit_run = [&](std::size_t run, unsigned worker) {
        const auto members = series.subspan(starts[run], starts[run + 1] - starts[run]);
        readers[worker].read(profile.sources[members.front().node->source], members, context.diagnostics);
        for (std::size_t index = 0; index < members.size(); ++index) {
            if (const RawTable* table = readers[worker].table(index))
                visitor.visit(starts[run] + index, worker, *table);
        }
        progress.advance(members.size());
    };
    if (!visitor.flush) return parallel_for(starts.size() - 1, context.threads, visit_run);
    parallel_ordered(starts.size() - 1, context.threads, visit_run,
                     [&](std::size_t /*run*/, unsigned worker) { visitor.flush(worker); });
}

void for_each_cleaned(const Profile& profile, std::span<const SeriesRef> series, Repeats repeats,
                      const Context& context, const SampleObserver& observer) {
    struct Waiting {
        std::vector<std::size_t> indexes;
        std::vector<Samples> samples;  // Outlives its run, so that its memory is reused.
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
    scan(profile, series, context, {visit, flush});
}

}  // namespace sextant::profile
