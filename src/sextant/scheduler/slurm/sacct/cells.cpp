#include "sextant/scheduler/slurm/sacct/cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>

#include "sextant/base/text/scanning.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::accounting {
namespace {

/// Where a quoted cell that starts the text closes, or npos.
std::size_t closing_quote(std::string_view text) {
    std::size_t at = text.find('"', 1);
    while (at != std::string_view::npos && text.substr(at + 1).starts_with('"')) at = text.find('"', at + 2);
    return at;
}

// Commas inside brackets belong to the list; those outside may end the cell.
bool brackets_close(std::string_view cell) {
    return std::ranges::count(cell, '[') == std::ranges::count(cell, ']');
}

/// A step's resources are mostly its job's, without the "billing=" in front.
bool repeats(std::string_view cell, std::string_view above, Meaning meaning) {
    if (above.size() > cell.size() && meaning == Meaning::allocated_tres &&
        above[above.size() - cell.size() - 1] == ',')
        above.remove_prefix(above.size() - cell.size());
    return equal_short(cell, above);
}

/// What a row of a step needs of a column, if steps are not kept. See RunBuilder::add_step().
CellUse use_for_run(Meaning meaning, const SacctLayout& layout) {
    if (meaning >= Meaning::name && meaning <= Meaning::exclusive) return CellUse::skip;
    switch (meaning) {
        case Meaning::extreme_node:
            return CellUse::skip;
        case Meaning::exit_code:
        case Meaning::submit:
        case Meaning::eligible:
            return CellUse::check;
        case Meaning::state:
        case Meaning::start:
        case Meaning::end:
        case Meaning::elapsed:
            return CellUse::carry;
        case Meaning::nodes:
        case Meaning::cpus:
        case Meaning::allocated_tres:
            return layout.has(Meaning::usage_in) || layout.has(Meaning::task_usage) ? CellUse::parse
                                                                                    : CellUse::check;
        default:
            return CellUse::parse;
    }
}

/// What pandas, R, databases and spreadsheets write for an empty cell.
bool stands_for_empty(std::string_view cell) {
    constexpr std::array<std::string_view, 6> marks{"NaN", "NA", "<NA>", "#N/A", "NULL", "NaT"};
    return std::ranges::find(marks, cell) != marks.end();
}

bool names_too_many_tasks(std::string_view id) {
    const std::size_t open = id.find("_[");
    if (open == std::string_view::npos) return false;
    const std::string_view list = id.substr(open + 2, id.find_first_of("%]") - open - 2);
    return std::ranges::any_of(split(list, ","), [](std::string_view range) {
        range = range.substr(0, range.find(':'));
        return parse_integer(range.substr(range.find('-') + 1)).value_or(0) >= max_array_tasks;
    });
}

}  // namespace

RowReader::RowReader(const SacctLayout& layout, TextPool& pool, bool keep_steps)
    : layout_(layout), pool_(pool), starts_(layout.columns.size() + mask_bytes + 2) {
    for (std::uint32_t index = 0; index < layout.columns.size(); ++index) {
        const SacctColumn& column = layout.columns[index];
        if (column.meaning <= Meaning::comma_list) continue;
        // Where a spreadsheet has changed ids, the other cells tell steps from jobs.
        const bool needs_all = keep_steps || layout.quoted;
        plan_.push_back({column, index, needs_all ? CellUse::parse : use_for_run(column.meaning, layout)});
    }
    // The id says what is needed of the others.
    std::ranges::stable_partition(plan_,
                                  [](const PlannedCell& each) { return each.column.meaning == Meaning::id; });
}

void RowReader::split_plain(std::string_view record) {
    cells_.clear();
    for (std::size_t end = 0; end != std::string_view::npos;) {
        end = record.find(layout_.delimiter);
        cells_.push_back(record.substr(0, end));
        if (end != std::string_view::npos) record.remove_prefix(end + layout_.delimiter.size());
    }
}

