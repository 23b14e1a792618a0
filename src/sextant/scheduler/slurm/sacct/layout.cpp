#include "sextant/scheduler/slurm/sacct/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/model/job.hpp"

namespace sextant::accounting {
namespace {

constexpr std::size_t not_found = std::string_view::npos;

bool is_word_char(char character) {
    return std::isalnum(static_cast<unsigned char>(character)) != 0;
}

SacctColumn column_named(std::string_view name, bool may_be_cut = false) {
    std::string characters;
    for (const char character : name) {
        if (is_word_char(character)) characters += character;
    }
    const SacctColumn* column = characters.empty() ? nullptr : find_column(characters, may_be_cut);
    return column == nullptr ? SacctColumn{} : *column;
}

bool names_jobs(const SacctLayout& layout) {
    return (layout.has(Meaning::id) || layout.has(Meaning::raw_id)) &&
           layout.columns.size() <= SacctLayout::max_columns;
}

std::optional<SacctLayout> fixed_layout(std::string_view line, std::string_view dashes) {
    if (dashes.find("--") == not_found || dashes.find_first_not_of("- ") != not_found) return std::nullopt;
    // A no-break space takes one place above the dashes, and two bytes.
    const std::string spaced = with_plain_blanks(std::string(line));
    const std::string_view header = spaced;
    SacctLayout layout;
    for (std::size_t start = dashes.find('-'); start != not_found;) {
        const std::size_t end = std::min(dashes.find(' ', start), dashes.size());
        const std::string_view heading = trim(header.substr(std::min(start, header.size()), end - start));
        layout.columns.push_back(column_named(heading, heading.size() == end - start));
        layout.spans.push_back({start, end - start});
        start = dashes.find('-', end);
    }
    return layout;
}

// Whatever stands between the JobID heading and its neighbour.
std::string delimiter_of_header(std::string_view header) {
    const std::string lower = to_lower(header);
    std::size_t start = lower.find("jobid");
    // Too common in other text to be trusted alone.
    if (start == not_found && lower.find("elapsed") != not_found) start = lower.find("job id");
    if (start == not_found) return {};
    std::size_t end = start + std::string_view("jobid").size();
    while (end < header.size() && is_word_char(header[end])) ++end;
    std::size_t after = end;
    while (after < header.size() && !is_word_char(header[after])) ++after;
    std::size_t before = start;
    while (before > 0 && !is_word_char(header[before - 1])) --before;
    std::string between(after < header.size() || before == 0 ? header.substr(end, after - end)
                                                             : header.substr(before, start - before));
    std::erase(between, '"');
    if (between.find_first_not_of(' ') != not_found) std::erase(between, ' ');
    if (between.empty()) return "|";
    // A column with no heading doubles a spreadsheet's separator.
    const bool doubled =
        between.find_first_not_of(between[0]) == not_found && between.find_first_of(",;\t") == 0;
    return doubled ? between.substr(0, 1) : between;
}

// The punctuation that divides most of the first lines into this many cells.
std::string delimiter_of_rows(std::string_view text, std::size_t columns) {
    std::vector<std::string_view> lines;
    while (!text.empty() && lines.size() < 20) {
        if (const std::string_view line = take_line(text); !line.empty()) lines.push_back(line);
    }
    if (lines.empty() || columns == 1) return "|";
    std::vector<std::string_view> candidates{"|", "\t", ";", ","};
    const std::string_view first = lines.front();
    const auto is_punctuation = [](char character) { return !is_word_char(character) && character != ' '; };
    for (std::size_t start = 1; start < first.size() && candidates.size() < 100; ++start) {
        if (!is_punctuation(first[start]) || is_punctuation(first[start - 1])) continue;
        std::size_t end = start;
        while (end < first.size() && is_punctuation(first[end])) ++end;
        if (first.find_first_of(":-.=_/", start) != start)
            candidates.push_back(first.substr(start, end - start));
    }
    for (const bool exact : {true, false}) {
        for (const std::string_view candidate : candidates) {
            const auto fits = [&](std::string_view line) {
                const std::size_t cells = split(line, candidate).size();
                return cells == columns || (cells == columns + 1 && line.ends_with(candidate)) ||
                       (!exact && candidate == "," && cells > columns && first.find('|') == not_found);
            };
            if (2 * static_cast<std::size_t>(std::ranges::count_if(lines, fits)) >= lines.size())
                return std::string(candidate);
        }
    }
    return {};
}

// Fixed width with no dashes to show it: each column has sacct's own width, or the one after its "%".
bool lay_out_widths(SacctLayout& layout, const std::vector<std::string>& names, std::string_view line) {
    std::size_t start = 0;
    for (std::size_t index = 0; index < names.size(); ++index) {
        std::size_t width = layout.columns[index].width;
        if (const std::size_t percent = names[index].find('%'); percent != not_found) {
            width = static_cast<std::size_t>(
                std::abs(parse_integer(names[index].substr(percent + 1)).value_or(0) % 100000));
        }
        if (width == 0 || (start + width < line.size() && line[start + width] != ' ')) return false;
        layout.spans.push_back({start, width});
        start += width + 1;
    }
    return line.size() <= start && line.find("  ") != not_found;
}

}  // namespace

bool SacctLayout::has(Meaning meaning) const {
    return std::ranges::any_of(columns, [&](const SacctColumn& column) { return column.meaning == meaning; });
}

std::optional<SacctLayout> layout_of_header(std::string_view text, const ReadOptions& options) {
    const std::string_view header = take_line(text);
    if (header.find("sacct ") != not_found) return std::nullopt;  // The command, pasted above its output.
    std::optional<SacctLayout> layout = fixed_layout(header, take_line(text));
    if (!layout) {
        layout.emplace();
        layout->delimiter = options.delimiter.empty() ? delimiter_of_header(header) : options.delimiter;
        if (layout->delimiter.empty()) return std::nullopt;
        const auto headings = split(header, layout->delimiter);
        std::size_t known = 0;
        for (const std::string_view heading : headings) {
            layout->columns.push_back(column_named(heading));
            layout->padded |= heading.starts_with(' ') || heading.ends_with(' ');
            known += layout->columns.back().name.empty() ? 0 : 1;
        }
        // A row or a title may hold the word JobID too; only a header has no numbers and mostly known words.
        const auto is_number = [](std::string_view cell) {
            return !cell.empty() && cell[0] >= '0' && cell[0] <= '9';
        };
        if (std::ranges::any_of(headings, is_number) ||
            (layout->delimiter == " " && known < headings.size() - 1))
            return std::nullopt;
        layout->quoted = header.find('"') != not_found || layout->delimiter.find_first_of(",;\t") == 0;
    }
    layout->header = header;
    return names_jobs(*layout) ? layout : std::nullopt;
}

std::size_t lines_above_header(std::string_view text) {
    for (std::size_t lines = 0; !text.empty(); ++lines, take_line(text)) {
        if (const auto layout = layout_of_header(text, {}); layout && layout->columns.size() > 1)
            return lines;
    }
    return 0;
}

SacctLayout layout_of_columns(std::string_view text, const ReadOptions& options,
                              const std::string& input_name) {
    SacctLayout layout;
    for (const std::string& name : options.columns)
        layout.columns.push_back(column_named(name.substr(0, name.find('%'))));
    if (!names_jobs(layout))
        throw UsageError("--columns must name JobID or JobIDRaw, among at most 512 columns");
    layout.delimiter =
        options.delimiter.empty() ? delimiter_of_rows(text, layout.columns.size()) : options.delimiter;
    layout.quoted = text.starts_with('"') || layout.delimiter.find_first_of(",;\t") == 0;
    const std::string_view line = take_line(text);
    layout.closed = !layout.delimiter.empty() && line.ends_with(layout.delimiter) &&
                    split(line, layout.delimiter).size() > layout.columns.size();
    if (layout.delimiter.empty() && !lay_out_widths(layout, options.columns, line)) {
        const std::size_t cells = split(line, "|").size();
        throw UsageError(fmt::format(
            "{}: --columns names {}, but {}\n  Give the list that followed sacct's -o, and --delimiter if it "
            "had one.",
            input_name, count_of(layout.columns.size(), "column"),
            cells > 1 ? fmt::format("the first line has {}", cells) : "the lines do not divide so"));
    }
    return layout;
}

bool looks_like_rows(std::string_view text) {
    const std::string_view line = take_line(text);
    if (line.find_first_of("0123456789") == not_found) return false;
    for (int state = 0; state < static_cast<int>(State::unknown); ++state) {
        if (line.find(state_name(static_cast<State>(state))) != not_found) return true;
    }
    return std::ranges::count(line, '|') >= 2;
}

}  // namespace sextant::accounting
