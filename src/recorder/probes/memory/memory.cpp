#include "recorder/probes/memory/memory.hpp"

#include <linux/kcmp.h>
#include <sys/syscall.h>

#include <ctime>

namespace sextant::recorder {
namespace {

constexpr Count budget_ns_per_ms = 1500;  // 0.15% of a core
constexpr std::int64_t most_saved_ns = 200 * ns_per_ms;
// A pool's workers may live for seconds only, so a large doubt may borrow against the future.
constexpr std::int64_t most_borrowed_ns = 400 * ns_per_ms;

Count distance(Count first, Count second) {
    return std::max(first, second) - std::min(first, second);
}

struct Sharing {
    Pages of_others;
    Count lent_kib = 0;
};

std::optional<Sharing> read_smaps(pid_t pid) {
    static const char* const file = ::access("/proc/self/smaps_rollup", R_OK) == 0 ? "smaps_rollup" : "smaps";
    Count rss = 0, pss = 0, own = 0, anonymous = 0;
    MaybeCount pss_anonymous, pss_shared;
    const bool is_read = for_each_line(proc_path(pid, file), [&](std::string_view line) {
        const std::string_view label = take_word(line);
        const Count kib = leading_number(line).value_or(0);
        if (label == "Rss:") rss += kib;
        if (label == "Pss:") pss += kib;
        if (label == "Anonymous:") anonymous += kib;
        if (label == "Private_Dirty:") own += kib;
        if (label == "Pss_Anon:") pss_anonymous = kib;
        if (label == "Pss_Shmem:") pss_shared = kib;
    });
    if (!is_read || rss == 0) return std::nullopt;
    const Count shared = labelled_number(read_text(proc_path(pid, "status")), "RssShmem:").value_or(0);
    const Count of_others = excess(rss, pss);
    // Before Linux 5.3 the kinds are not told apart; anonymous pages are the least likely to be shared.
    Sharing sharing;
    Pages& pages = sharing.of_others;
    pages.anonymous_kib =
        pss_anonymous ? excess(anonymous, *pss_anonymous) : excess(of_others, excess(rss, anonymous));
    pages.shared_kib =
        std::min(excess(shared, pss_shared.value_or(0)), excess(of_others, pages.anonymous_kib));
    pages.file_kib = excess(of_others, pages.total_kib());
    sharing.lent_kib = excess(excess(anonymous, pages.anonymous_kib), own);
    return sharing;
}

// As between vfork and exec, when both would report the same pages as their own.
bool uses_parents_memory(const Process& process) {
    return process.stat.is_fork &&
           ::syscall(SYS_kcmp, process.live_thread, process.stat.parent, KCMP_VM, 0, 0) == 0;
}

void find_relatives(Tree& tree) {
    for (Process& process : tree.processes()) {
        process.memory.has_relatives = process.stat.is_fork;
        Process* parent = process.stat.is_fork ? tree.find(process.stat.parent) : nullptr;
        if (parent != nullptr) parent->memory.has_relatives = true;
    }
}

}  // namespace

MemoryMeter::MemoryMeter(const Scene& scene)
    : journal_(scene.journal),
      tree_(scene.tree),
      sharing_ns_(5 * ns_per_ms, budget_ns_per_ms, most_saved_ns) {}

void MemoryMeter::read_resident(Process& process, const Process* parent) {
    ProcessMemory& memory = process.memory;
    const Count before_kib = memory.resident.total_kib();
    if (memory.is_known && memory.huge_kib == 0 && process.stat.faults == memory.faults &&
        distance(process.stat.rss_kib, before_kib) < kib_per_mib && process.is_alive())
        return;
    const std::string_view status = process.status_file.read().value_or("");
    const auto kib = [&](std::string_view label) { return labelled_number(status, label).value_or(0); };
    Pages now{kib("RssAnon:"), kib("RssFile:"), kib("RssShmem:")};
    if (now.total_kib() == 0) now.anonymous_kib = kib("VmRSS:");  // Before Linux 4.5.
    const Count high_kib = kib("VmHWM:");
    const bool is_new_fork = !memory.is_known && process.stat.is_fork;

    if (!memory.is_known) {
        // Until sharing is read: libraries are shared, and so is whatever a fork's parent also has.
        const Count inherited_kib =
            is_new_fork && parent != nullptr ? parent->memory.resident.anonymous_kib : 0;
        memory.of_others = {std::min(now.anonymous_kib, inherited_kib),
                            std::min(now.file_kib, 4 * kib_per_mib), 0};
        memory.lent_kib = 0;
        memory.high_kib = process.was_running ? high_kib : 0;  // An earlier peak is no spike of this moment.
        doubt_kib_ += (is_new_fork ? now.anonymous_kib : 0) + now.file_kib + now.shared_kib;
    } else {
        doubt_kib_ += distance(now.file_kib, memory.resident.file_kib) +
                      distance(now.shared_kib, memory.resident.shared_kib);
        // A fault that adds no page may have copied one that was shared.
        static const Count page_kib = ::sysconf(_SC_PAGESIZE) / 1024;
        const Count copied_kib = excess(excess(process.stat.faults, memory.faults) * page_kib,
                                        excess(now.total_kib(), before_kib));
        const Count freed_kib = excess(memory.resident.anonymous_kib, now.anonymous_kib);
        // With huge pages, one fault copies 512 times as much.
        doubt_kib_ += std::min(memory.of_others.anonymous_kib, 8 * copied_kib + freed_kib);
    }
    memory.huge_kib = kib("HugetlbPages:");
    if (high_kib > memory.high_kib && !is_new_fork)
        memory.spike_kib = excess(high_kib, memory.of_others.total_kib()) + memory.huge_kib;
    largest_process_kib_ = std::max(largest_process_kib_, high_kib);
    memory.resident = now;
    memory.high_kib = std::max(memory.high_kib, high_kib);
    memory.swap_kib = kib("VmSwap:");
    memory.faults = process.stat.faults;
    memory.is_known = true;
}

// False if the tree changed under the reading, which is then dropped.
bool MemoryMeter::read_sharing() {
    std::vector<std::pair<Process*, std::optional<Sharing>>> readings;
    Count total_kib = 0;
    for (Process& process : tree_.processes()) {
        const Pages& resident = process.memory.resident;
        total_kib += process.memory.share().total_kib();
        // A large process that can share next to nothing is spared.
        const bool may_share = process.memory.has_relatives ||
                               resident.file_kib + resident.shared_kib > resident.anonymous_kib / 50;
        if (resident.total_kib() == 0 || !may_share) continue;
        readings.emplace_back(
            &process, uses_parents_memory(process) ? Sharing{resident} : read_smaps(process.live_thread));
    }
    // Pages that one process let go of would count both in it and, in full, in those read after it.
    Count released_kib = 0;
    for (auto& [process, sharing] : readings) {
        const Count rss_kib = read_stat(process->live_thread).value_or(Stat{}).rss_kib;
        const Count dropped_kib = excess(process->stat.rss_kib, rss_kib);
        // After an exec, the reading is of the new program, and only the one before tells what was shared.
        const Count shared_kib =
            sharing ? std::max(sharing->of_others.total_kib(), process->memory.of_others.total_kib())
                    : dropped_kib;
        released_kib += std::min(dropped_kib, shared_kib);
        process->memory.is_refused = !sharing && rss_kib > 0 && dropped_kib == 0;
    }
    if (released_kib > std::max(total_kib / 50, 4 * kib_per_mib)) return false;
    for (auto& [process, sharing] : readings) {
        ProcessMemory& memory = process->memory;
        if (memory.is_refused) {
            sharing.emplace();
            journal_.note_source("pss", journal::SourceState::refused,
                                 "cannot read how " + process->name + " shares memory");
        }
        if (!sharing) continue;
        // These were reckoned with the old shares.
        const Count overstated_kib = excess(sharing->of_others.total_kib(), memory.of_others.total_kib());
        memory.spike_kib = excess(memory.spike_kib, overstated_kib);
        memory.of_others = sharing->of_others;
        if (!memory.has_relatives) memory.of_others.anonymous_kib = 0;
        memory.lent_kib = sharing->lent_kib;
    }
    return true;
}

void MemoryMeter::poll(const Moment& moment) {
    find_relatives(tree_);
    const auto hand_back = [&](Process& process) {
        doubt_kib_ += process.memory.lent_kib + process.memory.share().shared_kib;
        if (Process* parent = tree_.find(process.stat.parent)) {
            parent->memory.of_others.anonymous_kib =
                excess(parent->memory.of_others.anonymous_kib, process.memory.lent_kib);
        }
        process.memory.lent_kib = 0;
    };
    Count total_kib = 0;
    Count shareable_kib = 0;
    for (Process& process : tree_.processes()) {
        ProcessMemory& memory = process.memory;
        memory.previous_kib = memory.share().total_kib();
        memory.spike_kib = 0;
        if (!process.is_alive() || !memory.is_known) hand_back(process);
        if (process.has_run) read_resident(process, tree_.find(process.stat.parent));
        if (!memory.has_relatives) memory.of_others.anonymous_kib = 0;
        // A fork too brief to be seen may have lowered its share while sharing was read.
        if (moment.is_due && process.cpu_rate > 0) doubt_kib_ += memory.of_others.anonymous_kib / 64;
        total_kib += memory.share().total_kib();
        shareable_kib += memory.resident.shared_kib + memory.resident.file_kib / 16;
    }
    for (Process& process : tree_.ended()) hand_back(process);
    // Another rank may map these pages, or leave them, with no sign in our processes.
    if (moment.is_due && shareable_kib > 8 * kib_per_mib) doubt_kib_ += shareable_kib;

    const std::int64_t left_ns = sharing_ns_.left(moment.now_ms);
    const bool is_urgent =
        doubt_kib_ > std::max(total_kib / 8, 16 * kib_per_mib) && total_kib > 16 * kib_per_mib;
    const bool is_due = moment.is_due && doubt_kib_ > total_kib / 100;
    if (!(is_urgent && left_ns > -most_borrowed_ns) && !(is_due && left_ns > 0)) return;
    const Count started_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (read_sharing()) doubt_kib_ = 0;
    sharing_ns_.spend(clock_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns);
}

void MemoryMeter::end(Ending& ending) {
    ending.largest_process_kib = std::max(ending.largest_process_kib, largest_process_kib_);
}

void MemoryLevel::add(const Process& process) {
    const ProcessMemory& memory = process.memory;
    const Pages share = memory.share();
    const Count held_kib = std::min(share.total_kib(), memory.previous_kib);
    held_throughout_kib_ += held_kib;
    // Spikes of several processes need not have come at once.
    highest_spike_kib_ = std::max(highest_spike_kib_, excess(memory.spike_kib, held_kib));
    if (!process.is_alive()) return;
    kib += share.total_kib();
    file_kib += share.file_kib;
    shared_kib += share.shared_kib;
    rss_kib += memory.resident.total_kib();
    huge_kib += memory.huge_kib;
    swap_kib += memory.swap_kib;
    virtual_kib += process.stat.virtual_kib;
    processes += 1;
    threads += process.stat.threads;
    is_rss |= memory.is_refused;
}

}  // namespace sextant::recorder
