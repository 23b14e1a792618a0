#include "recorder/probes/stacks/profiler/gil_watch.hpp"

#include <sys/syscall.h>

#include <cmath>

#include "recorder/probes/stacks/profiler/blockage.hpp"

namespace sextant::recorder {

void GilWatch::take_sample(const Order& running, Subject& subject, const Path& path, Count now_ms) {
    constexpr std::size_t most_asked = 8;
    if (threads_.size() < 2 || now_ms < next_look_ms_) return;
    next_look_ms_ = now_ms + std::clamp<Count>(now_ms / 100, 100, 2000);
    if (window_.polls++ == 0)
        window_.note = {journal::Type::gil, now_ms, now_ms, running.rank, {path.front()}};
    window_.note.to_ms = next_look_ms_;
    window_.pid = running.pid;
    const std::size_t asked = std::min(threads_.size(), most_asked);
    Count waiting = 0;
    for (std::size_t count = 0; count < asked; ++count) {
        const pid_t thread = threads_[next_++ % threads_.size()];
        const std::optional<SystemCall> call = parse_system_call(subject.system_call_of(thread));
        if (!call || call->number != SYS_futex || !subject.is_gil(call->arguments[0])) continue;
        ++waiting;
        ++window_.waits[thread];
    }
    window_.contended += waiting > 0 ? 1 : 0;
    window_.waiters += static_cast<double>(waiting * threads_.size()) / static_cast<double>(asked);
}

void GilWatch::end_window(Notes& notes, Count now_ms) {
    using Key = journal::Gil;
    Window window = std::exchange(window_, {});
    if (4 * window.contended <= window.polls || !notes.has_room(window.note.rank, now_ms)) return;
    // Any thread waits now and then, such as one that only starts the others.
    const Count most =
        std::ranges::max_element(window.waits, {}, [](const auto& one) { return one.second; })->second;
    const auto competes = [&](const auto& one) { return 3 * one.second > most; };
    window.note.other_fields = journal::Fields<Key>()
                                   .number(Key::pid, window.pid)
                                   .number(Key::looks, window.polls)
                                   .number(Key::contended, window.contended)
                                   .number(Key::waiters, std::llround(window.waiters))
                                   .number(Key::threads, std::ranges::count_if(window.waits, competes))
                                   .payload();
    notes.add(std::move(window.note));
}

}  // namespace sextant::recorder
