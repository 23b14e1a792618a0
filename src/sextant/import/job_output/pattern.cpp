#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "sextant/import/job_output/reader.hpp"
#include "sextant/import/records/digits.hpp"

namespace sextant::accounting {
namespace {

std::optional<std::uint32_t> pattern_number(char letter, const Run& run) {
    constexpr std::uint32_t no_task = 4'294'967'294;
    const bool in_array = run.id.kind == JobId::Kind::array_task;
    const std::uint32_t task = in_array ? run.id.index : no_task;
    switch (letter) {
        case 'A':
            return in_array ? run.id.number : run.raw_id.get();
        case 'a':
            return task;
        case 'b':
            return task % 10;
        case 'j':
        case 'J':
            return run.raw_id.get();
        case 'n':
        case 't':
        case 'r':
            return 0;
        default:
            return std::nullopt;
    }
}

/// The script runs on the first node.
std::string pattern_text(char letter, const Run& run) {
    if (letter == 'x') return std::string(run.name.view());
    if (letter == 'u') return std::string(run.user.view());
    if (letter == 's') return "batch";
    const auto hosts = letter == 'N' ? host_list_of(run) : std::nullopt;
    return hosts ? hosts->at(0).value_or("") : "";
}

}  // namespace

std::optional<std::string> expand_output_pattern(std::string_view pattern, const Run& run) {
    constexpr std::int64_t max_width = 10;
    std::string path;
    // A backslash anywhere turns all the patterns off.
    if (pattern.find('\\') != std::string_view::npos) {
        std::ranges::remove_copy(pattern, std::back_inserter(path), '\\');
        return path;
    }
    while (!pattern.empty()) {
        const std::size_t percent = std::min(pattern.find('%'), pattern.size());
        path += pattern.substr(0, percent);
        pattern.remove_prefix(percent);
        if (!take_char(pattern, '%')) break;
        const std::int64_t width = std::clamp<std::int64_t>(take_digits(pattern), 1, max_width);
        const char letter = pattern.empty() ? '%' : pattern.front();
        if (std::string_view("AabjJntrxusN").find(letter) == std::string_view::npos) {
            path += '%';
            take_char(pattern, '%');
            continue;
        }
        pattern.remove_prefix(1);
        const auto number = pattern_number(letter, run);
        const std::string text = number ? fmt::format("{:0{}}", *number, width) : pattern_text(letter, run);
        if (text.empty()) return std::nullopt;
        path += text;
    }
    return path;
}

}  // namespace sextant::accounting
