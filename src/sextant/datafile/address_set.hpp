#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace sextant::datafile {

/// The objects of one file that have been seen. std::unordered_set took a sixth of the time on 650,000.
class AddressSet {
public:
    /// False if it was there already.
    bool insert(std::uint64_t address) {
        if (address == vacant) return !std::exchange(holds_vacant_, true);
        if (2 * count_ >= slots_.size()) grow();
        std::uint64_t& slot = slot_of(address);
        if (slot == address) return false;
        slot = address;
        ++count_;
        return true;
    }

private:
    static constexpr std::uint64_t vacant = 0;

    std::uint64_t& slot_of(std::uint64_t address) {
        constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
        const std::size_t mask = slots_.size() - 1;
        std::size_t index = (address * golden_ratio) >> (64 - bits_);
        while (slots_[index] != vacant && slots_[index] != address) index = (index + 1) & mask;
        return slots_[index];
    }

    void grow() {
        const auto old = std::exchange(slots_, std::vector<std::uint64_t>(std::size_t{1} << ++bits_));
        for (const std::uint64_t address : old) {
            if (address != vacant) slot_of(address) = address;
        }
    }

    std::vector<std::uint64_t> slots_;
    unsigned bits_ = 3;
    std::size_t count_ = 0;
    bool holds_vacant_ = false;
};

}  // namespace sextant::datafile
