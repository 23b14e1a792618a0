#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/scheduler/slurm/sacct/layout.hpp"
#include "sextant/scheduler/slurm/sacct/row.hpp"

namespace sextant::accounting {

/// A step repeats much of the row above. `check` and `carry` parse a cell only if it differs, and `carry`
/// otherwise takes over the value.
enum class CellUse : std::uint8_t { parse, check, carry, skip };

/// Divides a record into cells and reads them. sacct quotes nothing, so if a name holds the delimiter, the
/// surplus pieces are joined again in the way that leaves every cell valid.
class RowReader {
public:
    static constexpr std::size_t max_extra_cells = 1024;

    enum class Outcome { good, incomplete, bad };

    /// Without `keep_steps`, a step's row may lack values that do not bear on its run.
    RowReader(const SacctLayout& layout, TextPool& pool, bool keep_steps = true);

    /// The row borrows from the record and from this reader, until the next call. Records must
    /// outlive the reader.
    Outcome read(std::string_view record);
    [[nodiscard]] SacctRow& row() { return row_; }
    /// Why the last record was not good.
    [[nodiscard]] std::string cause() const;
    /// True if the last record, which was not good, had a job id where one belongs.
    [[nodiscard]] bool saw_id() const;

private:
    struct PlannedCell {
        SacctColumn column;
        std::uint32_t index = 0;
        CellUse use = CellUse::parse;  ///< In a step's row.
        std::string_view valid_cell;   ///< The last that was parsed.
        SacctRow::Repeated value;
    };

    bool read_usual(std::string_view record);
    Outcome read_unusual(std::string_view record);
    void split_plain(std::string_view record);
    bool split_quoted(std::string_view record);
    bool split_fixed(std::string_view record);
    template <typename CellAt>
    bool take_cells(CellAt cell_at);
    bool take_cells();
    bool rejoin(std::size_t column, std::size_t piece);
    [[nodiscard]] bool is_value_of(const SacctColumn& column, std::size_t first, std::size_t last);
    [[nodiscard]] std::string_view joined_pieces(std::size_t first, std::size_t last) const {
        return {cells_[first].data(), cells_[last].data() + cells_[last].size()};
    }

    const SacctLayout& layout_;
    TextPool& pool_;
    SacctRow row_;
    TresCache resources_;
    std::vector<PlannedCell> plan_;
    std::vector<const char*> starts_;  ///< Of the cells of a usual row.
    std::vector<std::string_view> cells_;
    std::vector<std::string_view> joined_;
    std::vector<bool> dead_ends_;  ///< For rejoin(), by column and count of surplus pieces used before it.
    std::string unquoted_;
    std::size_t refused_column_ = 0;
};

}  // namespace sextant::accounting
