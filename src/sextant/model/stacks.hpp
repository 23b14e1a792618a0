#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "journal/frames.hpp"
#include "sextant/model/period.hpp"
#include "sextant/model/step_id.hpp"

// Call stacks with a value each, as pprof has them. Frames and stacks are stored once, and named by index.

namespace sextant::profile {

using journal::FrameKind;
using journal::FrameOrigin;

struct Frame {
    std::string function;
    std::string file;       ///< As the compiler or the script's user named it. Empty if it is unknown.
    std::string library;    ///< The file name of its program or library; in Python, an installed package.
    std::int64_t line = 0;  ///< Where it runs, or calls the next frame. 0 if it is unknown.
    FrameKind kind = FrameKind::native;
    FrameOrigin origin = FrameOrigin::library;

    bool operator==(const Frame&) const = default;
};

/// A frame, and the stack that called it.
struct Stack {
    static constexpr std::uint32_t none = UINT32_MAX;

    std::uint32_t caller = none;  ///< Always an earlier one.
    std::uint32_t frame = 0;
};

/// What was spent in a stack's innermost frame.
struct StackValue {
    std::uint32_t stack = 0;
    std::uint32_t samples = 0;
    double value = 0;
};

/// A rank, or else all that ran on a node in a step and was no rank.
struct StackOwner {
    StepId step;
    std::string node;
    std::optional<std::int64_t> rank;
    std::int64_t launch = 0;  ///< As in RecordedRank; 0 for no rank.

    auto operator<=>(const StackOwner&) const = default;
};

/// When in its period each value arose is unknown.
struct StackWindow {
    std::uint32_t owner = 0;
    Period period;
    std::vector<StackValue> values;
};

struct Stacks {
    std::vector<Frame> frames;
    std::vector<Stack> stacks;
    std::vector<StackOwner> owners;
    std::vector<StackWindow> windows;  ///< In order of owner and time.
    /// Only for a job so large that each owner's windows had to be joined: all owners' values together, at
    /// the recorded resolution. `owner` means nothing here.
    std::vector<StackWindow> pooled;

    /// The finest windows that there are of the whole job.
    [[nodiscard]] const std::vector<StackWindow>& of_all() const { return pooled.empty() ? windows : pooled; }
};

}  // namespace sextant::profile
