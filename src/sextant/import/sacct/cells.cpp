#include "sextant/import/sacct/cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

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

constexpr std::size_t mask_bytes = 64;

/// One bit for each of 64 bytes that is the character. Cells are short, so this beats a call to memchr for
/// each.
std::uint64_t places_of(char character, const char* bytes) {
#ifdef __SSE2__  // Every x86-64 CPU has it.
    std::uint64_t places = 0;
#pragma GCC unroll 4
    for (std::size_t at = 0; at < mask_bytes; at += sizeof(__m128i)) {
        const __m128i characters = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes + at));
        const auto hits =
            static_cast<unsigned>(_mm_movemask_epi8(_mm_cmpeq_epi8(characters, _mm_set1_epi8(character))));
        places |= std::uint64_t{hits} << at;
    }
#else
    constexpr std::uint64_t low_bits = 0x7f7f7f7f7f7f7f7f;
    constexpr std::uint64_t gather_top_bits = 0x0002040810204081;
    const std::uint64_t pattern = std::uint64_t{0x0101010101010101} * static_cast<unsigned char>(character);
    std::uint64_t places = 0;
#pragma GCC unroll 8
    for (std::size_t at = 0; at < mask_bytes; at += sizeof pattern) {
        std::uint64_t word = 0;
        std::memcpy(&word, bytes + at, sizeof word);
        word ^= pattern;
        const std::uint64_t hits = ~(((word & low_bits) + low_bits) | word | low_bits);
        places |= (hits * gather_top_bits >> 56U) << at;
    }
#endif
    return places;
}

/// The same for up to 64 bytes of the text, from `at`.
std::uint64_t places_of(char character, std::string_view text, std::size_t at) {
    const std::size_t left = text.size() - at;
    if (left >= mask_bytes) return places_of(character, text.data() + at);
    if (text.size() >= mask_bytes)
        return places_of(character, text.data() + text.size() - mask_bytes) >> (mask_bytes - left);
    std::array<char, mask_bytes> padded{};
    text.copy(padded.data(), left, at);
    return places_of(character, padded.data()) & ((std::uint64_t{1} << left) - 1);
}

/// As ==, without a call to memcmp, which takes longer than such short cells do.
bool same_cell(std::string_view first, std::string_view second) {
    constexpr std::size_t word = 8;
    if (first.size() != second.size()) return false;
    if (first.size() < word) return std::ranges::mismatch(first, second).in1 == first.end();
    const auto same_word = [&](std::size_t at) { return std::memcmp(&first[at], &second[at], word) == 0; };
    for (std::size_t at = 0; at + word < first.size(); at += word) {
        if (!same_word(at)) return false;
    }
    return same_word(first.size() - word);
}

/// A step's resources are mostly its job's, without the "billing=" in front.
bool repeats(std::string_view cell, std::string_view above, Meaning meaning) {
    if (above.size() > cell.size() && meaning == Meaning::allocated_tres &&
        above[above.size() - cell.size() - 1] == ',')
        above.remove_prefix(above.size() - cell.size());
    return same_cell(cell, above);
}

/// Whether a step's cell must be parsed even if it repeats the row above. See RunBuilder::add_step().
bool bears_on_run(Meaning meaning, const SacctLayout& layout) {
    // Where a spreadsheet has changed ids, the other cells tell steps from jobs.
    if (layout.quoted) return true;
    switch (meaning) {
        case Meaning::exit_code:
        case Meaning::submit:
        case Meaning::eligible:
        case Meaning::nodes:
        case Meaning::state:  // For these four, the value of the row above is carried over.
        case Meaning::start:
        case Meaning::end:
        case Meaning::elapsed:
            return false;
        case Meaning::cpus:
        case Meaning::allocated_tres:
            return layout.has(Meaning::usage_in) || layout.has(Meaning::task_usage);
        default:
            return true;
    }
}

/// What pandas, R, databases and spreadsheets write for an empty cell.
bool stands_for_empty(std::string_view cell) {
    constexpr std::array<std::string_view, 6> marks{"NaN", "NA", "<NA>", "#N/A", "NULL", "NaT"};
    return std::ranges::find(marks, cell) != marks.end();
}

}  // namespace

