#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "sextant/model/compact.hpp"

namespace sextant::analysis {

inline constexpr std::array wait_percents{50, 90, 99};

/// Every wait of a row, so that its percentiles are exact. One of under 18 hours takes two bytes.
class Waits {
public:
    void add(double seconds);
    void add(const Waits& other);
    [[nodiscard]] std::size_t size() const { return short_.size() + long_.size(); }
    [[nodiscard]] std::size_t count_under(std::int32_t seconds) const;
    /// Fills `percentiles`.
    void rank();

    /// For each of wait_percents, by nearest rank.
    std::array<accounting::Maybe<std::int32_t>, wait_percents.size()> percentiles;

private:
    std::vector<std::uint16_t> short_;
    std::vector<std::int32_t> long_;
};

}  // namespace sextant::analysis
