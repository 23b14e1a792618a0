#include "sextant/table/packed.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>
#include <variant>

#include "sextant/base/text/unicode.hpp"

namespace sextant::table {
namespace {

bool holds_only_ascii(const std::vector<char>& bytes) {
    std::uint64_t all = 0;
    std::size_t at = 0;
    for (std::uint64_t word = 0; at + sizeof word <= bytes.size(); at += sizeof word) {
        std::memcpy(&word, bytes.data() + at, sizeof word);
        all |= word;
    }
    for (; at < bytes.size(); ++at) all |= static_cast<unsigned char>(bytes[at]);
    return (all & 0x8080808080808080U) == 0;
}

void push_rounded(PackedColumn& column, double value) {
    if (std::abs(value) >= 0x1p63) return column.push_unknown();
    const auto whole = static_cast<std::int64_t>(value);
    column.push_integer(static_cast<double>(whole) == value ? whole : std::llround(value));
}

}  // namespace

Cell PackedColumn::cell(std::size_t value) const {
    if (type == Type::text) return text(value);
    return type == Type::real ? Cell(reals[value]) : Cell(integers[value]);
}

[[gnu::flatten]] void PackedColumn::push(const Cell& cell) {
    if (!cell.known()) return push_unknown();
    const auto* integer = std::get_if<std::int64_t>(&cell.value());
    const auto* real = std::get_if<double>(&cell.value());
    if ((integer != nullptr || real != nullptr) == (type == Type::text))
        throw std::logic_error("a cell does not fit its column's type");
    if (integer != nullptr)
        return type == Type::real ? push_real(static_cast<double>(*integer)) : push_integer(*integer);
    if (real != nullptr) return type == Type::real ? push_real(*real) : push_rounded(*this, *real);
    push_text(cell.text().value_or(""));
}

void PackedColumn::clear() {
    known.clear();
    integers.clear();
    reals.clear();
    bytes.clear();
    text_ends.clear();
}

PackedRows::PackedRows(const Schema& schema) {
    for (const Column& column : schema) columns.push_back({.type = column.type});
}

void PackedRows::clear() {
    for (PackedColumn& column : columns) column.clear();
}

void PackedRows::keep(const std::vector<bool>& marks) {
    const auto count = static_cast<std::size_t>(std::count(marks.begin(), marks.end(), true));
    if (count == rows()) return;
    if (count == 0) return clear();
    for (PackedColumn& column : columns) {
        PackedColumn kept{.type = column.type};
        for (std::size_t row = 0, value = 0; row < marks.size(); ++row) {
            const bool known = column.known[row] != 0;
            if (marks[row]) kept.push(known ? column.cell(value) : Cell());
            value += known ? 1 : 0;
        }
        column = std::move(kept);
    }
}

void PackedRows::repair_texts() {
    for (PackedColumn& column : columns) {
        if (holds_only_ascii(column.bytes)) continue;
        PackedColumn valid;
        for (std::size_t value = 0; value < column.values(); ++value)
            valid.push_text(valid_utf8(column.text(value)));
        valid.known = std::move(column.known);
        column = std::move(valid);
    }
}

void PackedRows::append(const Batch& batch) {
    for (std::size_t index = 0; index < columns.size(); ++index) {
        const ColumnData& from = batch.column(index);
        PackedColumn& to = columns[index];
        for (std::size_t row = 0; row < from.size(); ++row) {
            if (!from.known(row)) {
                to.push_unknown();
            } else if (to.type == Type::text) {
                to.push_text(from.text(row));
            } else if (to.type == Type::real) {
                to.push_real(from.real(row));
            } else {
                to.push_integer(from.integer(row));
            }
        }
    }
}

void PackedRows::append_to(Batch& batch) const {
    for (std::size_t index = 0; index < columns.size(); ++index) {
        const PackedColumn& from = columns[index];
        ColumnData& to = batch.column(index);
        std::size_t value = 0;
        for (const std::int16_t known : from.known) {
            if (known == 0) {
                to.push_unknown();
            } else if (from.type == Type::text) {
                to.push_text(from.text(value++));
            } else if (from.type == Type::real) {
                to.push_real(from.reals[value++]);
            } else {
                to.push_integer(from.integers[value++]);
            }
        }
    }
}

}  // namespace sextant::table
