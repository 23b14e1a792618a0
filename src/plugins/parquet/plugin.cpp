#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/column_reader.h>
#include <parquet/column_writer.h>
#include <parquet/file_reader.h>
#include <parquet/file_writer.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <span>
#include <stdexcept>
#include <utility>

#include "sextant/table/parquet_plugin.hpp"

namespace sextant::table::plugin {
namespace {

// A row group is held in memory until it ends. This is the size that DuckDB itself writes.
constexpr std::int64_t rows_per_group = 122'880;
// Each column holds its open page uncompressed, and an export writes over a hundred columns at once.
constexpr std::int64_t page_bytes = std::int64_t{16} << 10;
// Parquet has no timestamp in seconds.
constexpr std::int64_t milliseconds = 1000;

parquet::Type::type physical_type(Type type) {
    switch (type) {
        case Type::text:
            return parquet::Type::BYTE_ARRAY;
        case Type::real:
            return parquet::Type::DOUBLE;
        case Type::boolean:
            return parquet::Type::BOOLEAN;
        default:
            return parquet::Type::INT64;
    }
}

std::shared_ptr<const parquet::LogicalType> logical_type(Type type) {
    using parquet::LogicalType;
    if (type == Type::text) return LogicalType::String();
    if (type == Type::instant)
        return LogicalType::Timestamp(/*is_adjusted_to_utc=*/true, LogicalType::TimeUnit::MILLIS);
    return LogicalType::None();
}

/// Collects what libparquet writes. Passing it on is left to the caller, so that a full disk is not an
/// exception thrown through libparquet, and an abandoned file writes nothing from a destructor.
class PendingBytes final : public arrow::io::OutputStream {
public:
    using arrow::io::OutputStream::Write;

    arrow::Status Write(const void* data, std::int64_t size) override {
        bytes_.append(static_cast<const char*>(data), static_cast<std::size_t>(size));
        position_ += size;
        return arrow::Status::OK();
    }
    [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return position_; }
    arrow::Status Close() override { return arrow::Status::OK(); }
    [[nodiscard]] bool closed() const override { return false; }

    void drain(const ByteSink& sink) {
        if (!bytes_.empty()) sink(bytes_);
        bytes_.clear();
    }

private:
    std::string bytes_;
    std::int64_t position_ = 0;
};

template <typename TypedWriter>
void write_as(parquet::ColumnWriter* writer, const PackedColumn& column,
              const typename TypedWriter::T* data) {
    static_cast<TypedWriter*>(writer)->WriteBatch(std::ssize(column.known), column.known.data(), nullptr,
                                                  data);
}

void write_column(parquet::ColumnWriter* writer, const PackedColumn& column) {
    if (column.type == Type::text) {
        std::vector<parquet::ByteArray> texts(column.values());
        for (std::size_t value = 0; value < texts.size(); ++value) texts[value] = column.text(value);
        write_as<parquet::ByteArrayWriter>(writer, column, texts.data());
    } else if (column.type == Type::real) {
        write_as<parquet::DoubleWriter>(writer, column, column.reals.data());
    } else if (column.type == Type::boolean) {
        const auto flags = std::make_unique<bool[]>(column.integers.size());
        std::copy(column.integers.begin(), column.integers.end(), flags.get());
        write_as<parquet::BoolWriter>(writer, column, flags.get());
    } else if (column.type == Type::instant) {
        constexpr std::int64_t farthest = INT64_MAX / milliseconds;
        std::vector<std::int64_t> scaled = column.integers;
        for (std::int64_t& instant : scaled)
            instant = std::clamp(instant, -farthest, farthest) * milliseconds;
        write_as<parquet::Int64Writer>(writer, column, scaled.data());
    } else {
        write_as<parquet::Int64Writer>(writer, column, column.integers.data());
    }
}

class GroupedWriter final : public FileWriter {
public:
    GroupedWriter(const Schema& schema, Integers integers, ByteSink sink) : sink_(std::move(sink)) {
        parquet::WriterProperties::Builder properties;
        // Arrow's own allocator reserves a gigabyte of address space, which fails under a login node's
        // `ulimit -v`.
        properties.memory_pool(arrow::system_memory_pool())->compression(parquet::Compression::ZSTD);
        properties.data_pagesize(page_bytes)->dictionary_pagesize_limit(page_bytes)->enable_page_checksum();
        parquet::schema::NodeVector nodes;
        const auto meanings = std::make_shared<arrow::KeyValueMetadata>();
        for (const Column& column : schema) {
            nodes.push_back(parquet::schema::PrimitiveNode::Make(column.name, parquet::Repetition::OPTIONAL,
                                                                 logical_type(column.type),
                                                                 physical_type(column.type)));
            // Measurements seldom repeat, so a dictionary of them costs time and saves nothing.
            if (column.type != Type::text) properties.disable_dictionary(column.name);
            if (integers == Integers::differences && physical_type(column.type) == parquet::Type::INT64)
                properties.encoding(column.name, parquet::Encoding::DELTA_BINARY_PACKED);
            if (!column.meaning.empty()) meanings->Append("sextant.column." + column.name, column.meaning);
        }
        const auto root = parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, nodes);
        file_ = parquet::ParquetFileWriter::Open(pending_,
                                                 std::static_pointer_cast<parquet::schema::GroupNode>(root),
                                                 properties.build(), meanings);
    }

