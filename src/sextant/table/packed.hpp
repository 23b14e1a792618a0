#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/table/batch.hpp"

namespace sextant::table {

/// Some rows of one column, as Parquet has them: unknown values take no place in the lists. It is quicker to
/// fill and to go through than ColumnData, but a row cannot be looked up.
struct PackedColumn {
    Type type = Type::text;
    std::vector<std::int16_t> known;     ///< One for each row: 1 or 0.
    std::vector<std::int64_t> integers;  ///< Also booleans and instants.
    std::vector<double> reals;
    std::vector<char> bytes;
    std::vector<std::size_t> text_ends;

    /// How many rows are known.
    [[nodiscard]] std::size_t values() const { return integers.size() + reals.size() + text_ends.size(); }
    /// These two take a place among the known values.
    [[nodiscard]] std::string_view text(std::size_t value) const {
        const std::size_t start = value == 0 ? 0 : text_ends[value - 1];
        return {bytes.data() + start, text_ends[value] - start};
    }
    [[nodiscard]] Cell cell(std::size_t value) const;

    /// Converts between integers and reals as the type demands.
    void push(const Cell& cell);
    // For hot loops; the caller vouches for the type.
    void push_unknown() { known.push_back(0); }
    void push_integer(std::int64_t value) {
        integers.push_back(value);
        known.push_back(1);
    }
    void push_real(double value) {
        if (!std::isfinite(value)) return push_unknown();
        reals.push_back(value);
        known.push_back(1);
    }
    void push_text(std::string_view value) {
        bytes.insert(bytes.end(), value.begin(), value.end());
        text_ends.push_back(bytes.size());
        known.push_back(1);
    }

    /// Calls `visit(row, value)` for each known row, with its place among the known values.
    template <typename Visit>
    void for_each_known(Visit visit) const {
        const std::size_t count = values();
        if (count == known.size()) {
            for (std::size_t row = 0; row < count; ++row) visit(row, row);
            return;
        }
        for (std::size_t row = 0, value = 0; value < count; ++row) {
            if (known[row] != 0) visit(row, value++);
        }
    }

    /// Keeps the memory for the next rows.
    void clear();
};

/// Some rows of a table on their way to or from a file.
struct PackedRows {
    explicit PackedRows(const Schema& schema);

    std::vector<PackedColumn> columns;

    [[nodiscard]] std::size_t rows() const { return columns.empty() ? 0 : columns.front().known.size(); }
    void clear();
    /// Keeps the rows that are marked.
    void keep(const std::vector<bool>& marks);
    /// Replaces bytes that are not UTF-8, since readers refuse a whole file over one such text.
    void repair_texts();

    void append(const Batch& batch);
    void append_to(Batch& batch) const;
};

using TakeRows = std::function<void(PackedRows&)>;

}  // namespace sextant::table
