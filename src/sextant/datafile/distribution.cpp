#include "sextant/datafile/distribution.hpp"

#include <algorithm>
#include <numeric>

namespace sextant::datafile {
namespace {

/// A million events have few distinct sizes, which counting sorts many times faster than comparing.
void sort_sizes(std::vector<std::uint64_t>& values) {
    const std::uint64_t largest = values.empty() ? 0 : *std::max_element(values.begin(), values.end());
    if (largest >= values.size()) {
        std::sort(values.begin(), values.end());
        return;
    }
    std::vector<std::size_t> counts(largest + 1);
    for (const std::uint64_t value : values) ++counts[value];
    auto next = values.begin();
    for (std::uint64_t value = 0; value <= largest; ++value) next = std::fill_n(next, counts[value], value);
}

}  // namespace

Distribution::Distribution(std::vector<std::uint64_t> values)
    : sorted_(std::move(values)), sum_(std::accumulate(sorted_.begin(), sorted_.end(), std::uint64_t{0})) {
    sort_sizes(sorted_);
}

double Distribution::median() const {
    return std::midpoint(static_cast<double>(median_low()), static_cast<double>(median_high()));
}

double Distribution::outlier_fence() const {
    const std::size_t last = sorted_.size() - 1;
    const auto lower = static_cast<double>(sorted_[last / 4]);
    const auto upper = static_cast<double>(sorted_[last - last / 4]);
    return upper + 3 * (upper - lower);
}

Histogram Distribution::histogram(std::size_t max_bins) const {
    if (empty()) return {};
    std::uint64_t width = 1;
    while (max() / width - min() / width >= max_bins) width *= 2;
    return histogram_from(min() - min() % width, width);
}

Histogram Distribution::histogram_from(std::uint64_t first, std::uint64_t width) const {
    Histogram result{first, width, std::vector<std::uint64_t>(empty() ? 0 : (max() - first) / width + 1)};
    for (const std::uint64_t value : sorted_) ++result.counts[(value - first) / width];
    return result;
}

std::vector<std::size_t> largest_indexes(const std::vector<std::uint64_t>& values, std::size_t count) {
    std::vector<std::size_t> indexes;
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (values[i] > 0) indexes.push_back(i);
    }
    const auto end = indexes.begin() + static_cast<std::ptrdiff_t>(std::min(count, indexes.size()));
    std::partial_sort(indexes.begin(), end, indexes.end(), [&](std::size_t first, std::size_t second) {
        return values[first] != values[second] ? values[first] > values[second] : first < second;
    });
    return {indexes.begin(), end};
}

}  // namespace sextant::datafile