    void write(const std::vector<PackedColumn>& columns) override {
        if (group_ == nullptr || rows_in_group_ >= rows_per_group) {
            group_ = file_->AppendBufferedRowGroup();
            rows_in_group_ = 0;
            pending_->drain(sink_);
        }
        for (std::size_t index = 0; index < columns.size(); ++index) {
            write_column(group_->column(static_cast<int>(index)), columns[index]);
        }
        rows_in_group_ += std::ssize(columns.front().known);
    }

    void finish() override {
        file_->Close();
        pending_->drain(sink_);
    }

private:
    ByteSink sink_;
    std::shared_ptr<PendingBytes> pending_ = std::make_shared<PendingBytes>();
    std::unique_ptr<parquet::ParquetFileWriter> file_;
    parquet::RowGroupWriter* group_ = nullptr;
    std::int64_t rows_in_group_ = 0;
};

/// Adds `rows` rows to `known`, a page at a time. `place()` says where a page's values go, and
/// `take(count)` how many there were; a text is valid only until the next page is read.
template <typename TypedReader, typename Place, typename Take>
void read_as(parquet::ColumnReader& reader, std::int64_t rows, std::vector<std::int16_t>& known,
             const Place& place, const Take& take) {
    known.resize(known.size() + static_cast<std::size_t>(rows));
    while (rows > 0) {
        std::int64_t count = 0;
        const std::int64_t done = static_cast<TypedReader&>(reader).ReadBatch(
            rows, known.data() + known.size() - rows, nullptr, place(), &count);
        if (done <= 0) throw std::runtime_error("a column ends early");
        take(static_cast<std::size_t>(count));
        rows -= done;
    }
}

template <typename TypedReader, typename Number>
void read_numbers(parquet::ColumnReader& reader, std::int64_t rows, std::vector<std::int16_t>& known,
                  std::vector<Number>& numbers) {
    std::size_t size = numbers.size();
    numbers.resize(size + static_cast<std::size_t>(rows));
    read_as<TypedReader>(
        reader, rows, known, [&] { return numbers.data() + size; },
        [&](std::size_t count) { size += count; });
    numbers.resize(size);
}

void read_texts(parquet::ColumnReader& reader, std::int64_t rows, PackedColumn& column) {
    std::vector<parquet::ByteArray> texts(static_cast<std::size_t>(rows));
    const auto take = [&](std::size_t count) {
        const std::size_t first = column.text_ends.size();
        const std::size_t start = column.bytes.size();
        column.text_ends.resize(first + count);
        std::size_t end = start;
        for (std::size_t value = 0; value < count; ++value)
            column.text_ends[first + value] = end += texts[value].len;
        column.bytes.resize(end);
        char* to = column.bytes.data() + start;
        for (std::size_t value = 0; value < count; ++value)
            to = std::copy_n(reinterpret_cast<const char*>(texts[value].ptr), texts[value].len, to);
    };
    read_as<parquet::ByteArrayReader>(reader, rows, column.known, [&] { return texts.data(); }, take);
}

void read_column(parquet::ColumnReader& reader, std::int64_t rows, PackedColumn& column) {
    if (column.type == Type::text) return read_texts(reader, rows, column);
    if (column.type == Type::real)
        return read_numbers<parquet::DoubleReader>(reader, rows, column.known, column.reals);
    if (column.type == Type::boolean) {
        const auto flags = std::make_unique<bool[]>(static_cast<std::size_t>(rows));
        return read_as<parquet::BoolReader>(
            reader, rows, column.known, [&] { return flags.get(); },
            [&](std::size_t count) {
                column.integers.insert(column.integers.end(), flags.get(), flags.get() + count);
            });
    }
    const std::size_t first = column.integers.size();
    read_numbers<parquet::Int64Reader>(reader, rows, column.known, column.integers);
    if (column.type != Type::instant) return;
    for (std::int64_t& instant : std::span(column.integers).subspan(first)) instant /= milliseconds;
}

void skip_rows(parquet::ColumnReader& reader, Type type, std::int64_t rows) {
    const auto skip = [&](auto* typed) {
        if (typed->Skip(rows) != rows) throw std::runtime_error("a column ends early");
    };
    if (type == Type::text) return skip(static_cast<parquet::ByteArrayReader*>(&reader));
    if (type == Type::real) return skip(static_cast<parquet::DoubleReader*>(&reader));
    if (type == Type::boolean) return skip(static_cast<parquet::BoolReader*>(&reader));
    skip(static_cast<parquet::Int64Reader*>(&reader));
}

bool holds(const parquet::ColumnDescriptor& column, Type type) {
    return column.physical_type() == physical_type(type) && column.max_definition_level() == 1 &&
           column.max_repetition_level() == 0 &&
           (type != Type::instant || column.logical_type()->Equals(*logical_type(type)));
}

class GroupedCursor final : public Cursor {
public:
    GroupedCursor(std::shared_ptr<parquet::ParquetFileReader> file, const Schema& schema)
        : file_(std::move(file)) {
        const parquet::SchemaDescriptor& stored = *file_->metadata()->schema();
        for (const Column& column : schema) {
            const int index = stored.ColumnIndex(column.name);
            if (index >= 0 && !holds(*stored.Column(index), column.type)) {
                throw std::runtime_error("column " + column.name + " has another type than Sextant writes");
            }
            sources_.push_back({column.type, index, nullptr});
        }
    }

