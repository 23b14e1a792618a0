#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sextant/table/column.hpp"

namespace sextant::table {

/// One value, or unknown. An empty optional, NaN and infinity are unknown.
class Cell {
public:
    using Value = std::variant<std::monostate, std::int64_t, double, std::string_view, std::string>;

    Cell() = default;
    Cell(std::nullopt_t /*unknown*/) {}
    template <std::integral Integer>
    Cell(Integer value) : value_(static_cast<std::int64_t>(value)) {}
    Cell(double value) : value_(std::isfinite(value) ? Value(value) : Value()) {}
    /// Borrows the text.
    Cell(std::string_view text) : value_(text) {}
    Cell(const char* text) : value_(std::string_view(text)) {}
    Cell(std::string text) : value_(std::move(text)) {}
    template <typename Inner>
    Cell(const std::optional<Inner>& value) : Cell(value ? Cell(*value) : Cell()) {}

    [[nodiscard]] const Value& value() const { return value_; }
    [[nodiscard]] bool known() const { return value_.index() != 0; }
    [[nodiscard]] std::optional<double> number() const;
    [[nodiscard]] std::optional<std::string_view> text() const;

private:
    Value value_;
};

/// Unknown if the text is empty. Like Cell, it borrows a view and keeps a string.
inline Cell unless_empty(std::string_view text) {
    return text.empty() ? Cell() : Cell(text);
}
inline Cell unless_empty(std::string text) {
    return text.empty() ? Cell() : Cell(std::move(text));
}

/// The values of one column. Booleans and instants are held as integers.
class ColumnData {
public:
    explicit ColumnData(Type type) : type_(type) {}

    /// Converts between integers and reals as the column's type demands.
    void push(const Cell& cell);

    // For hot loops; the caller vouches for the type.
    void push_integer(std::int64_t value) {
        integers_.push_back(value);
        known_.push_back(1);
    }
    void push_real(double value) {
        reals_.push_back(value);
        known_.push_back(std::isfinite(value) ? 1 : 0);
    }
    void push_text(std::string_view value) {
        bytes_ += value;
        text_ends_.push_back(bytes_.size());
        known_.push_back(1);
    }
    void push_unknown();
    /// Like push() for each, but several times quicker.
    void push_numbers(std::span<const double> values);

    [[nodiscard]] Type type() const { return type_; }
    [[nodiscard]] std::size_t size() const { return known_.size(); }
    [[nodiscard]] bool known(std::size_t row) const { return known_[row] != 0; }
    [[nodiscard]] std::int64_t integer(std::size_t row) const { return integers_[row]; }
    [[nodiscard]] double real(std::size_t row) const { return reals_[row]; }
    [[nodiscard]] std::string_view text(std::size_t row) const {
        const std::size_t start = row == 0 ? 0 : text_ends_[row - 1];
        return {bytes_.data() + start, text_ends_[row] - start};
    }
    [[nodiscard]] Cell cell(std::size_t row) const;

    void clear();

private:
    Type type_;
    std::vector<std::uint8_t> known_;
    std::vector<std::int64_t> integers_;
    std::vector<double> reals_;
    std::string bytes_;
    std::vector<std::size_t> text_ends_;
};

/// Some rows of a table, stored by column.
class Batch {
public:
    explicit Batch(const Schema& schema);

    /// One cell for each column.
    void add_row(std::initializer_list<Cell> cells);

    [[nodiscard]] std::size_t rows() const { return columns_.empty() ? 0 : columns_.front().size(); }
    [[nodiscard]] std::size_t width() const { return columns_.size(); }
    [[nodiscard]] ColumnData& column(std::size_t index) { return columns_[index]; }
    [[nodiscard]] const ColumnData& column(std::size_t index) const { return columns_[index]; }

    /// Keeps the memory for the next rows.
    void clear();

private:
    std::vector<ColumnData> columns_;
};

}  // namespace sextant::table