// False if the quotes are not CSV's, and so are part of a name.
bool RowReader::split_quoted(std::string_view record) {
    const std::string_view delimiter = layout_.delimiter;
    cells_.clear();
    for (PlannedCell& each : plan_) each.valid_cell = {};  // It may point into unquoted_.
    unquoted_.clear();
    unquoted_.reserve(record.size());  // Cells point into it.
    while (true) {
        std::size_t end = record.find(delimiter);
        std::string_view cell = record.substr(0, end);
        if (record.starts_with('"')) {
            end = closing_quote(record);
            if (end == std::string_view::npos) return false;
            cell = record.substr(1, end++ - 1);
            const bool needs_quotes = cell.find(delimiter) != std::string_view::npos ||
                                      cell.find_first_of("\"\n") != std::string_view::npos;
            if ((end < record.size() && !record.substr(end).starts_with(delimiter)) ||
                !(layout_.quoted || needs_quotes))
                return false;
            const std::size_t start = unquoted_.size();
            for (std::size_t at = 0; at < cell.size(); at += cell[at] == '"' ? 2 : 1) unquoted_ += cell[at];
            cell = std::string_view(unquoted_).substr(start);
        }
        cells_.push_back(cell);
        if (end >= record.size()) return cells_.size() <= layout_.columns.size() + 1;
        record.remove_prefix(end + delimiter.size());
    }
}

// False if a value stands where a gap should be.
bool RowReader::split_fixed(std::string_view record) {
    cells_.clear();
    // sacct pads every cell, but editors strip blanks from the ends of lines.
    for (const auto& [start, width] : layout_.spans) {
        if (start + width < record.size() && record[start + width] != ' ') return false;
        cells_.push_back(trim(record.substr(std::min(start, record.size()), width)));
    }
    return true;
}

template <typename CellAt>
bool RowReader::take_cells(CellAt cell_at) {
    // Reset in place: `row_ = {}` would build a second row and copy it, for each of millions of lines.
    std::destroy_at(&row_);
    new (&row_) SacctRow;
    const bool quoted = layout_.quoted;
    bool is_step = false;
    for (PlannedCell& planned : plan_) {
        std::string_view cell = cell_at(planned.index);
        if (cell.empty()) continue;
        const Meaning meaning = planned.column.meaning;
        if (is_step && planned.use != CellUse::parse) {
            if (planned.use == CellUse::skip) continue;
            if (repeats(cell, planned.valid_cell, meaning)) {
                if (planned.use == CellUse::carry) row_.restore(meaning, planned.value);
                continue;
            }
        }
        if ((cell.back() == ' ' || cell.front() == ' ') && (layout_.padded || meaning != Meaning::name))
            cell = trim(cell);
        if (quoted && meaning != Meaning::name && stands_for_empty(cell)) continue;
        if (!row_.set(planned.column, cell, pool_, resources_)) {
            refused_column_ = planned.index;
            return false;
        }
        planned.valid_cell = cell;
        if (planned.use == CellUse::carry) row_.save(meaning, planned.value);
        if (meaning == Meaning::id) is_step = row_.is_step();
    }
    if (is_step && row_.may_have_been_killed()) {
        // Its signal and its limit then bear on its run.
        for (const PlannedCell& planned : plan_) {
            if (planned.use == CellUse::check && !cell_at(planned.index).empty())
                row_.set(planned.column, trim(cell_at(planned.index)), pool_, resources_);
        }
    }
    return row_.has_id();
}

bool RowReader::take_cells() {
    return take_cells([this](std::size_t index) { return cells_[index]; });
}

// Nearly every row has no quotes and one cell for each column.
[[gnu::flatten]] bool RowReader::read_usual(std::string_view record) {
    if (record.find('"') != std::string_view::npos) return false;
    const char delimiter = layout_.delimiter[0];
    const char** const starts = starts_.data();
    const char* const* const last = starts + layout_.columns.size();
    const char** next = starts;
    *next++ = record.data();
    for (std::size_t at = 0; at < record.size() && next <= last; at += mask_bytes) {
        for (std::uint64_t hits = places_of(delimiter, record, at); hits != 0; hits &= hits - 1)
            *next++ = record.data() + at + 1 + static_cast<unsigned>(std::countr_zero(hits));
    }
    if (next != last) return false;
    *next = record.data() + record.size() + 1;
    return take_cells(
        [starts](std::size_t index) { return std::string_view(starts[index], starts[index + 1] - 1); });
}

// Whether these pieces, with the delimiters between them, make one cell of the column.
bool RowReader::is_value_of(const SacctColumn& column, std::size_t first, std::size_t last) {
    const std::string_view cell = joined_pieces(first, last);
    if (may_hold(column.meaning, "")) return true;  // Free text.
    if (last > first && cells_[last].empty()) return false;
    if (!brackets_close(cell) || (column.meaning == Meaning::state && cell.empty())) return false;
    SacctRow trial;
    return trial.set(column, trim(cell), pool_, resources_);
}

