#include "sextant/import/slurm_profile/profile_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "sextant/import/slurm_profile/repairs.hpp"

namespace sextant::profile {
namespace {

bool is_stored_as_cells(const Series& series, const hdf5::Type& type) {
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
void convert_to_cells(const Series& series, const hdf5::Type& type, RawTable& table) {
    table.width = series.fields->size();
    if (is_stored_as_cells(series, type)) return;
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

void keep_range(RawTable& table, RowRange range) {
    const std::uint64_t first = std::min<std::uint64_t>(range.first, table.rows());
    const std::uint64_t count = std::min<std::uint64_t>(range.count, table.rows() - first);
    table.cells.erase(table.cells.begin(),
                      table.cells.begin() + static_cast<std::ptrdiff_t>(first * table.width * 8));
    table.cells.resize(count * table.width * 8);
}

class ProfileFileReader final : public SeriesReader {
public:
    ProfileFileReader(const ProfileFile& source, hdf5::File file) : source_(source), file_(std::move(file)) {}

    void read(std::span<const RowsWanted> wanted) override {
        requests_.clear();
        for (const auto& [series, table, rows] : wanted) {
            check_size(*series);
            const StoredTable& stored = source_.table_of(*series);
            if (stored.load) {
                table->width = series->fields->size();
                stored.load(file_, *table);
                keep_range(*table, rows);
            } else {
                requests_.push_back({&stored.dataset, &table->cells, rows.first, rows.count});
            }
        }
        file_.read_together(requests_);
        for (const RowsWanted& one : wanted) {
            const StoredTable& stored = source_.table_of(*one.series);
            if (!stored.load) convert_to_cells(*one.series, *stored.dataset.type, *one.table);
        }
    }

private:
    void check_size(const Series& series) const {
        if (series.rows <= max_series_bytes / source_.row_bytes(series)) return;
        throw Error(fmt::format("{}: {}: {} rows are over the limit of 1 GiB for one series", file_.path(),
                                source_.place_of(series), series.rows));
    }

    const ProfileFile& source_;
    hdf5::File file_;
    std::vector<hdf5::RowRequest> requests_;
};

}  // namespace

void ProfileFile::add(Node& node, std::vector<StoredTable> tables) {
    for (std::size_t index = 0; index < tables.size(); ++index) {
        node.series[index].table = tables_.size();
        tables_.push_back(std::move(tables[index]));
    }
}

std::unique_ptr<SeriesReader> ProfileFile::open(Diagnostics& diagnostics) const {
    hdf5::File file(name(), diagnostics);
    if (file.identity().is_other_than(identity_))
        throw Error(name() + ": was replaced while it was being read");
    return std::make_unique<ProfileFileReader>(*this, std::move(file));
}

std::uint64_t ProfileFile::row_bytes(const Series& series) const {
    const StoredTable& stored = table_of(series);
    return std::max<std::uint64_t>(Source::row_bytes(series), stored.load ? 0 : stored.dataset.type->size);
}

void ProfileFile::repair_rows(const SeriesRef& where, Samples& samples) const {
    repair_slurm_rows(*where.node, *where.series, table_of(*where.series).holds_amounts, samples);
}

void ProfileFile::repair_cleaned(const SeriesRef& where, Repeats repeats, Samples& samples) const {
    if (where.series->kind == SeriesKind::tasks) settle_task_values(*where.node, repeats, samples);
}

}  // namespace sextant::profile
