#include "recorder/open_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

namespace sextant::recorder {

std::string descriptor_path(pid_t pid, Count number) {
    return proc_path(pid, "fd/" + std::to_string(number));
}

OpenFile describe_open_file(pid_t pid, Count number) {
    using journal::Medium;
    struct statx status{};
    if (::statx(AT_FDCWD, descriptor_path(pid, number).c_str(), AT_STATX_DONT_SYNC, STATX_TYPE | STATX_SIZE,
                &status) != 0)
        return {};
    if (S_ISREG(status.stx_mode) || S_ISDIR(status.stx_mode)) return {Medium::file, status.stx_size};
    if (S_ISFIFO(status.stx_mode)) return {Medium::pipe};
    if (S_ISSOCK(status.stx_mode)) return {Medium::socket};
    return {S_ISCHR(status.stx_mode) || S_ISBLK(status.stx_mode) ? Medium::device : Medium::none};
}

bool is_data_path(std::string_view link) {
    const auto begins_it = [&](std::string_view start) { return link.starts_with(start); };
    return link.starts_with("/dev/shm/") ||
           (link.starts_with('/') &&
            std::ranges::none_of(std::array{"/dev/", "/proc/", "/sys/", "/memfd:"}, begins_it));
}

}  // namespace sextant::recorder
