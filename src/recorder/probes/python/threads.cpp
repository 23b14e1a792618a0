#include "recorder/probes/python/threads.hpp"

namespace sextant::recorder::python {
namespace {

constexpr std::size_t most_states_searched = 8192;
constexpr std::size_t most_states_of_a_thread = 4;
constexpr std::size_t most_threads_known = 2048;

// A pthread_t points to glibc's structure for the thread, which holds the kernel's id.
#if defined(__x86_64__)
constexpr Address kernel_id_in_pthread = 720;
#else
constexpr Address kernel_id_in_pthread = 208;
#endif

}  // namespace

ThreadStates::ThreadStates(const Remote& remote, const ThreadLayout& layout, Address runtime)
    : remote_(remote),
      layout_(layout),
      runtime_(runtime),
      state_size_(
          8 + std::max({layout.next, layout.pthread, layout.kernel_id, layout.frame, layout.chunk + 8})) {}

std::vector<ThreadStates::State> ThreadStates::of(pid_t thread) {
    const Address newest = remote_.value(runtime_ + layout_.first_interpreter);
    if (newest != newest_interpreter_ || known_.size() > most_threads_known) known_.clear();
    newest_interpreter_ = newest;
    if (!known_.contains(thread)) return search(thread).states;
    return has_several_interpreters_ ? look_again(thread) : known_[thread].states;
}

std::vector<ThreadStates::State> ThreadStates::look_again(pid_t thread) {
    Known& known = known_[thread];
    if (known.wait == 0) return search(thread).states;
    --known.wait;
    return known.states;
}

const ThreadStates::Known& ThreadStates::search(pid_t thread) {
    Known& known = known_[thread] = {};
    std::size_t steps = 0;
    std::size_t interpreters = 0;
    for (Address interpreter = newest_interpreter_; interpreter != 0 && ++steps < most_states_searched;
         interpreter = remote_.value(interpreter + layout_.next_interpreter)) {
        ++interpreters;
        Address address = remote_.value(interpreter + layout_.first);
        while (address != 0 && ++steps < most_states_searched) {
            Scratch scratch;
            const Bytes bytes = remote_.structure(address, state_size_, scratch);
            const State state{address, member(bytes, layout_.pthread)};
            address = member(bytes, layout_.next);
            // In some releases the thread that forked, which is then the oldest, keeps its parent's id.
            const bool asks_glibc = layout_.kernel_id == absent || address == 0;
            const bool matches =
                member<pid_t>(bytes, layout_.kernel_id) == thread ||
                (asks_glibc && remote_.value<pid_t>(state.pthread + kernel_id_in_pthread) == thread);
            if (matches && known.states.size() < most_states_of_a_thread) known.states.push_back(state);
        }
    }
    has_several_interpreters_ = interpreters > 1;
    // So that searches cost a few reads a sample, however many threads there are.
    known.wait = steps / 5;
    return known;
}

Position ThreadStates::position_of(const State& state) const {
    Scratch scratch;
    const Bytes bytes = remote_.structure(state.address, state_size_, scratch);
    if (member(bytes, layout_.pthread) != state.pthread) return {};
    Position position{.frame = member(bytes, layout_.frame)};
    if (layout_.frame_in_cframe != absent)
        position.frame = remote_.value(position.frame + layout_.frame_in_cframe);
    if (layout_.chunk != absent) {
        position.chunk = member(bytes, layout_.chunk);
        position.top = member(bytes, layout_.chunk + 8);
    }
    return position;
}

}  // namespace sextant::recorder::python
