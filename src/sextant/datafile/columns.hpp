#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sextant/datafile/linked_files.hpp"

namespace sextant::datafile {

struct Column {
    const LinkedFile* file = nullptr;
    hdf5::Dataset dataset;

    [[nodiscard]] std::string_view name() const { return dataset.object.name(); }
    [[nodiscard]] std::uint64_t rows() const { return dataset.rows(); }
    /// Values in a row.
    [[nodiscard]] std::uint64_t width() const { return dataset.row_bytes() / dataset.type->size; }
    [[nodiscard]] bool holds_integers() const {
        return dataset.type->kind == hdf5::TypeClass::integer && dataset.type->is_number();
    }
};

/// Streams integer columns side by side, as rows of 64-bit values. Memory follows the chunk size.
class IntegerRows {
public:
    static constexpr std::uint64_t max_rows = 2048;

    IntegerRows(OpenFiles& files, const std::vector<const Column*>& columns);

    /// Of the shortest column.
    [[nodiscard]] std::uint64_t rows() const { return rows_; }
    [[nodiscard]] std::size_t width() const { return width_; }
    /// The next `max_rows` rows, or those that are left. Valid until the next call.
    std::span<const std::int64_t> next();

private:
    struct Stream {
        const Column* column;
        hdf5::Bytes raw;
        std::uint64_t first = 0;  ///< The rows in `raw`.
        std::uint64_t end = 0;
    };

    void convert(Stream& stream, std::uint64_t count, std::int64_t* out);

    OpenFiles& files_;
    std::vector<Stream> streams_;
    std::uint64_t rows_ = ~std::uint64_t{0};
    std::size_t width_ = 0;
    std::uint64_t position_ = 0;
    std::vector<std::int64_t> values_;
};

}  // namespace sextant::datafile
