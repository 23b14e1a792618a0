#include "recorder/probes/stacks/profiler/holders.hpp"

#include <sys/stat.h>

#include <algorithm>

namespace sextant::recorder {

// "1: FLOCK ADVISORY WRITE 812 ..." is followed by its waiters, as "1: -> FLOCK ADVISORY WRITE 813 ...".
Holder Holders::of_lock(pid_t waiter) {
    Holder found;
    pid_t holder = 0;
    for_each_line("/proc/locks", [&](std::string_view line) {
        take_word(line);
        const bool waits = take_word(line) == "->";
        for (int skipped = waits ? 0 : 1; skipped < 3; ++skipped) take_word(line);
        const auto pid = static_cast<pid_t>(leading_number(take_word(line)).value_or(0));
        if (!waits) holder = pid;
        if (waits && pid == waiter) found.pid = holder;
    });
    return found;
}

// Relatives have ids close together, so they are found within the limit.
void Holders::scan(pid_t near) {
    constexpr std::size_t most_links = 4096;
    std::vector<pid_t> pids;
    for (const std::string& name : folder_entries("/proc")) {
        if (const MaybeCount pid = leading_number(name)) pids.push_back(static_cast<pid_t>(*pid));
    }
    std::ranges::sort(pids, {}, [&](pid_t pid) { return std::abs(pid - near); });
    ends_.clear();
    std::size_t links = 0;
    for (const pid_t pid : pids) {
        struct stat status{};
        if (++links > most_links) break;
        const std::string folder = proc_path(pid, "fd/");
        if (::lstat(folder.c_str(), &status) != 0 || status.st_uid != ::geteuid()) continue;
        if (read_text(proc_path(pid, "comm")).starts_with("sextant-")) continue;
        for (const std::string& number : folder_entries(folder)) {
            // The link's own modes say how the descriptor was opened.
            if (++links > most_links || ::lstat((folder + number).c_str(), &status) != 0) continue;
            const std::string link = read_link(folder + number);
            if ((status.st_mode & S_IRUSR) != 0) ends_.emplace(std::pair(link, false), pid);
            if ((status.st_mode & S_IWUSR) != 0) ends_.emplace(std::pair(link, true), pid);
        }
    }
}

Holder Holders::of_pipe(const std::string& link, bool is_writing_end, pid_t waiter) {
    if (monotonic_ms() >= scanned_ms_ + 1000) {
        scan(waiter);
        scanned_ms_ = monotonic_ms();
    }
    Holder found;
    for (auto [end, last] = ends_.equal_range({link, is_writing_end}); end != last; ++end) {
        if (found.pid == 0 || found.pid == waiter) found.pid = end->second;
    }
    return found;
}

}  // namespace sextant::recorder
