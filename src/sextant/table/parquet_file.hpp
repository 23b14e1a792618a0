#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sextant/base/io/output.hpp"
#include "sextant/table/packed.hpp"
#include "sextant/table/parquet_plugin.hpp"

// Parquet files as an export needs them. Every failure is an Error that names the file.
namespace sextant::table {

class ParquetOutput {
public:
    ParquetOutput(Output& output, const Schema& schema, plugin::Integers integers = plugin::Integers::plain);

    /// Repairs their texts first.
    void write(PackedRows& rows);
    void finish();

private:
    std::string name_;
    std::unique_ptr<plugin::FileWriter> file_;
};

/// Adds `count` rows, from the row `first` on. For one thread.
using ReadRows = std::function<void(std::int64_t first, std::int64_t count, PackedRows& rows)>;

/// A file that we wrote. It stays readable if another takes its name. Any thread may use it.
class ParquetInput {
public:
    explicit ParquetInput(std::string path);

    [[nodiscard]] std::int64_t rows() const { return file_->rows(); }
    [[nodiscard]] std::vector<std::string> column_names() const { return file_->column_names(); }
    /// Nothing if the file lacks that column of integers, or its footer does not say.
    [[nodiscard]] std::optional<plugin::Extent> extent_of(const std::string& column) const;

    /// These read the schema's columns. A column that the file lacks is unknown.
    [[nodiscard]] ReadRows select(const Schema& schema) const;
    void read(const Schema& schema, const TakeRows& take) const;
    /// Only the rows that `mark` chooses, given their columns `by`.
    using MarkRows = std::function<void(const PackedRows&, std::vector<bool>& marks)>;
    void read_where(const Schema& by, const MarkRows& mark, const Schema& schema, const TakeRows& take) const;

private:
    std::string path_;
    std::shared_ptr<const plugin::FileReader> file_;
};

}  // namespace sextant::table
