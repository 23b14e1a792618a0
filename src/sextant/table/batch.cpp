#include "sextant/table/batch.hpp"

#include <algorithm>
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
    if (type_ == Type::real) return push_real(cell.number().value());
    if (const auto* integer = std::get_if<std::int64_t>(&cell.value())) return push_integer(*integer);
    if (std::abs(cell.number().value()) >= 0x1p63) return push_unknown();
    push_integer(std::llround(cell.number().value()));
}

void ColumnData::push_unknown() {
    if (type_ == Type::text) {
        text_ends_.push_back(bytes_.size());
    } else if (type_ == Type::real) {
        reals_.push_back(0);
    } else {
        integers_.push_back(0);
    }
    known_.push_back(0);
}

void ColumnData::push_numbers(std::span<const double> values) {
    const std::size_t first = size();
    const double limit = type_ == Type::real ? HUGE_VAL : 0x1p63;
    known_.resize(first + values.size());
    std::ranges::transform(values, known_.data() + first,
                           [limit](double value) { return std::abs(value) < limit; });
    if (type_ == Type::real) {
        reals_.insert(reals_.end(), values.begin(), values.end());
        return;
    }
    integers_.resize(known_.size());
    std::ranges::transform(values, integers_.data() + first, [](double value) {
        // Doubles this large are whole, and adding a half would round them to even.
        const double half = std::abs(value) < 0x1p52 ? std::copysign(0.5, value) : 0;
        return std::abs(value) < 0x1p63 ? static_cast<std::int64_t>(value + half) : 0;
    });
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
    bytes_.clear();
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
