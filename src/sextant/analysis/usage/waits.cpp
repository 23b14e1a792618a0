#include "sextant/analysis/usage/waits.hpp"

#include <algorithm>

namespace sextant::analysis {
namespace {

template <typename Seconds>
std::int32_t wait_at_rank(std::vector<Seconds>& waits, std::size_t rank) {
    std::nth_element(waits.begin(), waits.begin() + static_cast<std::ptrdiff_t>(rank), waits.end());
    return waits[rank];
}

}  // namespace

void Waits::add(double seconds) {
    constexpr double max_seconds = 2e9;
    if (seconds <= UINT16_MAX) {
        short_.push_back(static_cast<std::uint16_t>(seconds));
    } else {
        long_.push_back(static_cast<std::int32_t>(std::min(seconds, max_seconds)));
    }
}

void Waits::add(const Waits& other) {
    short_.insert(short_.end(), other.short_.begin(), other.short_.end());
    long_.insert(long_.end(), other.long_.begin(), other.long_.end());
}

std::size_t Waits::count_under(std::int32_t seconds) const {
    const auto is_under = [seconds](std::int32_t wait) { return wait < seconds; };
    return static_cast<std::size_t>(std::ranges::count_if(short_, is_under) +
                                    std::ranges::count_if(long_, is_under));
}

void Waits::rank() {
    for (std::size_t index = 0; index < wait_percents.size() && size() > 0; ++index) {
        const std::size_t rank = ((size() * static_cast<std::size_t>(wait_percents[index])) - 1) / 100;
        percentiles[index] =
            rank < short_.size() ? wait_at_rank(short_, rank) : wait_at_rank(long_, rank - short_.size());
    }
}

}  // namespace sextant::analysis
