#pragma once

// Finds the states that Python keeps for a thread of the kernel's: one in each interpreter that it has
// entered.

#include <unordered_map>

#include "recorder/probes/python/frames.hpp"

namespace sextant::recorder::python {

class ThreadStates {
public:
    struct State {
        Address address = 0;
        Address pthread = 0;
    };

    ThreadStates(const Remote& remote, const ThreadLayout& layout, Address runtime);

    /// The newest interpreter's first. They are remembered, unless there are several interpreters.
    std::vector<State> of(pid_t thread);
    /// Searches again, if that is due: most threads without Python frames never get any.
    std::vector<State> look_again(pid_t thread);

    /// Its frame is 0 if it has none, or if the state is no longer that thread's.
    Position position_of(const State& state) const;

private:
    struct Known {
        std::vector<State> states;
        std::size_t wait = 0;  ///< Calls of look_again() to let pass.
    };

    const Known& search(pid_t thread);

    const Remote& remote_;
    const ThreadLayout& layout_;
    Address runtime_;
    int state_size_;
    Address newest_interpreter_ = 0;
    bool has_several_interpreters_ = false;
    std::unordered_map<pid_t, Known> known_;
};

}  // namespace sextant::recorder::python
