#include <algorithm>
#include <cmath>
#include <string>
#include <unordered_map>

#include "sextant/base/text/unicode.hpp"
#include "sextant/render/stacks/formats.hpp"

namespace sextant::render {

void write_folded(const profile::Stacks& stacks, const analysis::StackSelection& selection, Output& output) {
    std::unordered_map<std::string, std::uint32_t> name_ids;
    std::vector<const std::string*> names;
    std::vector<std::uint32_t> name_of_frame;
    for (const profile::Frame& frame : stacks.frames) {
        std::string name = frame.function.empty() ? "?" : printable(frame.function);
        std::ranges::replace(name, ';', ':');  // The format has no escapes.
        const auto [entry, is_new] = name_ids.try_emplace(std::move(name), names.size());
        if (is_new) names.push_back(&entry->first);
        name_of_frame.push_back(entry->second);
    }

    // Stacks that differ only in their lines become one path of names.
    profile::Stacks paths;
    std::unordered_map<std::uint64_t, std::uint32_t> path_ids;
    std::vector<std::uint32_t> path_of_stack;
    path_of_stack.reserve(stacks.stacks.size());
    for (const auto [caller, frame] : stacks.stacks) {
        const profile::Stack path{caller == profile::Stack::none ? caller : path_of_stack[caller],
                                  name_of_frame[frame]};
        const auto [entry, is_new] =
            path_ids.try_emplace((std::uint64_t{path.caller} << 32U) | path.frame, paths.stacks.size());
        if (is_new) paths.stacks.push_back(path);
        path_of_stack.push_back(entry->second);
    }
    std::vector<double> seconds(paths.stacks.size());
    for (const analysis::WeightedStack& one : selection.stacks)
        seconds[path_of_stack[one.stack]] += one.value;

    std::string line;
    for (std::uint32_t path = 0; path < seconds.size(); ++path) {
        const auto milliseconds = std::llround(1000 * seconds[path]);
        if (milliseconds <= 0) continue;
        line.clear();
        for (const std::uint32_t name : analysis::frames_of(paths, path)) line.append(*names[name]) += ';';
        line.back() = ' ';
        output.write(line.append(std::to_string(milliseconds)) += '\n');
    }
}

}  // namespace sextant::render
