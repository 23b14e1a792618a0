#include "sextant/datafile/event_index.hpp"

#include <algorithm>
#include <bit>

namespace sextant::datafile {

EventIndex::EventIndex(std::span<const std::int64_t> ids, std::size_t width)
    : ids_(ids), width_(width), events_(ids.size() / width) {
    std::size_t ascending = 1;
    while (ascending < events_ && precedes(ascending - 1, &ids_[ascending * width_])) ++ascending;
    if (ascending >= events_) return;

    slots_.assign(std::bit_ceil(2 * events_), vacant);
    for (std::size_t event = 0; event < events_; ++event) {
        std::uint32_t& slot = slots_[slot_of(&ids_[event * width_])];
        if (slot != vacant) duplicates_.add(event);
        slot = static_cast<std::uint32_t>(event);
    }
}

bool EventIndex::matches(std::size_t event, const std::int64_t* id) const {
    const std::int64_t* own = &ids_[event * width_];
    if (width_ == 3) return own[2] == id[2] && own[1] == id[1] && own[0] == id[0];
    return std::equal(own, own + width_, id);
}

bool EventIndex::precedes(std::size_t event, const std::int64_t* id) const {
    const std::int64_t* own = &ids_[event * width_];
    return std::lexicographical_compare(own, own + width_, id, id + width_);
}

std::size_t EventIndex::slot_of(const std::int64_t* id) const {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    std::uint64_t hash = 0;
    for (std::size_t i = 0; i < width_; ++i) {
        hash = (hash ^ static_cast<std::uint64_t>(id[i])) * golden_ratio;
        hash ^= hash >> 32U;
    }
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = (hash * golden_ratio) >> 32U & mask;
    while (slots_[slot] != vacant && !matches(slots_[slot], id)) slot = (slot + 1) & mask;
    return slot;
}

std::int64_t EventIndex::search(const std::int64_t* id, std::size_t recent) const {
    if (duplicates_.count == 0) {
        constexpr std::size_t nearby = 16;
        for (std::size_t event = recent; event < std::min(events_, recent + nearby); ++event) {
            if (matches(event, id)) return static_cast<std::int64_t>(event);
        }
    }
    if (!slots_.empty()) {
        const std::uint32_t event = slots_[slot_of(id)];
        return event == vacant ? no_event : std::int64_t{event};
    }
    std::size_t low = 0;
    for (std::size_t high = events_; low < high;) {
        const std::size_t middle = low + (high - low) / 2;
        if (precedes(middle, id)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < events_ && matches(low, id) ? static_cast<std::int64_t>(low) : no_event;
}

void EventIndex::find(std::span<const std::int64_t> ids, std::size_t& recent,
                      std::vector<std::int64_t>& indexes) const {
    indexes.resize(ids.size() / width_);
    const std::int64_t* id = ids.data();
    std::size_t event = recent;
    for (std::int64_t& index : indexes) {
        // Whether a row starts a new event is unpredictable, so that step is taken without a branch.
        if (width_ == 3 && event + 1 < events_ && duplicates_.count == 0)
            event += ids_[event * 3 + 2] != id[2] ? 1 : 0;
        index = search(id, event);
        if (index != no_event) event = static_cast<std::size_t>(index);
        id += width_;
    }
    recent = event;
}

}  // namespace sextant::datafile
