#include "recorder/probes/python/line_table.hpp"

#include <limits>

namespace sextant::recorder::python {
namespace {

constexpr std::size_t most_runs = 16384;
constexpr std::int64_t largest_number = std::numeric_limits<std::int32_t>::max();

/// Six bits a byte, the lowest first, while bit 6 is set. The lowest bit of all is the sign.
std::int64_t signed_varint(Bytes encoded, std::int64_t at) {
    std::int64_t value = 0;
    for (int shift = 0; shift <= 30; shift += 6) {
        const auto byte = member<std::uint8_t>(encoded, at++);
        value |= std::int64_t{byte & 63} << shift;
        if ((byte & 64) == 0) break;
    }
    return value % 2 == 0 ? value / 2 : -(value / 2);
}

}  // namespace

LineTable::LineTable(Bytes encoded, int first_line, int minor) {
    if (minor >= 11) {
        decode_locations(encoded, first_line);
    } else if (minor == 10) {
        decode_ranges(encoded, first_line);
    } else {
        decode_steps(encoded, first_line);
    }
    runs_.shrink_to_fit();
}

int LineTable::line_of(std::int64_t instruction) const {
    const auto run = std::ranges::upper_bound(runs_, instruction, {}, &Run::end);
    return run == runs_.end() ? 0 : run->line;
}

void LineTable::add(std::int64_t end, std::int64_t line) {
    if (runs_.size() == most_runs) return;
    const Run run{static_cast<std::int32_t>(std::min(end, largest_number)),
                  static_cast<std::int32_t>(line > 0 && line <= largest_number ? line : 0)};
    if (!runs_.empty() && runs_.back().line == run.line) runs_.pop_back();
    runs_.push_back(run);
}

/// 3.9: after so many bytes, the line changes by so much.
void LineTable::decode_steps(Bytes encoded, std::int64_t line) {
    std::int64_t end = 0;
    for (std::int64_t at = 0; at + 1 < std::ssize(encoded); at += 2) {
        end += member<std::uint8_t>(encoded, at);
        add((end + 1) / 2, line);
        line += member<std::int8_t>(encoded, at + 1);
    }
    add(largest_number, line);
}

/// 3.10: the line changes by so much, for so many bytes.
void LineTable::decode_ranges(Bytes encoded, std::int64_t line) {
    constexpr std::int8_t no_line = -128;
    std::int64_t end = 0;
    for (std::int64_t at = 0; at + 1 < std::ssize(encoded); at += 2) {
        end += member<std::uint8_t>(encoded, at);
        const auto change = member<std::int8_t>(encoded, at + 1);
        if (change != no_line) line += change;
        add(end / 2, change == no_line ? 0 : line);
    }
}

/// From 3.11: only an entry's first byte has bit 7 set. It holds four bits of form, and three of length.
void LineTable::decode_locations(Bytes encoded, std::int64_t line) {
    enum Form { same_line = 10, two_lines_on = 12, without_columns = 13, in_full = 14, nowhere = 15 };
    std::int64_t end = 0;
    for (std::int64_t at = 0; at < std::ssize(encoded); ++at) {
        const auto first = member<std::uint8_t>(encoded, at);
        if (first < 128) continue;
        const int form = (first >> 3) & 15;
        if (form == without_columns || form == in_full) line += signed_varint(encoded, at + 1);
        if (form > same_line && form <= two_lines_on) line += form - same_line;
        end += (first & 7) + 1;
        add(end, form == nowhere ? 0 : line);
    }
}

}  // namespace sextant::recorder::python
