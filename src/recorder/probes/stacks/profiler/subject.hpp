#pragma once

#include "recorder/probes/stacks/profiler/locations.hpp"
#include "recorder/probes/stacks/profiler/symbols.hpp"

namespace sextant::recorder {

/// What a sample caught of a thread.
struct Snapshot {
    Registers registers;
    StackCopy stack;
    std::optional<CallRegisters> call;

    [[nodiscard]] bool follows_system_call() const { return call && call->result; }
};

/// From the words of a sample, beginning with those that say whether registers follow. Whatever follows the
/// stack must have been cut off.
std::optional<Snapshot> snapshot_in(std::span<const Count> words);

/// In a container with ids of its own, the one that the process knows.
pid_t inner_id_of(pid_t thread);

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
    /// Whether a thread that waits on this address waits for the GIL, which lies in Python's runtime.
    [[nodiscard]] bool is_gil(Count address) const {
        return address >= runtime_.begin && address < runtime_.end;
    }
    [[nodiscard]] bool holds(const Object& object) const { return space_.holds(object); }

    /// Opens its memory if need be. The first refusal is reported as one of `source`.
    bool can_read(std::string_view source);
    /// The part of `into` that could be filled.
    std::span<const Count> read_words(Count address, std::span<Count> into) const;
    /// A path that it has given to the kernel. `folder` is a descriptor, or AT_FDCWD.
    [[nodiscard]] std::string read_path(int folder, Count address) const;
    /// The line of /proc that gives a thread's system call.
    [[nodiscard]] std::string system_call_of(pid_t thread) const;
    /// With the address at which each is loaded.
    void for_each_system_library(const std::function<void(Object&, Count)>& visit);
    /// Of the program itself; empty if there is none.
    std::string variable_at(Count address);

    void forget_locations() { program_ = nullptr; }
    Location* program();
    Path native_path(const Snapshot& snapshot);
    Path python_path(const python::ThreadStack& stack);
    /// The native frames that the innermost Python frame has called, without the interpreter's own.
    Path under_python(const Snapshot& snapshot);
    /// Of a thread that is in the kernel, which tells only these two registers.
    Path blocked_path(pid_t thread, Count pc, Count sp);
    /// The registers of the frame that called MPI. Nothing if the stack does not reach it.
    std::optional<Registers> caller_of_mpi(const Snapshot& snapshot);

private:
    /// Returns whether it reached the thread's first frame, or with `stops_at_python` a Python frame.
    bool unwind(const Snapshot& snapshot, bool stops_at_python, Path& innermost_first);
    void find_python();

    Locations& locations_;
    const Descriptor& door_;
    AddressSpace space_;
    pid_t pid_ = 0, thread_ = 0;
    std::shared_ptr<const Descriptor> memory_;  ///< Null until it has been asked for.
    int refusal_ = 0;                           ///< The errno, if that was forbidden.
    std::string name_ = "?", folder_;
    Location* program_ = nullptr;
    bool is_stale_ = true;
    Count next_read_ns_ = 0;

    Object* python_ = nullptr;
    Extent runtime_;
    std::vector<Extent> evaluators_;  ///< The interpreter's functions that run Python's frames.
    std::unique_ptr<python::Interpreter> interpreter_;
    bool has_sought_python_ = false;
};

}  // namespace sextant::recorder
