#include "sextant/render/html/sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "sextant/base/text/strings.hpp"

namespace sextant::render {
namespace {

constexpr std::size_t max_messages_kept = 20;
constexpr std::size_t max_input_lines = 20;

}  // namespace

void Messages::add(std::string_view message) {
    if (++count <= max_messages_kept) first.emplace_back(message);
}

std::vector<std::string> describe_inputs(std::vector<std::string> inputs) {
    std::ranges::sort(inputs, natural_less);
    inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
    if (inputs.size() <= max_input_lines) return inputs;

    std::map<std::string, std::vector<std::string>> folders;
    for (const std::string& path : inputs) folders[path.substr(0, path.rfind('/') + 1)].push_back(path);
    std::vector<std::string> lines;
    std::size_t left = inputs.size();
    for (const auto& [folder, paths] : folders) {
        if (lines.size() == max_input_lines) {
            lines.push_back("and " + count_of(left, "more file"));
            break;
        }
        left -= paths.size();
        lines.push_back(paths.size() == 1 ? paths.front()
                                          : fmt::format("{}, from {} to {}", count_of(paths.size(), "file"),
                                                        paths.front(), paths.back().substr(folder.size())));
    }
    return lines;
}

}  // namespace sextant::render
