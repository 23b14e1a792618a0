#include "sextant/analysis/waits/groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "sextant/analysis/waits/words.hpp"

namespace sextant::analysis {
namespace {

using profile::Medium;
using profile::RecordedWait;

/// Of each thread, the wait that ended last.
class WaitsByThread {
public:
    explicit WaitsByThread(const WaitList& waits) {
        for (const RecordedWait* wait : waits) {
            const RecordedWait*& known = latest_[{wait->owner.node, wait->tid}];
            if (known == nullptr || known->period.to < wait->period.to) known = wait;
        }
    }

    [[nodiscard]] const RecordedWait* of_holder(const RecordedWait& wait) const {
        const auto found =
            latest_.find({wait.owner.node, wait.holder_tid != 0 ? wait.holder_tid : wait.holder_pid});
        const bool overlaps = wait.holder_pid != 0 && found != latest_.end() &&
                              found->second->period.from < wait.period.to &&
                              found->second->period.to > wait.period.from;
        return overlaps ? found->second : nullptr;
    }

private:
    std::map<std::pair<std::string_view, std::int64_t>, const RecordedWait*> latest_;
};

std::string name_holder(const RecordedWait& wait, const WaitsByThread& threads) {
    if (wait.holder_pid == 0) return {};
    if (wait.holder_tid == 0) {
        return fmt::format("process {}{}", wait.holder_pid,
                           wait.holder_name.empty() ? "" : fmt::format(" ({})", wait.holder_name));
    }
    const RecordedWait* its = threads.of_holder(wait);
    return fmt::format("thread {}{}", wait.holder_tid,
                       its == nullptr || its->site.function.empty() ? "" : " in " + its->site.function);
}

}  // namespace

WaitKind kind_of(const RecordedWait& wait) {
    const std::string_view on = wait.on;
    if (on == "flock" || on == "fcntl") return WaitKind::file_lock;
    if (wait.medium == Medium::file || on == "kernel") return WaitKind::storage;
    if (on == "stopped") return WaitKind::stopped;
    if (on == "mutex") return WaitKind::mutex;
    if (on == "mpi") return WaitKind::mpi;
    if (wait.medium == Medium::pipe && !wait.path.empty()) return WaitKind::named_pipe;
    // Every runtime has idle threads that wait for work.
    if (!wait.site.is_own && wait.pid != wait.tid) return WaitKind::routine;
    if (on == "condition" || on == "gil") return WaitKind::condition;
    if (wait.medium != Medium::none || on == "connect" || on == "accept") return WaitKind::input;
    return on == "sleep" || on == "pause" ? WaitKind::sleep : WaitKind::routine;
}

std::string WaitGroup::ranks() const {
    std::vector<std::int64_t> numbers;
    for (const RecordedWait* wait : members) {
        if (wait->owner.rank) numbers.push_back(*wait->owner.rank);
    }
    return describe_ranks(std::move(numbers));
}

std::vector<WaitGroup> group_waits(const WaitList& waits) {
    std::map<std::tuple<const profile::CodeSite&, std::string_view, std::string_view, std::string_view>,
             WaitGroup>
        by_site;
    const WaitsByThread threads(waits);
    for (const RecordedWait* wait : waits) {
        WaitGroup& group = by_site[{wait->site, wait->on, wait->path, wait->variable}];
        std::string holder = name_holder(*wait, threads);
        group.holder = group.members.empty() || holder == group.holder ? std::move(holder) : "several";
        group.members.push_back(wait);
        group.wait_s = std::max(group.wait_s, wait->wait_s);
    }
    std::vector<WaitGroup> groups;
    groups.reserve(by_site.size());
    for (auto& [key, group] : by_site) groups.push_back(std::move(group));
    std::ranges::stable_sort(groups, {}, [](const WaitGroup& group) {
        const RecordedWait& first = group.first();
        return std::tuple(kind_of(first), !first.site.is_own, group.members.size(), first.owner.rank,
                          -group.wait_s);
    });
    return groups;
}

WaitList all_waits(const profile::Recording* recording) {
    WaitList waits;
    if (recording == nullptr) return waits;
    for (const RecordedWait& wait : recording->waits) waits.push_back(&wait);
    return waits;
}

WaitList waits_throughout(const profile::Recording* recording, profile::Period period) {
    WaitList waits = all_waits(recording);
    std::erase_if(waits, [&](const RecordedWait* wait) {
        return wait->period.from > period.from || wait->period.to < period.to;
    });
    return waits;
}

std::vector<WaitGroup> long_waits(const profile::Recording* recording) {
    std::vector<WaitGroup> groups = group_waits(all_waits(recording));
    std::erase_if(groups, [&](const WaitGroup& group) {
        return kind_of(group.first()) > WaitKind::named_pipe ||
               group.wait_s < std::max(2.0, recording->period.length() / 5);
    });
    std::ranges::stable_sort(groups, std::greater(), &WaitGroup::wait_s);
    return groups;
}

const RecordedWait* holders_wait(const RecordedWait& wait, const WaitList& among) {
    return WaitsByThread(among).of_holder(wait);
}

WaitList find_cycle(const WaitList& waits) {
    WaitList for_threads = waits;
    std::erase_if(for_threads,
                  [](const RecordedWait* wait) { return wait->holder_tid == 0 || !wait->is_unbroken; });
    const WaitsByThread threads(for_threads);
    std::set<const RecordedWait*> seen;
    for (const RecordedWait* wait : for_threads) {
        WaitList chain;
        for (; wait != nullptr && seen.insert(wait).second; wait = threads.of_holder(*wait))
            chain.push_back(wait);
        if (const auto again = std::ranges::find(chain, wait); again != chain.end())
            return {again, chain.end()};
    }
    return {};
}

}  // namespace sextant::analysis
