#include "recorder/lineage.hpp"

#include <sys/resource.h>

#include <algorithm>

namespace sextant::recorder {
namespace {

// So high that it would limit nothing anyway.
constexpr Count tag_base = Count{1} << 62U;
constexpr Count pid_limit = Count{1} << 22U;

// With its time of birth, as ids are reused.
Count tag_of(pid_t elder) {
    const Count ticks = read_stat(elder).value_or(Stat{}).start_ns / ticks_to_ns(1);
    return tag_base + (ticks * pid_limit) + elder;
}

}  // namespace

bool put_tag(pid_t pid, pid_t elder) {
    rlimit limit{};
    if (::prlimit(pid, RLIMIT_LOCKS, nullptr, &limit) != 0) return false;
    limit.rlim_cur = tag_of(elder);
    return ::prlimit(pid, RLIMIT_LOCKS, &limit, nullptr) == 0;
}

bool lacks_tag(pid_t pid) {
    rlimit limit{};
    return ::prlimit(pid, RLIMIT_LOCKS, nullptr, &limit) == 0 && limit.rlim_cur / tag_base != 1;
}

pid_t tagged_elder(pid_t pid) {
    rlimit limit{};
    if (::prlimit(pid, RLIMIT_LOCKS, nullptr, &limit) != 0 || limit.rlim_cur / tag_base != 1) return 0;
    const auto elder = static_cast<pid_t>(limit.rlim_cur % pid_limit);
    return limit.rlim_cur == tag_of(elder) ? elder : 0;
}

std::vector<Ancestor> lineage_of(pid_t pid) {
    std::vector<Ancestor> lineage;
    const auto has = [&](pid_t one) { return std::ranges::count(lineage, one, &Ancestor::pid) > 0; };
    while (pid > 0 && !has(pid)) {
        std::optional<Stat> stat = read_stat(pid);
        if (!stat) break;
        lineage.push_back({pid, std::move(stat->name)});
        const pid_t elder = tagged_elder(pid);
        const bool is_first_with_tag = elder != 0 && tagged_elder(stat->parent) != elder;
        pid = is_first_with_tag ? elder : stat->parent;
    }
    return lineage;
}

}  // namespace sextant::recorder
