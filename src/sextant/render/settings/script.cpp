#include "sextant/render/settings/script.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"

namespace sextant::render {
namespace {

/// What takes the place of each line. The last directive may be followed by new ones.
std::vector<std::string> corrected_lines(const batch::Script& script,
                                         std::span<const batch::OptionChange> changes) {
    std::vector<std::string> lines = script.lines;
    std::vector<std::pair<const batch::Option*, const batch::OptionChange*>> edits;
    for (const batch::OptionChange& change : changes) {
        if (const batch::Option* option = script.find(change.name)) {
            for (const batch::Option& each : script.options) {
                if (&each == option || (each.name == change.name && each.is_repeated))
                    edits.emplace_back(&each, &change);
            }
        } else {
            std::string& last = lines.at(script.after_directives - 1);
            last += fmt::format("{}{}{}\n", last.ends_with('\n') ? "" : "\n",
                                script.place_for(change.name)->lead, change.value);
        }
    }
    // From the right, so that no edit moves the place of the next.
    std::ranges::sort(edits, std::greater(), [](const auto& edit) { return edit.first->begin; });
    for (const auto& [option, change] : edits)
        lines[option->line].replace(option->begin, option->end - option->begin, option->lead + change->value);
    return lines;
}

/// Returns how many lines it added.
std::size_t add_marked(std::string& text, char mark, std::string_view lines) {
    const bool ends_line = lines.ends_with('\n');
    if (lines.empty()) return 0;
    const auto parts = split(lines.substr(0, lines.size() - (ends_line ? 1 : 0)), "\n");
    for (const std::string_view line : parts) text += fmt::format("{}{}\n", mark, line);
    if (!ends_line) text += "\\ No newline at end of file\n";
    return parts.size();
}

}  // namespace

std::string corrected_script(const batch::Script& script, std::span<const batch::OptionChange> changes) {
    std::string text;
    for (const std::string& line : corrected_lines(script, changes)) text += line;
    return text;
}

std::string script_diff(const batch::Script& script, std::span<const batch::OptionChange> changes,
                        std::string_view path) {
    constexpr std::size_t context_lines = 3;
    const std::vector<std::string>& old = script.lines;
    const std::vector<std::string> lines = corrected_lines(script, changes);
    auto first = static_cast<std::size_t>(std::ranges::mismatch(old, lines).in1 - old.begin());
    if (first == old.size()) return {};
    auto end =
        static_cast<std::size_t>(old.rend() - std::mismatch(old.rbegin(), old.rend(), lines.rbegin()).first);
    first -= std::min(first, context_lines);
    end = std::min(old.size(), end + context_lines);

    std::string hunk;
    std::size_t new_count = 0;
    for (std::size_t i = first; i < end; ++i) {
        const bool kept = lines[i] == old[i] || (old[i].ends_with('\n') && lines[i].starts_with(old[i]));
        add_marked(hunk, kept ? ' ' : '-', old[i]);
        new_count += (kept ? 1 : 0) +
                     add_marked(hunk, '+', std::string_view(lines[i]).substr(kept ? old[i].size() : 0));
    }
    // Without a tab after it, patch ends a name at its first blank.
    const std::string name = printable(path) + (path.find(' ') != std::string_view::npos ? "\t" : "");
    return fmt::format("--- {0}\n+++ {0}\n@@ -{1},{2} +{1},{3} @@\n{4}", name, first + 1, end - first,
                       new_count, hunk);
}

}  // namespace sextant::render
