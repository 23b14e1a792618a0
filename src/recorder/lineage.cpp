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

// 0 if its limit is no tag; nothing if it is gone.
MaybeCount tag_on(pid_t pid) {
    rlimit limit{};
    if (::prlimit(pid, RLIMIT_LOCKS, nullptr, &limit) != 0) return std::nullopt;
    return limit.rlim_cur / tag_base == 1 ? limit.rlim_cur : 0;
}

}  // namespace

bool put_tag(pid_t pid, pid_t elder) {
    rlimit limit{};
    if (::prlimit(pid, RLIMIT_LOCKS, nullptr, &limit) != 0) return false;
    limit.rlim_cur = tag_of(elder);
    return ::prlimit(pid, RLIMIT_LOCKS, &limit, nullptr) == 0;
}

bool lacks_tag(pid_t pid) {
    return tag_on(pid) == Count{0};
}

pid_t tagged_elder(pid_t pid) {
    const Count tag = tag_on(pid).value_or(0);
    const auto elder = static_cast<pid_t>(tag % pid_limit);
    return tag != 0 && tag == tag_of(elder) ? elder : 0;
}

std::vector<Ancestor> lineage_of(pid_t pid) {
    std::vector<Ancestor> lineage;
    const auto has = [&](pid_t one) { return std::ranges::count(lineage, one, &Ancestor::pid) > 0; };
    while (pid > 0 && !has(pid)) {
        std::optional<Stat> stat = read_stat(pid);
        if (!stat) break;
        lineage.push_back({pid, std::move(stat->name), stat->threads == 0});
        const pid_t elder = tagged_elder(pid);
        const bool is_first_with_tag = elder != 0 && tagged_elder(stat->parent) != elder;
        pid = is_first_with_tag ? elder : stat->parent;
    }
    return lineage;
}

}  // namespace sextant::recorder
