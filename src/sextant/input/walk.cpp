#include "sextant/input/walk.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"

namespace sextant::input {
namespace {

namespace fs = std::filesystem;

class Walker {
public:
    Walk search(const std::string& root) {
        std::error_code ignored;
        for (fs::path above = fs::canonical(root, ignored);; above = above.parent_path()) {
            is_new(above);
            if (!above.has_relative_path()) break;
        }
        list(root);
        // Links wait, so that a folder with two names is found under its own.
        while (!folders_.empty() || !links_.empty()) {
            auto& queue = folders_.empty() ? links_ : folders_;
            const std::string folder = std::move(queue.front());
            queue.pop_front();
            try {
                if (!is_new(folder)) continue;
                refuse_foreign_link(folder);
                list(folder);
            } catch (const Error& error) {
                found_.skipped.emplace_back(error.what());
            }
        }
        std::ranges::sort(found_.files, {}, &FoundFile::path);
        std::ranges::sort(found_.skipped);
        return std::move(found_);
    }

private:
    bool is_new(const std::string& folder) {
        struct stat status{};
        return ::stat(folder.c_str(), &status) != 0 || seen_.emplace(status.st_dev, status.st_ino).second;
    }

    void list(const std::string& folder) {
        std::error_code failure;
        for (fs::directory_iterator entry(folder, failure), end; !failure && entry != end;
             entry.increment(failure)) {
            if (!entry->path().filename().native().starts_with('.')) add(*entry);
        }
        if (failure) throw Error(fmt::format("{}: cannot list: {}", folder, failure.message()));
    }

    /// A link that leads nowhere counts as a file, so that its reader reports it.
    void add(const fs::directory_entry& entry) {
        std::error_code ignored;
        if (entry.is_directory(ignored)) {
            (entry.is_symlink(ignored) ? links_ : folders_).push_back(entry.path());
        } else {
            found_.files.push_back({entry.path(), entry.is_other(ignored)});
        }
    }

    Walk found_;
    std::deque<std::string> folders_;
    std::deque<std::string> links_;
    std::set<std::pair<dev_t, ino_t>> seen_;
};

}  // namespace

Walk walk(const std::string& folder) {
    return Walker().search(folder);
}

}  // namespace sextant::input
