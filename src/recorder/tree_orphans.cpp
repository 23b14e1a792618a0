// How the tree keeps hold of orphans: as the adopter's children at first, and by a tag once that has gone.

#include <cerrno>

#include "recorder/lineage.hpp"
#include "recorder/tree.hpp"

namespace sextant::recorder {
namespace {

// A worker that waits for its parent's death waits this much longer. Briefer orphans are counted exactly.
constexpr Count orphans_kept_ms = 2000;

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

void Tree::adopt_orphans(Count now_ms) {
    std::string_view list = adopter_ ? adopter_->children().read().value_or("") : "";
    while (const MaybeCount pid = leading_number(take_word(list))) {
        Process* orphan = adopt(static_cast<pid_t>(*pid));
        if (orphan == nullptr) continue;
        orphan->orphaned_ms = std::min(orphan->orphaned_ms, now_ms);
        must_let_orphans_go_ |= now_ms - orphan->orphaned_ms >= orphans_kept_ms;
    }
    // Someone has killed it, or the adopter.
    must_let_orphans_go_ |= !process_cpu_ns(launch_.link);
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
    has_vanishing_processes_ |= parent_ && process.seen_ms - process.named_ms < orphans_kept_ms;
}

bool Tree::has_orphans() const {
    return parent_ && std::ranges::any_of(processes_, [&](const Process& process) {
               return process.stat.parent != launch_.parent && !by_pid_.contains(process.stat.parent);
           });
}

void Tree::adopt_tagged(MaybeCount earlier_pid, bool is_thorough) {
    for (const pid_t pid : processes_begun_between(earlier_pid, last_pid_)) {
        if (!by_pid_.contains(pid) && has_tag(pid)) adopt(pid);
    }
    if (!is_thorough) return;
    // A program may have set the limit for itself.
    for (const Process& process : processes_) {
        if (read_stat(process.pid).value_or(Stat{}).start_ns == process.stat.start_ns) tag(process.pid);
    }
}

// A recorder inside this tree has a tag of its own, which serves us too.
bool Tree::has_tag(pid_t pid) const {
    const pid_t elder = tagged_elder(pid);
    return elder == launch_.parent || by_pid_.contains(elder);
}

void Tree::tag(pid_t pid) {
    if (has_tag(pid) || put_tag(pid, launch_.parent) || errno != EINVAL) return;
    journal_.note_source("proc", journal::SourceState::refused,
                         "new daemons cannot be found under a hard limit on file locks (ulimit -x)");
}

}  // namespace sextant::recorder
