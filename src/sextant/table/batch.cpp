#include "sextant/table/batch.hpp"

#include <stdexcept>

namespace sextant::table {

std::optional<double> Cell::number() const {
    if (const auto* integer = std::get_if<std::int64_t>(&value_)) return static_cast<double>(*integer);
    if (const auto* real = std::get_if<double>(&value_)) return *real;
    return std::nullopt;
}

std::optional<std::string_view> Cell::text() const {
    if (const auto* borrowed = std::get_if<std::string_view>(&value_)) return *borrowed;
    if (const auto* owned = std::get_if<std::string>(&value_)) return *owned;
    return std::nullopt;
}

void ColumnData::push(const Cell& cell) {
    if (!cell.known()) return push_unknown();
    const auto text = cell.text();
    if (text.has_value() != (type_ == Type::text))
        throw std::logic_error("a cell does not fit its column's type");
    if (text) return push_text(*text);
    if (type_ == Type::real) return push_real(*cell.number());
    if (const auto* integer = std::get_if<std::int64_t>(&cell.value())) return push_integer(*integer);
    if (std::abs(*cell.number()) >= 0x1p63) return push_unknown();
    push_integer(std::llround(*cell.number()));
}

void ColumnData::push_unknown() {
    if (type_ == Type::text) {
        text_ends_.push_back(letters_.size());
    } else if (type_ == Type::real) {
        reals_.push_back(0);
    } else {
        integers_.push_back(0);
    }
    known_.push_back(0);
}

Cell ColumnData::cell(std::size_t row) const {
    if (!known(row)) return {};
    if (type_ == Type::text) return text(row);
    if (type_ == Type::real) return real(row);
    return integer(row);
}

void ColumnData::clear() {
    known_.clear();
    integers_.clear();
    reals_.clear();
    letters_.clear();
    text_ends_.clear();
}

Batch::Batch(const Schema& schema) {
    for (const Column& column : schema) columns_.emplace_back(column.type);
}

void Batch::add_row(std::initializer_list<Cell> cells) {
    if (cells.size() != columns_.size()) throw std::logic_error("a row does not fit its table's width");
    auto column = columns_.begin();
    for (const Cell& cell : cells) (column++)->push(cell);
}

void Batch::clear() {
    for (ColumnData& column : columns_) column.clear();
}

}  // namespace sextant::table
