#pragma once

// Where a release of CPython keeps what we read, in bytes from the start of each structure.

namespace sextant::recorder::python {

/// A member that the release lacks.
inline constexpr int absent = -1;

/// From 3.13, the table holds where in `_PyRuntime` the process publishes each of these.
struct ThreadLayout {
    int first_interpreter = absent;  ///< In `_PyRuntime`.
    int next_interpreter = absent;   ///< In an interpreter, as is `first`.
    int first = absent;
    int next = absent;  ///< In a thread's state, as are those below.
    int pthread = absent;
    int kernel_id = absent;
    int frame = absent;
    int chunk = absent;            ///< Of the data stack. The stack's top is the next member.
    int frame_in_cframe = absent;  ///< Where `frame` leads to the frame by way of the C stack.
};

struct FrameLayout {
    int size = absent;  ///< Without its variables.
    int caller = absent;
    int code = absent;
    int instruction = absent;
    int state = absent;
    int executing = absent;  ///< A value of `state`.
    int owner = absent;
    int stack_top = absent;
    int bytecode_copy = absent;  ///< Without the GIL, each thread runs a copy of its own.
};

struct CodeLayout {
    int size = absent;  ///< From 3.11, the bytecode follows.
    int name = absent;
    int file = absent;
    int lines = absent;
    int first_line = absent;
    int locals = absent;
    int stack = absent;
    int first_traceable = absent;
    int serial = absent;
    int copies = absent;
    int return_value = absent;  ///< An opcode, as is the next.
    int return_constant = absent;
};

struct ObjectLayout {
    int type = absent;
    int length = absent;
    int type_name = absent;
    int type_size = absent;
    int bytes = absent;
    int text_state = absent;
    int kind_bit = absent;  ///< In `text_state`: three bits of width, then "compact", then "ASCII".
    int ascii = absent;
    int wide = absent;
};

struct Layout {
    int minor = 0;
    int micro = 0;
    bool is_free_threaded = false;
    ThreadLayout thread;
    FrameLayout frame;
    CodeLayout code;
    ObjectLayout object;

    /// Frames lie side by side, unless a generator owns them. Before 3.11, each is an object on the heap.
    bool has_data_stack() const { return minor >= 11; }
};

}  // namespace sextant::recorder::python
