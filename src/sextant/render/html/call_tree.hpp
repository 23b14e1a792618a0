#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "sextant/model/stacks.hpp"

// Cuts millions of stacks down to the boxes of a flame graph.
namespace sextant::render {

/// One function under one chain of callers, whatever their lines.
struct Call {
    std::uint32_t caller = 0;               ///< An earlier call. The first stands for the whole job.
    const profile::Frame* frame = nullptr;  ///< Null for the first, and for a caller's lightest callees.
    std::int64_t called_from = 0;           ///< The caller's line that leads to most of it.
};

/// Where in a call the time is spent.
struct CallLine {
    std::uint32_t call = 0;
    std::int64_t line = 0;  ///< 0 for all that are unknown or light.
};

struct CallTree {
    std::vector<Call> calls;
    std::vector<CallLine> lines;
    std::vector<std::uint32_t> line_of_stack;  ///< Meaningless for a stack without weight.
};

/// Keeps the heaviest `most_calls`. `weights` has each stack's own.
CallTree prune_stacks(const profile::Stacks& stacks, std::vector<double> weights, std::size_t most_calls);

}  // namespace sextant::render
