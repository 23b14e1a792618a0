#pragma once

#include <array>
#include <map>

#include "recorder/probes/stacks/profiler/locations.hpp"

namespace sextant::recorder {

/// Counts samples by rank and stack. The newest are kept apart, as a slice, so that a window can end where
/// the program began to do something else.
class Tally {
public:
    using Visit = std::function<void(MaybeCount rank, const Path&, const Weight&)>;

    /// False, and nothing is counted, if it is a new stack and there is no room. There is more for a brief
    /// one.
    bool add(MaybeCount rank, const Path& path, Weight weight);

    /// Whether the slice differs from the window before it by more than chance.
    [[nodiscard]] bool has_changed(Count window_ms, Count slice_ms) const;
    void join_slice();
    /// Empties the window. With an empty slice, no location is then held.
    void take_window(const Visit& visit);

private:
    struct Node {
        std::uint32_t caller = 0;
        Location* location = nullptr;

        bool operator==(const Node&) const = default;
    };
    struct Hash {
        std::size_t operator()(const Node& node) const {
            return std::hash<Location*>()(node.location) ^ (node.caller * 0x9e3779b97f4a7c15U);
        }
    };
    struct Counts {
        std::map<std::pair<MaybeCount, std::uint32_t>, Weight> by_stack;
        /// CPU time by a hash of where it went.
        std::array<Count, 16> outline{};
        Count samples = 0;
    };

    std::vector<Node> nodes_{Node{}};
    std::unordered_map<Node, std::uint32_t, Hash> ids_;
    Counts window_, slice_;
};

}  // namespace sextant::recorder
