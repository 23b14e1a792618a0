#pragma once

#include <map>

#include "recorder/budget.hpp"
#include "recorder/probes/stacks/profiler/frame_pool.hpp"

namespace sextant::recorder {

/// Of a regular window that begins then. A kill loses the open one.
constexpr Count window_length_ms(Count age_ms) {
    return std::clamp<Count>(age_ms / 8, 2000, Count{30} * 60 * 1000);
}

/// Writes each window's stacks within an allowance of bytes. A stack that is not worth its bytes loses its
/// callers and then its line, so that each function's share stays right.
class WindowWriter {
public:
    /// Outermost first, from the program's frame.
    using Stack = std::vector<const Frame*>;
    using Write = std::function<void(journal::Type, std::string_view payload)>;

    /// The pool may be emptied between windows.
    WindowWriter(FramePool& pool, Write write) : pool_(pool), write_(std::move(write)) {}

    void add(MaybeCount rank, Stack stack, const Weight& weight);
    /// The number of a whole stack, for a record that follows. What that adds is taken from `bytes`.
    std::uint32_t define(Stack stack, Budget& bytes);
    /// Only a regular window adds to the allowance.
    void end_window(Count from_ms, Count to_ms, bool is_regular);

private:
    using Weights = std::map<Stack, Weight>;

    journal::List choose(Weights weights, std::int64_t& allowance);

    FramePool& pool_;
    Write write_;
    journal::StackTable table_;
    std::map<MaybeCount, Weights> by_rank_;
    std::map<MaybeCount, std::int64_t> allowances_;
};

}  // namespace sextant::recorder
