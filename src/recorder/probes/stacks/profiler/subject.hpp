#pragma once

#include "recorder/probes/stacks/profiler/locations.hpp"
#include "recorder/probes/stacks/profiler/symbols.hpp"

namespace sextant::recorder {

/// What a sample caught of a thread.
struct Snapshot {
    Registers registers;
    StackCopy stack;
};

/// A process whose stacks are taken.
class Subject {
public:
    Subject(Objects& objects, Locations& locations, const Descriptor& door)
        : locations_(locations), door_(door), space_(objects) {}

    /// It has become another program.
    void forget_program();
    void note_new_code() { is_stale_ = true; }
    /// Reads where its code lies, if that may have changed.
    void refresh(pid_t pid, pid_t thread);

    [[nodiscard]] bool reads_python() const { return interpreter_ != nullptr; }
    python::ThreadStack python_stack(pid_t inner_thread_id) {
        return interpreter_->stack_of(inner_thread_id);
    }
    [[nodiscard]] bool holds(const Object& object) const { return space_.holds(object); }

    void forget_locations() { program_ = nullptr; }
    Location* program();
    Path native_path(const Snapshot& snapshot);
    Path python_path(const python::ThreadStack& stack);
    /// The native frames that the innermost Python frame has called, without the interpreter's own.
    Path under_python(const Snapshot& snapshot);

private:
    /// Returns whether it reached the thread's first frame, or with `stops_at_python` a Python frame.
    bool unwind(const Snapshot& snapshot, bool stops_at_python, Path& innermost_first);
    void find_python(pid_t pid);

    Locations& locations_;
    const Descriptor& door_;
    AddressSpace space_;
    std::string name_ = "?", folder_;
    Location* program_ = nullptr;
    bool is_stale_ = true;
    Count next_read_ns_ = 0;

    Object* python_ = nullptr;
    std::vector<Extent> evaluators_;  ///< The interpreter's functions that run Python's frames.
    std::unique_ptr<python::Interpreter> interpreter_;
    bool has_sought_python_ = false;
};

}  // namespace sextant::recorder
