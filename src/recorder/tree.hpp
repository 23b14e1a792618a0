#pragma once

#include <list>
#include <unordered_map>

#include "recorder/journal_writer.hpp"
#include "recorder/messages.hpp"
#include "recorder/reaper.hpp"

namespace sextant::recorder {

/// The counters of the whole tree, or of one rank in it.
struct Account {
    Usage usage;
    Usage departed;  ///< Of ended processes whose counters passed to none that belongs here.
    Usage earlier;   ///< Left out: from before we joined, or counted by another recorder.
    Count queued_ns = 0;
    Count blocked_ms = 0;  ///< Only of the whole tree. Kept by BlockedClock.
    Waits waits;
    bool has_mpi = false, has_openmp = false;
};

/// Follows a command's processes and threads.
///
/// Processes are read parents first. A child reaped in the middle of a poll is then missed once, and never
/// counted twice; as counters are kept from falling, the next poll makes it good.
class Tree {
public:
    Tree(const Launch& launch, bool may_hold_ranks, JournalWriter& journal);

    void poll(Count now_ms, bool is_last);
    /// Gives the parent's exact totals, which /proc rounds to clock ticks.
    void set_reaped(const Usage& usage) { reaped_by_parent_.raise_to(usage); }

    /// Whether orphans still come to the adopter; see adopter.hpp.
    [[nodiscard]] bool keeps_orphans() const { return adopter_.has_value(); }
    [[nodiscard]] bool has_orphans_at_init() const;
    [[nodiscard]] bool must_let_orphans_go() const { return must_let_orphans_go_; }
    /// From then on they are found by a tag; see lineage.hpp.
    void prepare_to_let_orphans_go();

    std::list<Process>& processes() { return processes_; }
    /// Those found to have ended by the latest poll.
    std::list<Process>& ended() { return ended_; }
    /// Among both of those; null if it is in neither.
    Process* find(pid_t pid);

    Account& whole() { return whole_; }
    std::map<Count, Account>& ranks() { return ranks_; }
    /// Whether the latest poll found a process or thread started or ended, or a new program.
    [[nodiscard]] bool has_changed() const { return has_changed_; }
    [[nodiscard]] bool knows_io() const { return knows_io_; }
    [[nodiscard]] bool knows_queueing() const { return knows_queueing_; }

private:
    void leave_out_the_past();
    void leave_out_recorded_children(Process& process, const Usage& before, Count own_ns);
    /// Null if it is not the job's.
    Process* adopt(pid_t pid);
    /// Returns those that are the job's.
    std::vector<Process*> adopt_children(ProcFile& children);
    void weigh_orphans(const std::vector<Process*>& orphans, Count now_ms);
    void adopt_tagged(MaybeCount earlier_pid);
    [[nodiscard]] bool has_tag(pid_t pid) const;
    void tag(pid_t pid);
    void note_end_without_heir(const Process& process);
    void note_unseen(const std::string& reason);
    Usage read_reapers();
    bool update(Process& process, Count now_ms, bool is_thorough);
    void identify(Process& process);
    void update_libraries(Process& process);
    void update_threads(Process& process, Count now_ms, bool is_thorough);
    void update_thread(Process& process, pid_t id, Thread& thread, Count now_ms, bool is_thorough);
    Count end_thread(const Process& process, Thread& thread);
    void charge(const Process& process, Count queued_ns, const Waits& waits);
    const Process* heir_of(const Process& process);
    void retire(Process& process);
    void start_clock();
    void add_up(const Usage& reaped);

    JournalWriter& journal_;
    Launch launch_;
    bool may_hold_ranks_;
    /// In a joined tree, the processes that have recorders of their own, and their parents.
    std::map<pid_t, pid_t> recorded_elsewhere_;
    std::optional<TreeClock> clock_;
    bool knows_io_, knows_queueing_;
    std::optional<Reaper> parent_, adopter_;  ///< Neither, if the command is not our descendant.
    Usage reaped_by_parent_, reaped_by_adopter_;

    std::list<Process> processes_, ended_;
    std::unordered_map<pid_t, Process*> by_pid_;
    Account whole_;
    std::map<Count, Account> ranks_;
    ProcFile last_pid_file_{"/proc/sys/kernel/ns_last_pid"};
    MaybeCount last_pid_;
    bool may_have_new_children_ = true;
    Count next_thorough_ms_ = 0;
    bool has_changed_ = false;
    bool has_vanishing_processes_ = false;
    bool must_let_orphans_go_ = false;
};

}  // namespace sextant::recorder
