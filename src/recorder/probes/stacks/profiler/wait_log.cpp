#include "recorder/probes/stacks/profiler/wait_log.hpp"

#include "recorder/memory_door.hpp"
#include "recorder/program_name.hpp"

namespace sextant::recorder {
namespace {

// A thread may poll or sleep again and again in one place. One that had a lock or data in between got on.
bool may_repeat(const Blockage& blockage) {
    return blockage.holder.pid == 0 && blockage.medium == journal::Medium::none;
}

std::string wait_fields(const Order& order, const Blockage& blockage, bool is_unbroken) {
    using Key = journal::Wait;
    const auto unless_zero = [](Count value) { return value != 0 ? MaybeCount(value) : std::nullopt; };
    const Holder& holder = blockage.holder;
    const std::optional<Stat> its =
        holder.pid != 0 && holder.thread == 0 ? read_stat(holder.pid) : std::nullopt;
    return journal::Fields<Key>()
        .number(Key::pid, order.pid)
        .number(Key::tid, order.thread)
        .text(Key::on, blockage.on)
        .number(Key::medium, unless_zero(static_cast<Count>(blockage.medium)))
        .text(Key::path, blockage.path)
        .text(Key::variable, blockage.variable)
        .number(Key::holder_pid, unless_zero(holder.pid))
        .number(Key::holder_tid, unless_zero(holder.thread))
        .text(Key::holder_name, its ? program_name(holder.pid, its->name).value_or(its->name) : "")
        .number(Key::unbroken, flag(is_unbroken))
        .payload();
}

}  // namespace

bool WaitLog::repeats(const Order& order, const Descriptor& door) const {
    const auto known = open_.find(order.thread);
    if (known == open_.end() || known->second.pc == 0 || !may_repeat(known->second.blockage)) return false;
    const std::optional<SystemCall> call = parse_system_call(read_system_call(order.pid, order.thread, door));
    return call && call->sp == known->second.sp && call->pc == known->second.pc;
}

void WaitLog::wake(pid_t thread, Count now_ms) {
    if (const auto open = open_.extract(thread))
        notes_.add(end_of_wait(open.mapped().order, open.mapped().from_ms, now_ms));
}

// A mutex can change hands without waking all who wait for it. So that no cycle rests on old news, those whom
// this thread waits for are asked again.
void WaitLog::inspect(const Order& order, Subject& subject, Count now_ms) {
    constexpr int longest_chain = 64;
    poll(order, subject, now_ms);
    auto waiter = open_.find(order.thread);
    for (int links = 0; waiter != open_.end() && links < longest_chain; ++links) {
        const pid_t holder = waiter->second.blockage.holder.thread;
        const auto known = open_.find(holder);
        if (known == open_.end() || known->second.seen_ms == now_ms) return;
        poll(Order(known->second.order), subject, now_ms);
        waiter = open_.find(holder);
    }
}

void WaitLog::poll(const Order& order, Subject& subject, Count now_ms) {
    const std::optional<Stat> state = read_stat(order.pid, order.thread);
    const auto known = open_.find(order.thread);
    if (!state || state->is_running ||
        (known == open_.end() && !notes_.has_room(order.rank, now_ms, order.is_tree_idle)))
        return;
    subject.refresh(order.pid, order.thread);
    const bool is_readable = subject.can_read("waits");
    const std::optional<SystemCall> call = parse_system_call(subject.system_call_of(order.thread));
    if (is_readable && !call) return;
    Open now{blockage_of(order.pid, order.thread, *state, call, subject, holders_),
             call ? call->sp : 0,
             call ? call->pc : 0,
             order,
             order.quiet_from_ms,
             now_ms};

    const bool is_one_call = !may_repeat(now.blockage);
    if (is_one_call || known != open_.end()) now.from_ms = order.still_from_ms;
    if (known != open_.end()) {
        Open& before = known->second;
        const bool is_same = before.blockage == now.blockage && before.sp == now.sp && before.pc == now.pc &&
                             (!is_one_call || order.still_from_ms <= before.seen_ms);
        before.seen_ms = now_ms;
        if (is_same) return;
        wake(order.thread, now.from_ms);
        if (!notes_.has_room(order.rank, now_ms, order.is_tree_idle)) return;
    }
    Note note{journal::Type::wait, now.from_ms, now_ms,
              order.rank,          {},          wait_fields(order, now.blockage, is_one_call)};
    // The program's own files may lie on the file system that does not answer.
    if (state->is_blocked) write_at_once(note);
    note.path = call ? subject.blocked_path(order.thread, call->pc, call->sp) : Path{subject.program()};
    notes_.add(std::move(note));
    open_[order.thread] = std::move(now);
}

}  // namespace sextant::recorder
