#pragma once

#include <cstdint>
#include <vector>

#include "sextant/analysis/stacks/selection.hpp"

// The first half of hot_spots.hpp: cuts millions of stacks down to the few frames that decide their row.

namespace sextant::analysis {

enum class Grouping : std::uint8_t { functions, places };

/// What is the same in all frames of one function, whether or not their lines were looked up.
struct FunctionOfFrame {
    std::uint32_t id = 0;
    bool own = false;
};

/// The time of all stacks that agree in these three.
struct SiteUse : Weight {
    std::uint32_t site = 0;                       ///< What the time is charged to.
    std::uint32_t entry = profile::Stack::none;   ///< The frame that it calls.
    std::uint32_t worker = profile::Stack::none;  ///< The innermost that does not only serve its caller.
};

struct Sites {
    std::vector<FunctionOfFrame> functions;  ///< For each frame.
    /// A site is a frame, with those that it is inlined into as its callers.
    std::vector<profile::Stack> sites;
    std::vector<SiteUse> uses;
};

Sites find_sites(const profile::Stacks& stacks, const StackSelection& selection, Grouping grouping);

}  // namespace sextant::analysis
