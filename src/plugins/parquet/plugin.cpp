#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/column_reader.h>
#include <parquet/column_writer.h>
#include <parquet/file_reader.h>
#include <parquet/file_writer.h>

#include <algorithm>
#include <stdexcept>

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
void write_as(parquet::ColumnWriter* writer, const Values& values, const typename TypedWriter::T* data) {
    static_cast<TypedWriter*>(writer)->WriteBatch(std::ssize(values.known), values.known.data(), nullptr,
                                                  data);
}

void write_column(parquet::ColumnWriter* writer, Type type, const Values& values) {
    if (type == Type::text) {
        std::vector<parquet::ByteArray> texts;
        std::size_t start = 0;
        for (const std::size_t end : values.text_ends) {
            texts.emplace_back(std::string_view(values.bytes).substr(start, end - start));
            start = end;
        }
        write_as<parquet::ByteArrayWriter>(writer, values, texts.data());
    } else if (type == Type::real) {
        write_as<parquet::DoubleWriter>(writer, values, values.reals.data());
    } else if (type == Type::boolean) {
        const auto flags = std::make_unique<bool[]>(values.integers.size());
        std::copy(values.integers.begin(), values.integers.end(), flags.get());
        write_as<parquet::BoolWriter>(writer, values, flags.get());
    } else if (type == Type::instant) {
        constexpr std::int64_t farthest = INT64_MAX / milliseconds;
        std::vector<std::int64_t> scaled = values.integers;
        for (std::int64_t& instant : scaled)
            instant = std::clamp(instant, -farthest, farthest) * milliseconds;
        write_as<parquet::Int64Writer>(writer, values, scaled.data());
    } else {
        write_as<parquet::Int64Writer>(writer, values, values.integers.data());
    }
}

class GroupedWriter final : public FileWriter {
public:
    GroupedWriter(const Schema& schema, ByteSink sink) : sink_(std::move(sink)) {
        parquet::WriterProperties::Builder properties;
        // Arrow's own allocator reserves a gigabyte of address space, which fails under a login node's
        // `ulimit -v`.
        properties.memory_pool(arrow::system_memory_pool())->compression(parquet::Compression::ZSTD);
        properties.data_pagesize(page_bytes)->dictionary_pagesize_limit(page_bytes);
        parquet::schema::NodeVector nodes;
        const auto meanings = std::make_shared<arrow::KeyValueMetadata>();
        for (const Column& column : schema) {
            types_.push_back(column.type);
            nodes.push_back(parquet::schema::PrimitiveNode::Make(column.name, parquet::Repetition::OPTIONAL,
                                                                 logical_type(column.type),
                                                                 physical_type(column.type)));
            // Measurements seldom repeat, so a dictionary of them costs time and saves nothing.
            if (column.type != Type::text) properties.disable_dictionary(column.name);
            if (!column.meaning.empty()) meanings->Append("sextant.column." + column.name, column.meaning);
        }
        const auto root = parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, nodes);
        file_ = parquet::ParquetFileWriter::Open(pending_,
                                                 std::static_pointer_cast<parquet::schema::GroupNode>(root),
                                                 properties.build(), meanings);
    }

    void write(const std::vector<Values>& columns) override {
        if (group_ == nullptr || rows_in_group_ >= rows_per_group) {
            group_ = file_->AppendBufferedRowGroup();
            rows_in_group_ = 0;
            pending_->drain(sink_);
        }
        for (std::size_t index = 0; index < columns.size(); ++index) {
            write_column(group_->column(static_cast<int>(index)), types_[index], columns[index]);
        }
        rows_in_group_ += std::ssize(columns.front().known);
    }

    void finish() override {
        file_->Close();
        pending_->drain(sink_);
    }

private:
    ByteSink sink_;
    std::vector<Type> types_;
    std::shared_ptr<PendingBytes> pending_ = std::make_shared<PendingBytes>();
    std::unique_ptr<parquet::ParquetFileWriter> file_;
    parquet::RowGroupWriter* group_ = nullptr;
    std::int64_t rows_in_group_ = 0;
};

