#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/base/time/instant.hpp"
#include "sextant/query.hpp"
#include "sextant/table/writer.hpp"

namespace sextant::api {

/// A whole column, laid out as Arrow wants it.
struct StoredColumn {
    table::Type type = table::Type::text;
    std::vector<std::uint8_t> known_bits;
    std::size_t unknown = 0;
    std::vector<std::uint8_t> true_bits;
    /// Integers and instants. For text, where each row starts in `bytes`, and where the last one ends.
    std::vector<std::int64_t> integers;
    std::vector<double> reals;
    std::string bytes;  ///< Valid UTF-8.

    [[nodiscard]] table::Cell cell(std::size_t row) const;
    /// Arrow's second buffer: the values, or the offsets of text.
    [[nodiscard]] const void* values() const;
};

struct Table::State {
    std::vector<Column> columns;
    std::vector<StoredColumn> stored;
    std::size_t rows = 0;
    Zone zone = Zone::utc();  ///< Of instants in JSON.
    std::string zone_name;    ///< Of instants in Arrow.
};

/// Rows `first` to before `end`, as the command's JSON has them.
std::string rows_as_json(const Table::State& state, std::size_t first, std::size_t end);

/// Keeps what a command writes.
class TableKeeper final : public table::Writer {
public:
    TableKeeper(const table::Schema& schema, std::shared_ptr<Table::State> target);

    void append(const table::Batch& batch, std::string_view encoded) override;
    void finish() override {}

private:
    std::shared_ptr<Table::State> target_;
};

}  // namespace sextant::api