RowReader::RowReader(const SacctLayout& layout, TextPool& pool, bool keep_steps)
    : layout_(layout), pool_(pool), memories_(layout.columns.size()) {
    for (std::size_t index = 0; index < memories_.size(); ++index)
        memories_[index].needed_of_steps = keep_steps || bears_on_run(layout.columns[index].meaning, layout);
}

[[gnu::flatten]] void RowReader::split_plain(std::string_view record) {
    if (layout_.delimiter.size() > 1 || std::endian::native != std::endian::little) {
        cells_ = split(record, layout_.delimiter);
        return;
    }
    // Most rows have as many cells as the last, so those are overwritten.
    std::size_t count = 0;
    std::size_t start = 0;
    std::span<std::string_view> room = cells_;
    const auto end_cell = [&](std::size_t end) {
        if (count == room.size()) [[unlikely]] {
            cells_.emplace_back();
            room = cells_;
        }
        room[count++] = {record.data() + start, end - start};
        start = end + 1;
    };
    for (std::size_t at = 0; at < record.size(); at += mask_bytes) {
        for (std::uint64_t hits = places_of(layout_.delimiter[0], record, at); hits != 0; hits &= hits - 1)
            end_cell(at + static_cast<std::size_t>(std::countr_zero(hits)));
    }
    end_cell(record.size());
    cells_.resize(count);
}

// False if the quotes are not CSV's, and so are part of a name.
bool RowReader::split_quoted(std::string_view record) {
    const std::string_view delimiter = layout_.delimiter;
    cells_.clear();
    for (ColumnMemory& memory : memories_) memory.valid_cell = {};  // It may point into unquoted_.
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

[[gnu::flatten]] bool RowReader::take_cells() {
    // Reset in place: `row_ = {}` would build a second row and copy it, for each of millions of lines.
    std::destroy_at(&row_);
    new (&row_) SacctRow;
    const std::size_t count = layout_.columns.size();
    for (std::size_t index = 0; index < count; ++index) {
        std::string_view cell = cells_[index];
        if (cell.empty()) continue;
        // A step repeats much of the row above. What is valid and not needed is not parsed again.
        ColumnMemory& memory = memories_[index];
        const SacctColumn& column = layout_.columns[index];
        if (!memory.needed_of_steps && row_.is_step() && repeats(cell, memory.valid_cell, column.meaning)) {
            row_.restore(column.meaning, memory.value);
            continue;
        }
        if ((cell.back() == ' ' || cell.front() == ' ') &&
            (layout_.padded || column.meaning != Meaning::name))
            cell = trim(cell);
        if (layout_.quoted && column.meaning != Meaning::name && stands_for_empty(cell)) continue;
        if (!row_.set(column, cell, pool_)) {
            refused_column_ = index;
            return false;
        }
        memory.valid_cell = cell;
        if (!memory.needed_of_steps) row_.save(column.meaning, memory.value);
    }
    return row_.has_id();
}

// Whether these pieces, with the delimiters between them, make one cell of the column.
bool RowReader::is_value_of(const SacctColumn& column, std::size_t first, std::size_t last) {
    const std::string_view cell = joined_pieces(first, last);
    if (may_hold(column.meaning, "")) return true;  // Free text.
    if (last > first && cells_[last].empty()) return false;
    if (!brackets_close(cell) || (column.meaning == Meaning::state && cell.empty())) return false;
    SacctRow trial;
    return trial.set(column, trim(cell), pool_);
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
    if (refused_column_ < count) {
        return fmt::format("'{}' is not a value of {}",
                           shorten(printable(cells_[refused_column_].substr(0, 200)), 40),
                           layout_.columns[refused_column_].name);
    }
    if (layout_.delimiter.empty()) return "the row does not fill the columns of the table";
    if (cells_.size() == count) return "the row has no job id";
    return fmt::format("the row has {}, not {}", count_of(cells_.size(), "cell"), count);
}

}  // namespace sextant::accounting
