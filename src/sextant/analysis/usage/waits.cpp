#include "sextant/analysis/usage/waits.hpp"

#include <algorithm>

namespace sextant::analysis {
namespace {

using ByteCounts = std::array<std::size_t, 256>;

/// By counting each byte in turn, which unlike a selection has no branch to mispredict.
std::int32_t short_wait_at_rank(const std::vector<std::uint16_t>& waits, const ByteCounts& high_bytes,
                                std::size_t rank) {
    const auto take_byte = [&rank](const ByteCounts& counts) {
        std::size_t byte = 0;
        for (; rank >= counts[byte]; ++byte) rank -= counts[byte];
        return byte;
    };
    const std::size_t high = take_byte(high_bytes);
    ByteCounts low_bytes{};
    for (const std::size_t wait : waits) low_bytes[wait & 0xFFU] += wait >> 8U == high ? 1 : 0;
    return static_cast<std::int32_t>(high << 8U | take_byte(low_bytes));
}

std::int32_t long_wait_at_rank(std::vector<std::int32_t>& waits, std::size_t rank) {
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
    if (size() == 0) return;
    ByteCounts high_bytes{};
    for (const std::size_t wait : short_) ++high_bytes[wait >> 8U];
    for (std::size_t index = 0; index < wait_percents.size(); ++index) {
        const std::size_t rank = ((size() * static_cast<std::size_t>(wait_percents[index])) - 1) / 100;
        percentiles[index] = rank < short_.size() ? short_wait_at_rank(short_, high_bytes, rank)
                                                  : long_wait_at_rank(long_, rank - short_.size());
    }
}

}  // namespace sextant::analysis
