#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace sextant::datafile {

/// Bin i counts the values from first + i * width up to the next bin's start.
struct Histogram {
    std::uint64_t first = 0;
    std::uint64_t width = 1;
    std::vector<std::uint64_t> counts;
};

/// Sizes or counts, one for each group, event or graph. All but sum() and histogram() need at least one
/// value.
class Distribution {
public:
    Distribution() = default;
    explicit Distribution(std::vector<std::uint64_t> values);

    [[nodiscard]] bool empty() const { return sorted_.empty(); }
    [[nodiscard]] const std::vector<std::uint64_t>& sorted() const { return sorted_; }
    [[nodiscard]] std::uint64_t sum() const { return sum_; }
    [[nodiscard]] std::uint64_t min() const { return sorted_.front(); }
    [[nodiscard]] std::uint64_t max() const { return sorted_.back(); }
    [[nodiscard]] std::uint64_t median_low() const { return sorted_[(sorted_.size() - 1) / 2]; }
    [[nodiscard]] std::uint64_t median_high() const { return sorted_[sorted_.size() / 2]; }
    /// The mean of the middle two, for an even count.
    [[nodiscard]] double median() const;
    /// Values above this are outliers: the upper quartile plus three times the spread between the quartiles.
    [[nodiscard]] double outlier_fence() const;

    /// At most `max_bins` bins (at least 2), whose width is a power of two. No bins without values.
    [[nodiscard]] Histogram histogram(std::size_t max_bins) const;
    /// Bins of one width, from `first` (at most min()) to the largest value.
    [[nodiscard]] Histogram histogram_from(std::uint64_t first, std::uint64_t width) const;

private:
    std::vector<std::uint64_t> sorted_;
    std::uint64_t sum_ = 0;
};

/// The indexes of the `count` largest values above 0, largest first; of equal values the earlier comes first.
std::vector<std::size_t> largest_indexes(const std::vector<std::uint64_t>& values, std::size_t count);

}  // namespace sextant::datafile
