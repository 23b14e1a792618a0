#pragma once

#include <cstddef>
#include <functional>

namespace sextant {

/// A stream of blocks, each of which every lane must see, in order. The caller keeps the blocks in slots.
struct Pipeline {
    std::size_t lanes = 1;
    std::size_t slots = 1;  ///< How far the quickest lane may run ahead.
    /// Puts the next block in a slot; false at the end. One call at a time.
    std::function<bool(std::size_t slot)> fill;
    /// One call at a time for each lane.
    std::function<void(std::size_t slot, std::size_t lane)> visit;
    /// Once all lanes have seen the slot's block. One call at a time, in order.
    std::function<void(std::size_t slot)> retire;
};

/// The threads last for the whole stream: one that is started for a single block often ends before it has
/// moved to a core of its own. If `fill` throws, the blocks before are still visited and retired.
void run_pipeline(const Pipeline& pipeline, unsigned threads);

}  // namespace sextant
