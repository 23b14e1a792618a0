#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sextant/base/time/instant.hpp"

namespace sextant::profile {

/// The sum over time of levels that were sampled at different moments, such as the memory of all tasks.
/// A sample holds until the series' next one, and its last until end_of_levels().
class LevelSum {
public:
    struct Point {
        FineInstant time = 0;
        double value = 0;
    };

    /// `time` strictly increases. Unknown values count as 0.
    void add(std::span<const FineInstant> time, std::span<const double> values);
    /// For times between whole seconds. Those of a long series are rounded down, and the highest value of a
    /// second is kept, so that the sum of many series has no more points than seconds.
    void add_thinned(std::span<const FineInstant> time, std::span<const double> values);
    void add(const LevelSum& other) { merge(other.changes_); }

    /// The first moment of the largest sum; nothing if no value was known.
    [[nodiscard]] std::optional<Point> peak() const;

private:
    void merge(const std::vector<Point>& more);

    std::vector<Point> changes_;  ///< By how much the sum changes, in order of time.
};

}  // namespace sextant::profile