/// Hands each known value to `take` at once, as a text is valid only until the next page is read.
template <typename TypedReader, typename Take>
void read_as(parquet::ColumnReader& reader, Values& values, const Take& take) {
    const auto data = std::make_unique<typename TypedReader::T[]>(values.known.size());
    for (std::int64_t done = 0; done < std::ssize(values.known);) {
        std::int64_t count = 0;
        const std::int64_t rows = static_cast<TypedReader&>(reader).ReadBatch(
            std::ssize(values.known) - done, values.known.data() + done, nullptr, data.get(), &count);
        if (rows <= 0) throw std::runtime_error("a column ends early");
        std::for_each_n(data.get(), count, take);
        done += rows;
    }
}

void read_column(parquet::ColumnReader& reader, Type type, Values& values) {
    if (type == Type::text) {
        read_as<parquet::ByteArrayReader>(reader, values, [&](const parquet::ByteArray& text) {
            values.bytes.append(reinterpret_cast<const char*>(text.ptr), text.len);
            values.text_ends.push_back(values.bytes.size());
        });
    } else if (type == Type::real) {
        read_as<parquet::DoubleReader>(reader, values, [&](double real) { values.reals.push_back(real); });
    } else if (type == Type::boolean) {
        read_as<parquet::BoolReader>(reader, values,
                                     [&](bool flag) { values.integers.push_back(flag ? 1 : 0); });
    } else {
        const std::int64_t scale = type == Type::instant ? milliseconds : 1;
        read_as<parquet::Int64Reader>(
            reader, values, [&](std::int64_t integer) { values.integers.push_back(integer / scale); });
    }
}

std::unique_ptr<parquet::ParquetFileReader> open_parquet(const std::string& path) {
    return parquet::ParquetFileReader::OpenFile(path, /*memory_map=*/false,
                                                parquet::ReaderProperties(arrow::system_memory_pool()));
}

class GroupedReader final : public FileReader {
public:
    GroupedReader(const Schema& schema, const std::string& path) : file_(open_parquet(path)) {
        const parquet::SchemaDescriptor& stored = *file_->metadata()->schema();
        for (const Column& column : schema) {
            const int index = stored.ColumnIndex(column.name);
            if (index >= 0 && !holds(*stored.Column(index), column.type)) {
                throw std::runtime_error("column " + column.name + " has another type than Sextant writes");
            }
            columns_.push_back({column.type, index, nullptr});
        }
    }

    bool read(std::size_t rows, std::vector<Values>& columns) override {
        while (rows_left_ <= 0) {
            if (next_group_ >= file_->metadata()->num_row_groups()) return false;
            open_group();
        }
        rows = std::min(rows, static_cast<std::size_t>(rows_left_));
        rows_left_ -= static_cast<std::int64_t>(rows);
        for (std::size_t index = 0; index < columns_.size(); ++index) {
            columns[index].known.assign(rows, 0);
            if (columns_[index].reader)
                read_column(*columns_[index].reader, columns_[index].type, columns[index]);
        }
        return true;
    }

private:
    struct Source {
        Type type;
        int index;
        std::shared_ptr<parquet::ColumnReader> reader;
    };

    static bool holds(const parquet::ColumnDescriptor& column, Type type) {
        return column.physical_type() == physical_type(type) && column.max_definition_level() == 1 &&
               column.max_repetition_level() == 0 &&
               (type != Type::instant || column.logical_type()->Equals(*logical_type(type)));
    }

    void open_group() {
        group_ = file_->RowGroup(next_group_++);
        rows_left_ = group_->metadata()->num_rows();
        for (Source& column : columns_) {
            if (column.index >= 0) column.reader = group_->Column(column.index);
        }
    }

    std::unique_ptr<parquet::ParquetFileReader> file_;
    std::shared_ptr<parquet::RowGroupReader> group_;
    std::vector<Source> columns_;
    int next_group_ = 0;
    std::int64_t rows_left_ = 0;
};

std::unique_ptr<FileWriter> create_file(const Schema& schema, ByteSink sink) {
    return std::make_unique<GroupedWriter>(schema, std::move(sink));
}

std::unique_ptr<FileReader> open_file(const Schema& schema, const std::string& path) {
    return std::make_unique<GroupedReader>(schema, path);
}

std::vector<std::string> column_names(const std::string& path) {
    const auto metadata = open_parquet(path)->metadata();
    std::vector<std::string> names;
    names.reserve(metadata->num_columns());
    for (int index = 0; index < metadata->num_columns(); ++index)
        names.push_back(metadata->schema()->Column(index)->name());
    return names;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Parquet sextant_parquet{SEXTANT_VERSION, CREATED_BY_VERSION,
                                                                        create_file, open_file, column_names};

}  // namespace sextant::table::plugin