// The row has split into more pieces than there are columns. This assigns the pieces from `piece` on to the
// columns from `column` on, by depth-first search: each column takes as many as it can while the rest still
// fit. Remembering dead ends keeps the search polynomial.
bool RowReader::rejoin(std::size_t column, std::size_t piece) {
    const std::size_t columns = layout_.columns.size();
    if (column == columns) return piece == cells_.size();
    const std::size_t surplus = cells_.size() - columns;
    const auto state_of = [&](std::size_t at_column, std::size_t at_piece) {
        return (at_column * (surplus + 1)) + (at_piece - at_column);
    };
    const SacctColumn& kind = layout_.columns[column];
    const bool may_join =
        may_hold(kind.meaning, "") || (may_hold(kind.meaning, layout_.delimiter) && !cells_[piece].empty());
    for (std::size_t end = (may_join ? column + surplus : piece) + 1; end > piece; --end) {
        const bool is_open =
            column + 1 < columns ? !dead_ends_[state_of(column + 1, end)] : end == cells_.size();
        if (!is_open || !is_value_of(kind, piece, end - 1) || !rejoin(column + 1, end)) continue;
        joined_[column] = joined_pieces(piece, end - 1);
        return true;
    }
    dead_ends_[state_of(column, piece)] = true;
    return false;
}

RowReader::Outcome RowReader::read(std::string_view record) {
    return layout_.delimiter.size() == 1 && read_usual(record) ? Outcome::good : read_unusual(record);
}

RowReader::Outcome RowReader::read_unusual(std::string_view record) {
    const std::size_t count = layout_.columns.size();
    refused_column_ = count;
    if (layout_.delimiter.empty()) {
        if (!split_fixed(record) || !take_cells()) return Outcome::bad;
        // A newline in a name ends the line before a column that is never empty.
        const auto state = std::ranges::find(layout_.columns, Meaning::state, &SacctColumn::meaning);
        const auto index = static_cast<std::size_t>(state - layout_.columns.begin());
        return index < count && record.size() <= layout_.spans[index].start ? Outcome::incomplete
                                                                            : Outcome::good;
    }
    const bool quoted = record.find('"') != std::string_view::npos && split_quoted(record);
    if (!quoted) split_plain(record);
    if (cells_.size() == count) return take_cells() ? Outcome::good : Outcome::bad;
    // The header's closing delimiter makes an empty column, which rows pasted from elsewhere may lack.
    if (cells_.size() + 1 == count && layout_.header.ends_with(layout_.delimiter) && !cells_.back().empty()) {
        cells_.emplace_back();
        return take_cells() ? Outcome::good : Outcome::bad;
    }
    if (cells_.size() < count) return Outcome::incomplete;
    if (cells_.back().empty() && cells_.size() == count + 1 && layout_.header.empty() && take_cells())
        return Outcome::good;
    if (cells_.back().empty() && layout_.closed) cells_.pop_back();

    const std::size_t extra = cells_.size() - count;
    refused_column_ = count;
    if (quoted || extra > max_extra_cells) return Outcome::bad;
    joined_.resize(count);
    dead_ends_.assign(count * (extra + 1), false);
    if (!rejoin(0, 0)) return Outcome::bad;
    cells_.swap(joined_);
    return take_cells() ? Outcome::good : Outcome::bad;
}

bool RowReader::saw_id() const {
    for (std::size_t index = 0; index < std::min(cells_.size(), layout_.columns.size()); ++index) {
        const Meaning meaning = layout_.columns[index].meaning;
        if ((meaning == Meaning::id || meaning == Meaning::raw_id) && parse_record_id(cells_[index]))
            return true;
    }
    return false;
}

std::string RowReader::cause() const {
    const std::size_t count = layout_.columns.size();
    if (refused_column_ < count && names_too_many_tasks(cells_[refused_column_]))
        return fmt::format("the array is past the limit of {} tasks, numbered from 0",
                           format_count(max_array_tasks));
    if (refused_column_ < count) {
        return fmt::format("'{}' is not a value of {}",
                           shorten(printable(cells_[refused_column_].substr(0, 200)), 40),
                           layout_.columns[refused_column_].name);
    }
    if (layout_.delimiter.empty()) return "the row does not fill the columns of the table";
    if (cells_.size() == count) return "the row has no job id";
    if (cells_.size() > count + max_extra_cells)
        return fmt::format("the row is past the limit of {} delimiters inside names",
                           format_count(max_extra_cells));
    return fmt::format("the row has {}, not {}", count_of(cells_.size(), "cell"), count);
}

}  // namespace sextant::accounting
