#include "sextant/input/profile_folder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/input/profiles.hpp"

namespace sextant::profile {
namespace {

std::vector<std::string> entries_of_folder(const std::string& folder) {
    std::vector<std::string> paths;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
        paths.push_back(entry->path().string());
    }
    if (error) throw Error(fmt::format("Cannot open {} job profile directory: {}", folder, error.message()));
    return paths;
}

}  // namespace

std::vector<std::string> list_node_step_files(const std::string& folder, const std::string& job_id,
                                              const std::optional<StepId>& step) {
    refuse_foreign_link(folder);
    std::vector<std::string> paths = entries_of_folder(folder);
    std::erase_if(paths, [&](const std::string& path) {
        const auto name = parse_node_step_name(path);
        return !name || name->job != job_id || (step && name->step != *step);
    });
    std::ranges::sort(paths);
    return paths;
}

std::vector<std::string> search_node_step_files(const std::string& folder, const std::string& job_id,
                                                const std::optional<StepId>& step) {
    std::vector<std::string> found = list_node_step_files(folder, job_id, step);
    if (!found.empty()) return found;
    for (const std::string& path : entries_of_folder(folder)) {
        std::error_code ignored;
        const bool usable = std::filesystem::is_directory(path, ignored) && !is_foreign_link(path);
        if (!usable || ::access(path.c_str(), R_OK | X_OK) != 0) continue;
        std::vector<std::string> paths = list_node_step_files(path, job_id, step);
        if (paths.empty()) continue;
        if (!found.empty()) {
            throw Error(fmt::format(
                "job {} has files in two folders, such as {} and {}\n  Name the one to merge with -p.",
                job_id, found.front(), paths.front()));
        }
        found = std::move(paths);
    }
    return found;
}

}  // namespace sextant::profile
