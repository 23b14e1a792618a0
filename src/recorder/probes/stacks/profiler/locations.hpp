#pragma once

#include <deque>
#include <unordered_map>

#include "recorder/probes/python/interpreter.hpp"
#include "recorder/probes/stacks/profiler/address_space.hpp"
#include "recorder/probes/stacks/profiler/frame_pool.hpp"
#include "recorder/probes/stacks/profiler/unwind.hpp"

namespace sextant::recorder {

/// A place in a sampled stack: an address, a line of Python, or a word of ours. Addresses are named later,
/// many at a time.
struct Location {
    enum class Naming : std::uint8_t { none, function, whole };

    Object* object = nullptr;
    Count address = 0;
    UnwindRule rule;
    Naming naming = Naming::none;
    bool is_whole_function = false;
    /// Its function and those inlined there.
    std::vector<const Frame*> frames;
    Count weight_ns = 0;  ///< Of its samples since it was last offered for naming.
    /// While this is held, no other function can get its address.
    std::shared_ptr<const python::Function> python;
};

/// Outermost first.
using Path = std::vector<Location*>;

/// Keeps each location once, up to a limit.
class Locations {
public:
    /// Past the limit, null for a caller; and for a leaf its function as a whole, until those run out too.
    Location* native(const AddressSpace::Spot& spot, bool is_leaf);
    /// Null past the limit. `folder` is the process's own, which paths are shown from.
    Location* python(const python::Frame& frame, std::string_view folder);
    Location* word(FrameKind kind, std::string_view text, FrameOrigin origin = FrameOrigin::library);

    FramePool& frames() { return frames_; }
    std::deque<Location>& all() { return all_; }
    [[nodiscard]] bool is_nearly_full() const;

private:
    using Key = std::pair<const void*, Count>;
    struct Hash {
        std::size_t operator()(const Key& key) const {
            return std::hash<const void*>()(key.first) ^ (key.second * 0x9e3779b97f4a7c15U);
        }
    };

    Location* find(const Key& key);
    Location* add(const Key& key, Location location);

    std::deque<Location> all_;
    std::unordered_map<Key, Location*, Hash> by_key_;
    FramePool frames_;
};

}  // namespace sextant::recorder