    void read(std::int64_t first, std::int64_t count, std::vector<PackedColumn>& columns) override {
        while (count > 0) {
            seek(first);
            const std::int64_t rows = std::min(count, group_end_ - first);
            row_ = INT64_MAX;  // Should a column fail, the group is opened again.
            for (std::size_t index = 0; index < sources_.size(); ++index) {
                PackedColumn& column = columns[index];
                if (sources_[index].reader) {
                    read_column(*sources_[index].reader, rows, column);
                } else {
                    column.known.resize(column.known.size() + static_cast<std::size_t>(rows));
                }
            }
            row_ = first += rows;
            count -= rows;
        }
    }

private:
    struct Source {
        Type type;
        int index;
        std::shared_ptr<parquet::ColumnReader> reader;  ///< Null where nothing is known.
    };

    void seek(std::int64_t row) {
        if (row < row_ || row >= group_end_) open_group_with(row);
        const std::int64_t ahead = row - std::exchange(row_, INT64_MAX);
        for (const Source& source : sources_) {
            if (source.reader && ahead > 0) skip_rows(*source.reader, source.type, ahead);
        }
    }

    void open_group_with(std::int64_t row) {
        const auto metadata = file_->metadata();
        row_ = INT64_MAX;
        std::int64_t start = 0;
        int group = 0;
        for (group_end_ = 0; row >= group_end_; group_end_ += metadata->RowGroup(group++)->num_rows()) {
            if (group == metadata->num_row_groups()) throw std::runtime_error("it ends early");
            start = group_end_;
        }
        group_ = file_->RowGroup(group - 1);
        for (Source& source : sources_) {
            if (source.index < 0) continue;
            const auto statistics = group_->metadata()->ColumnChunk(source.index)->encoded_statistics();
            const bool is_empty =
                statistics && statistics->has_null_count && statistics->null_count == group_end_ - start;
            source.reader = is_empty ? nullptr : group_->Column(source.index);
        }
        row_ = start;
    }

