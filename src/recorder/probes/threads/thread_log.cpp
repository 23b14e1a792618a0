#include "recorder/probes/threads/thread_log.hpp"

namespace sextant::recorder {
namespace {

constexpr Count least_logged_ns = 100 * ns_per_ms;
constexpr Count most_threads_logged = 2048;
constexpr Count least_placed_ms = 300;

Count demand_ns(const Thread& thread) {
    return thread.cpu_ns + thread.queued_ns;
}

}  // namespace

void ThreadLog::log_thread(const Process& process, pid_t id, Thread& thread) {
    if (demand_ns(thread) < least_logged_ns || (demand_ns(thread) == thread.logged_ns && !thread.has_ended))
        return;
    if (thread.logged_ns == 0 && threads_logged_++ >= most_threads_logged) return;
    thread.logged_ns = demand_ns(thread);
    using Key = journal::Thread;
    const auto ms_if = [](bool is_known, Count ns) {
        return is_known ? MaybeCount(ns / ns_per_ms) : std::nullopt;
    };
    const bool is_watched = thread.waits.watched_ns > 0;
    journal_.add(
        journal::Type::thread,
        journal::Fields<Key>()
            .number(Key::time_ms, thread.seen_ms)
            .number(Key::tid, id)
            .number(Key::pid, process.pid)
            .number(Key::first_ms, thread.first_ms)
            .text(Key::program, process.name)
            .number(Key::rank, process.rank)
            .number(Key::cpu_ms, thread.cpu_ns / ns_per_ms)
            .number(Key::queued_ms, ms_if(tree_.knows_queueing(), thread.queued_ns))
            .number(Key::watched_ms, ms_if(is_watched, thread.waits.watched_ns))
            .number(Key::mpi_ms, ms_if(is_watched && process.libraries.has_mpi(), thread.waits.mpi_ns))
            .number(Key::openmp_ms,
                    ms_if(is_watched && process.libraries.has_openmp(), thread.waits.openmp_ns))
            .text(Key::cpus, thread.affinity.list())
            .number(Key::ended, flag(thread.has_ended)));
}

void ThreadLog::poll(const Moment& /*moment*/) {
    for (std::list<Process>* list : {&tree_.processes(), &tree_.ended()}) {
        for (Process& process : *list) {
            if (!process.has_run && list != &tree_.ended()) continue;
            for (auto& [id, thread] : process.threads) {
                if (thread.has_ended) {
                    log_thread(process, id, thread);
                } else if (thread.placed_ns == 0 || thread.affinity == CpuSet()) {
                    thread.affinity = CpuSet::affinity_of(id);  // It may end before the next sample.
                }
            }
            std::erase_if(process.threads, [](const auto& entry) { return entry.second.has_ended; });
        }
    }
}

void ThreadLog::log_placement(Count now_ms) {
    std::map<CpuSet, Count> busy_by_affinity;
    for (Process& process : tree_.processes()) {
        for (auto& [id, thread] : process.threads) {
            const bool is_busy =
                2 * excess(demand_ns(thread), thread.placed_ns) >= (now_ms - placed_ms_) * ns_per_ms;
            thread.placed_ns = demand_ns(thread);
            if (!is_busy) continue;
            if (const CpuSet affinity = CpuSet::affinity_of(id); affinity.size() > 0)
                thread.affinity = affinity;
            if (thread.affinity.size() > 0) ++busy_by_affinity[thread.affinity];
        }
    }
    placed_ms_ = now_ms;

    CpuSet all;
    CpuSet crowded;
    Count busy = 0;
    Count crowd = 0;
    for (const auto& [affinity, count] : busy_by_affinity) {
        all.add(affinity);
        busy += count;
        Count confined = 0;
        for (const auto& [other, other_count] : busy_by_affinity)
            confined += affinity.contains(other) ? other_count : 0;
        if (crowd > 0 && confined * crowded.size() <= crowd * affinity.size()) continue;
        crowded = affinity;
        crowd = confined;
    }
    using Key = journal::Placement;
    journal::Fields<Key> fields;
    fields.number(Key::busy_threads, busy).text(Key::cpus, all.list());
    if (busy > 0) fields.number(Key::crowded_threads, crowd).text(Key::crowded_cpus, crowded.list());
    if (fields.payload() == placement_) return;
    placement_ = fields.payload();
    journal_.add(journal::Type::placement, fields.number(Key::time_ms, now_ms));
}

void ThreadLog::sample(const Moment& moment) {
    const Count now_ms = moment.now_ms;
    // At the end the threads have gone, which says nothing of where they ran.
    if (!moment.is_last && now_ms >= placed_ms_ + least_placed_ms) log_placement(now_ms);
    if (!moment.is_last && now_ms < next_log_ms_) return;
    next_log_ms_ = now_ms + std::max<Count>(now_ms / 4, 2000);
    for (Process& process : tree_.processes()) {
        for (auto& [id, thread] : process.threads) log_thread(process, id, thread);
    }
}

}  // namespace sextant::recorder
