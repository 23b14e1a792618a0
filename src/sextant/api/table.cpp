#include "sextant/api/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "sextant/base/stop.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/table/json.hpp"

namespace sextant::api {
namespace {

ColumnType public_type(table::Type type) {
    switch (type) {
        case table::Type::integer:
            return ColumnType::integer;
        case table::Type::real:
            return ColumnType::real;
        case table::Type::boolean:
            return ColumnType::boolean;
        case table::Type::instant:
            return ColumnType::instant;
        case table::Type::text:
            break;
    }
    return ColumnType::text;
}

bool bit_at(const std::vector<std::uint8_t>& bits, std::size_t index) {
    return (bits[index / 8] >> (index % 8) & 1U) != 0;
}

/// Returns how many of the new bits are set.
template <typename Test>
std::size_t append_bits(std::vector<std::uint8_t>& bits, std::size_t held, std::size_t count, Test is_set) {
    bits.resize((held + count + 7) / 8);
    std::size_t set = 0;
    for (std::size_t row = 0; row < count; ++row) {
        const unsigned bit = is_set(row) ? 1 : 0;
        bits[(held + row) / 8] |= static_cast<std::uint8_t>(bit << (held + row) % 8);
        set += bit;
    }
    return set;
}

void append_texts(StoredColumn& stored, const table::ColumnData& added) {
    for (std::size_t row = 0; row < added.size(); ++row) {
        const std::string_view text = added.text(row);
        const bool ascii = std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
        stored.bytes += ascii ? text : std::string_view(valid_utf8(text));
        stored.integers.push_back(static_cast<std::int64_t>(stored.bytes.size()));
    }
}

void append_column(StoredColumn& stored, std::size_t held, const table::ColumnData& added) {
    const std::size_t count = added.size();
    stored.unknown += count - append_bits(stored.known_bits, held, count,
                                          [&](std::size_t row) { return added.known(row); });
    if (stored.type == table::Type::text) {
        append_texts(stored, added);
    } else if (stored.type == table::Type::boolean) {
        append_bits(stored.true_bits, held, count, [&](std::size_t row) { return added.integer(row) != 0; });
    } else if (stored.type == table::Type::real) {
        for (std::size_t row = 0; row < count; ++row) stored.reals.push_back(added.real(row));
    } else {
        for (std::size_t row = 0; row < count; ++row) stored.integers.push_back(added.integer(row));
    }
}

table::Cell named_cell(const Table::State& state, std::size_t row, std::string_view name, bool as_text) {
    const auto column = std::ranges::find(state.columns, name, &Column::name);
    if (column == state.columns.end()) throw UsageError(fmt::format("the table has no column '{}'", name));
    if ((column->type == ColumnType::text) != as_text)
        throw UsageError(fmt::format("column '{}' holds {}", name, as_text ? "numbers" : "text"));
    if (row >= state.rows) throw UsageError(fmt::format("the table has no row {}", row));
    return state.stored[static_cast<std::size_t>(column - state.columns.begin())].cell(row);
}

}  // namespace

table::Cell StoredColumn::cell(std::size_t row) const {
    if (!bit_at(known_bits, row)) return {};
    if (type == table::Type::real) return reals[row];
    if (type == table::Type::boolean) return bit_at(true_bits, row);
    if (type != table::Type::text) return integers[row];
    return std::string_view(bytes.data() + integers[row], bytes.data() + integers[row + 1]);
}

const void* StoredColumn::values() const {
    if (type == table::Type::real) return reals.data();
    if (type == table::Type::boolean) return true_bits.data();
    return integers.data();
}

TableKeeper::TableKeeper(const table::Schema& schema, std::shared_ptr<Table::State> target)
    : target_(std::move(target)) {
    for (const table::Column& column : schema) {
        target_->columns.push_back({column.name, public_type(column.type), column.meaning});
        target_->stored.push_back({.type = column.type});
        if (column.type == table::Type::text) target_->stored.back().integers.push_back(0);
    }
}

void TableKeeper::append(const table::Batch& batch, std::string_view /*encoded*/) {
    throw_if_stopped();
    for (std::size_t index = 0; index < batch.width(); ++index)
        append_column(target_->stored[index], target_->rows, batch.column(index));
    target_->rows += batch.rows();
}

std::size_t Table::rows() const {
    return state_->rows;
}

const std::vector<Column>& Table::columns() const {
    return state_->columns;
}

std::optional<double> Table::number(std::size_t row, std::string_view column) const {
    return named_cell(*state_, row, column, /*as_text=*/false).number();
}

std::optional<std::string_view> Table::text(std::size_t row, std::string_view column) const {
    return named_cell(*state_, row, column, /*as_text=*/true).text();
}

std::string Table::json() const {
    return rows_as_json(*state_, 0, state_->rows);
}

std::string rows_as_json(const Table::State& state, std::size_t first, std::size_t end) {
    table::JsonBuilder document(state.zone, /*indented=*/false);
    document.begin_array();
    for (std::size_t row = first; row < std::min(end, state.rows); ++row) {
        document.begin_object();
        for (std::size_t index = 0; index < state.stored.size(); ++index) {
            const StoredColumn& stored = state.stored[index];
            document.key(state.columns[index].name).value(stored.cell(row), stored.type);
        }
        document.end_object();
    }
    return document.end_array().finish();
}

}  // namespace sextant::api