    std::shared_ptr<parquet::ParquetFileReader> file_;
    std::shared_ptr<parquet::RowGroupReader> group_;
    std::vector<Source> sources_;
    std::int64_t row_ = 0;
    std::int64_t group_end_ = 0;
};

class GroupedReader final : public FileReader {
public:
    explicit GroupedReader(const std::string& path) {
        parquet::ReaderProperties properties(arrow::system_memory_pool());
        properties.set_page_checksum_verification(true);
        file_ = parquet::ParquetFileReader::OpenFile(path, /*memory_map=*/false, properties);
    }

    [[nodiscard]] std::int64_t rows() const override { return file_->metadata()->num_rows(); }

    [[nodiscard]] std::vector<std::string> column_names() const override {
        const parquet::SchemaDescriptor& stored = *file_->metadata()->schema();
        std::vector<std::string> names;
        names.reserve(stored.num_columns());
        for (int index = 0; index < stored.num_columns(); ++index)
            names.push_back(stored.Column(index)->name());
        return names;
    }

    [[nodiscard]] std::optional<Extent> extent_of(const std::string& column) const override {
        const auto metadata = file_->metadata();
        const int index = metadata->schema()->ColumnIndex(column);
        if (index < 0 || !holds(*metadata->schema()->Column(index), Type::integer)) return std::nullopt;
        Extent extent;
        for (int group = 0; group < metadata->num_row_groups(); ++group) {
            const auto statistics = std::static_pointer_cast<parquet::Int64Statistics>(
                metadata->RowGroup(group)->ColumnChunk(index)->statistics());
            if (!statistics || !statistics->HasNullCount()) return std::nullopt;
            extent.has_unknown |= statistics->null_count() > 0;
            if (statistics->num_values() == 0) continue;
            if (!statistics->HasMinMax()) return std::nullopt;
            extent.lowest = std::min(extent.lowest, statistics->min());
            extent.highest = std::max(extent.highest, statistics->max());
        }
        return extent;
    }

    [[nodiscard]] std::unique_ptr<Cursor> select(const Schema& schema) const override {
        return std::make_unique<GroupedCursor>(file_, schema);
    }

private:
    std::shared_ptr<parquet::ParquetFileReader> file_;
};

std::unique_ptr<FileWriter> create_file(const Schema& schema, Integers integers, ByteSink sink) {
    return std::make_unique<GroupedWriter>(schema, integers, std::move(sink));
}

std::unique_ptr<FileReader> open_file(const std::string& path) {
    return std::make_unique<GroupedReader>(path);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Parquet sextant_parquet{SEXTANT_VERSION, CREATED_BY_VERSION,
                                                                        create_file, open_file};

}  // namespace sextant::table::plugin
