#include "sextant/import/job_output/lines.hpp"

#include <algorithm>
#include <utility>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"

namespace sextant::accounting {
namespace {

/// Of the escape sequence that starts the text.
std::size_t escape_length(std::string_view text) {
    if (text.starts_with("\x1b]")) {
        const std::size_t end = std::min(text.find_first_of("\a\x1b", 2), text.size());
        return end + (text.substr(end).starts_with('\a') ? 1 : 0);
    }
    // Parameters follow the bracket of a control sequence, and then one final byte.
    const bool is_control_sequence = text.starts_with("\x1b[");
    std::size_t length = is_control_sequence ? 2 : 1;
    while (length < text.size() && text[length] >= ' ' && text[length] <= (is_control_sequence ? '?' : '/'))
        ++length;
    return std::min(length + 1, text.size());
}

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

}  // namespace

std::vector<std::string> visible_lines(std::string_view bytes) {
    std::vector<std::string> lines;
    for (const std::string_view line : split(bytes, "\n")) {
        if (std::string shown = visible_part(line); !shown.empty()) lines.push_back(std::move(shown));
    }
    return lines;
}

std::string_view without_rank_label(std::string_view line) {
    const std::size_t digits = line.find_first_not_of(' ');
    const std::size_t after = line.find_first_not_of("0123456789", digits);
    if (after != std::string_view::npos && after > digits && line.substr(after).starts_with(": "))
        line.remove_prefix(after + 2);
    for (const std::string_view end : {"]: ", "]<stderr>:", "]<stdout>:"}) {
        const std::size_t at = line.substr(0, 32).find(end);
        if (line.starts_with('[') && at != std::string_view::npos) return line.substr(at + end.size());
    }
    return line;
}

std::string excerpt_around(std::string_view line, std::size_t position) {
    constexpr std::size_t width = 150;
    // The shell names the script by its copy in slurmd's spool.
    std::size_t first = line.find("/slurm_script: ");
    first = first != std::string_view::npos && first < position ? first + 1 : 0;
    const bool cut = position > first + (width * 2 / 3);
    if (cut) first = position - (width / 3);
    return shorten((cut ? "..." : "") + printable(valid_utf8(trim(line.substr(first, 4 * width)))), width);
}

}  // namespace sextant::accounting
