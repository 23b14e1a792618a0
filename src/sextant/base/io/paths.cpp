#include "sextant/base/io/paths.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "sextant/base/error.hpp"

namespace sextant {

bool is_present(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::exists(path, ignored);
}

bool is_folder(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_directory(path, ignored);
}

bool is_file(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored);
}

bool same_file(const std::string& first, const std::string& second) {
    std::error_code ignored;
    return std::filesystem::equivalent(first, second, ignored);
}

std::string extension_of(const std::string& path) {
    const std::size_t dot = path.rfind('.');
    return dot == std::string::npos ? "" : path.substr(dot + 1);
}

std::string follow_links(const std::string& path) {
    constexpr int max_links = 40;
    std::filesystem::path current(path);
    std::error_code ignored;
    for (int hop = 0; std::filesystem::is_symlink(current, ignored); ++hop) {
        if (hop == max_links) throw Error(path + ": cannot write: too many levels of symbolic links");
        current = current.parent_path() / std::filesystem::read_symlink(current, ignored);
    }
    return current.string();
}

bool is_foreign_link(const std::string& path) {
    const auto is_trusted = [](const struct stat& status) {
        return status.st_uid == 0 || status.st_uid == ::geteuid();
    };
    struct stat link{};
    if (::lstat(path.c_str(), &link) != 0 || !S_ISLNK(link.st_mode)) return false;
    struct stat folder{};
    const std::filesystem::path parent = std::filesystem::path(path).parent_path() / ".";
    return !is_trusted(link) || ::stat(parent.c_str(), &folder) != 0 || !is_trusted(folder);
}

void refuse_foreign_link(const std::string& path) {
    if (is_foreign_link(path)) throw Error(path + ": is another user's symbolic link, and is not followed");
}

std::vector<std::string> names_in(const Descriptor& folder) {
    Descriptor again(::fcntl(folder.get(), F_DUPFD_CLOEXEC, 0));
    DIR* const listing = again ? ::fdopendir(again.get()) : nullptr;
    if (listing == nullptr) return {};
    static_cast<void>(again.release());
    ::rewinddir(listing);  // The copy shares the folder's position.
    std::vector<std::string> names;
    while (const dirent* entry = ::readdir(listing)) names.emplace_back(entry->d_name);
    ::closedir(listing);
    std::ranges::sort(names);
    return names;
}

}  // namespace sextant
