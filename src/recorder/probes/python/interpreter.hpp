#pragma once

// Reads a running CPython's stacks from outside, without stopping it. So any read may be torn, or plain
// wrong.

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sextant::recorder::python {

/// Fills as much of the buffer as can be read at that address, and returns how much that was.
using ReadMemory = std::function<std::size_t(std::uint64_t address, std::span<std::byte> into)>;
/// The address of a dynamic symbol of the program or library that has `_PyRuntime`.
using FindSymbol = std::function<std::optional<std::uint64_t>(std::string_view name)>;

struct Function {
    std::string name;  ///< With its class, from Python 3.11.
    std::string file;
};

struct Frame {
    std::shared_ptr<const Function> function;
    int line = 0;  ///< 0 if it is unknown.
};

struct ThreadStack {
    enum class State : std::uint8_t {
        read,
        no_python,  ///< The thread runs no Python code now.
        torn
    };
    State state = State::torn;
    std::vector<Frame> frames;  ///< The innermost first.
    bool is_cut = false;        ///< It has more than are kept, or the outer ones were gone.
};

class Interpreter {
public:
    virtual ~Interpreter() = default;
    /// `thread` is the kernel's id of a thread, as the process itself sees it.
    virtual ThreadStack stack_of(pid_t thread) = 0;
};

struct Found {
    std::unique_ptr<Interpreter> interpreter;
    std::string refusal;  ///< Why there is none, for the user: "Python 3.8 is not supported".
};

/// It may be asked before the interpreter has started.
Found find_interpreter(ReadMemory read, const FindSymbol& find);

}  // namespace sextant::recorder::python
