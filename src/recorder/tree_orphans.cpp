// How the tree keeps hold of orphans: as the adopter's children at first, and by a tag once that has gone.

#include <cerrno>

#include "recorder/lineage.hpp"
#include "recorder/tree.hpp"

namespace sextant::recorder {
namespace {

// A worker that waits for its parent's death waits this much longer. Briefer orphans are counted exactly.
constexpr Count orphans_kept_ms = 2000;

enum class Orphan : std::uint8_t {
    worker,    ///< Its parent has died under it, and it may wait for init to show that.
    daemon,    ///< It left its parent and its session itself, so it watches neither.
    detached,  ///< A program that began as an orphan, and may end with what it takes for its parent.
};

Orphan kind_of(const Process& orphan, pid_t command) {
    constexpr Count time_to_know_parent_ms = 200;
    if (orphan.named_ms + time_to_know_parent_ms <= orphan.orphaned_ms) return Orphan::worker;
    if (!orphan.stat.is_fork) return Orphan::detached;
    return ::getsid(orphan.pid) == ::getsid(command) ? Orphan::worker : Orphan::daemon;
}

// Or all, if the kernel's ids have wrapped round or are unknown.
std::vector<pid_t> processes_begun_between(MaybeCount earlier_pid, MaybeCount last_pid) {
    std::vector<pid_t> begun;
    const auto consider = [&](Count id) {
        // A thread has no process's clock.
        if (process_cpu_ns(static_cast<pid_t>(id))) begun.push_back(static_cast<pid_t>(id));
    };
    if (earlier_pid && last_pid && *earlier_pid <= *last_pid) {
        for (Count id = *earlier_pid + 1; id <= *last_pid; ++id) consider(id);
        return begun;
    }
    for (const std::string& name : folder_entries("/proc")) {
        if (const MaybeCount id = leading_number(name)) consider(*id);
    }
    return begun;
}

}  // namespace

void Tree::weigh_orphans(const std::vector<Process*>& orphans, Count now_ms) {
    bool has_worker = false, has_detached = false;
    for (Process* orphan : orphans) {
        if (orphan->name.empty()) orphan->named_ms = now_ms;
        orphan->orphaned_ms = std::min(orphan->orphaned_ms, now_ms);
        has_changed_ |= now_ms - orphan->orphaned_ms < orphans_kept_ms;
        const Orphan kind = kind_of(*orphan, launch_.command);
        has_detached |= kind == Orphan::detached;
        has_worker |= kind == Orphan::worker && now_ms - orphan->orphaned_ms >= orphans_kept_ms;
    }
    const bool was_adopter_killed = !process_cpu_ns(launch_.link);
    must_let_orphans_go_ = (has_worker && !has_detached) || was_adopter_killed;
}

void Tree::prepare_to_let_orphans_go() {
    for (const pid_t orphan : children_of(launch_.adopter)) adopt(orphan);
    // The list grows meanwhile, by the children that began before their parents were tagged.
    for (const Process& process : processes_) {
        tag(process.pid);
        for (const pid_t child : children_of(process.pid)) adopt(child);
    }
    adopter_.reset();
    must_let_orphans_go_ = false;
}

void Tree::note_end_without_heir(const Process& process) {
    if (adopter_ || (parent_ && process.stat.parent == launch_.parent)) return;  // We have reaped it.
    whole_.departed.add(process.usage);
    // Where one brief orphan is seen, others come and go unseen.
    if (!parent_ || process.seen_ms - process.named_ms >= orphans_kept_ms) return;
    has_vanishing_processes_ = true;
    note_unseen("brief orphans went to init, with their peaks of memory and their I/O");
}

bool Tree::has_orphans_at_init() const {
    return parent_ && !adopter_ && std::ranges::any_of(processes_, [&](const Process& process) {
               return process.stat.parent != launch_.parent && !by_pid_.contains(process.stat.parent);
           });
}

void Tree::adopt_tagged(MaybeCount earlier_pid) {
    for (const pid_t pid : processes_begun_between(earlier_pid, last_pid_)) {
        if (!by_pid_.contains(pid) && has_tag(pid)) adopt(pid);
    }
    for (const Process& process : processes_) {
        if (!process.has_run || !lacks_tag(process.pid)) continue;
        tag(process.pid);
        note_unseen("a program reset the limit on file locks (ulimit -x), by which daemons are found");
    }
}

// A recorder inside this tree has a tag of its own, which serves us too.
bool Tree::has_tag(pid_t pid) const {
    const pid_t elder = tagged_elder(pid);
    return elder == launch_.parent || by_pid_.contains(elder);
}

void Tree::tag(pid_t pid) {
    if (has_tag(pid) || put_tag(pid, launch_.parent) || errno != EINVAL) return;
    note_unseen("new daemons cannot be found under a hard limit on file locks (ulimit -x)");
}

// This makes the figures lower bounds.
void Tree::note_unseen(const std::string& reason) {
    if (!journal_.missed_sources().contains("proc"))
        journal_.note_source("proc", journal::SourceState::refused, reason);
}

}  // namespace sextant::recorder
