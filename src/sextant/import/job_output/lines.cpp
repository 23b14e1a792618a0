#include "sextant/import/job_output/lines.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/wildcard.hpp"

namespace sextant::accounting {
namespace {

std::string visible_part(std::string_view line) {
    std::string shown;
    std::size_t strange = 0;
    bool at_margin = false;
    while (!line.empty()) {
        const CodePoint next = decode_utf8(line);
        const std::string_view bytes =
            line.substr(0, next.value == '\x1b' ? escape_length(line) : next.length);
        line.remove_prefix(bytes.size());
        // Several writers leave holes of NULs.
        if (bytes.front() == '\x1b' || bytes.front() == '\0') continue;
        if (bytes == "\r") {
            at_margin = true;
            continue;
        }
        if (std::exchange(at_margin, false)) {
            shown.clear();
            strange = 0;
        }
        if (bytes == "\b") {
            if (!shown.empty()) shown.pop_back();
        } else if (bytes == "\t") {
            shown += ' ';
        } else if (!next.valid || is_control(next.value)) {
            shown += '?';
            ++strange;
        } else {
            shown += bytes;
        }
    }
    // Text may follow binary data on its line.
    constexpr std::size_t shortest_message = 24;
    if (4 * strange > shown.size()) {
        shown.erase(0, shown.rfind('?') + 1);
        if (shown.size() < shortest_message) return {};
    }
    shown.erase(shown.find_last_not_of(' ') + 1);
    return shown;
}

/// Of the label that srun --label, mpirun, PyTorch or Ray puts first; 0 without one.
std::size_t rank_label_length(std::string_view line) {
    const std::size_t first = std::min(line.find_first_not_of(' '), line.size());
    // R numbers its warnings in the same way.
    if (find_wildcard("^{#}: ", line.substr(first)) || find_wildcard("^{#}:$", line.substr(first)))
        return find_wildcard("^{#}: In ", line.substr(first)) ? 0 : line.find(':') + 1;
    if (line.starts_with('(')) {
        const std::string_view label = line.substr(0, line.substr(0, 96).find(')') + 1);
        return label.find("pid=") != std::string_view::npos ? label.size() : 0;
    }
    const std::size_t close = line.substr(0, 64).find(']');
    if (!line.starts_with('[') || close == std::string_view::npos) return 0;
    const std::string_view name = line.substr(1, close - 1);
    const std::string_view rest = line.substr(close + 1);
    if (rest.starts_with("<stderr>:") || rest.starts_with("<stdout>:")) return line.find(':', close) + 1;
    if (parse_integer(name) && (rest.empty() || rest.starts_with(' '))) return close + 1;
    const bool names_process = name.size() > 1 && name.front() >= 'a' && name.front() <= 'z' &&
                               name.back() >= '0' && name.back() <= '9' &&
                               name.find(' ') == std::string_view::npos;
    if (names_process && rest.starts_with(':')) return close + 2;
    return names_process && name.find(':') != std::string_view::npos ? close + 1 : 0;
}

OutputLine split_line(std::string_view text) {
    OutputLine line;
    // srun and the launcher that it started may both put one.
    for (int labels = 0; labels < 3; ++labels) {
        const std::size_t length = rank_label_length(text);
        if (length == 0) break;
        if (!line.rank.empty()) line.rank += ' ';
        line.rank += trim(text.substr(0, length));
        text.remove_prefix(length + (text.substr(length).starts_with(' ') ? 1 : 0));
    }
    line.indent = std::min(text.find_first_not_of(' '), text.size());
    text.remove_prefix(line.indent);
    // Python draws a bar beside the members of an ExceptionGroup.
    if (line.indent >= 2 && text.starts_with("| ") && !text.ends_with('|')) {
        const std::size_t margin = std::min(text.find_first_not_of(' ', 1), text.size());
        line.indent += margin;
        text.remove_prefix(margin);
    }
    std::ranges::unique_copy(text, std::back_inserter(line.words),
                             [](char one, char next) { return one == ' ' && next == ' '; });
    return line;
}

}  // namespace

std::vector<OutputLine> visible_lines(std::string_view bytes, std::size_t most) {
    std::vector<OutputLine> lines;
    while (!bytes.empty() && lines.size() < most) {
        const std::size_t start = bytes.rfind('\n') + 1;
        OutputLine line = split_line(visible_part(bytes.substr(start)));
        bytes = bytes.substr(0, start == 0 ? 0 : start - 1);
        if (!line.words.empty()) {
            lines.push_back(std::move(line));
        } else if (!lines.empty()) {
            lines.back().after_gap = true;
        }
    }
    std::ranges::reverse(lines);
    return lines;
}

}  // namespace sextant::accounting
