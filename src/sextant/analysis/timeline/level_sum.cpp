#include "sextant/analysis/timeline/level_sum.hpp"

#include <algorithm>
#include <cmath>

#include "sextant/analysis/timeline/statistics.hpp"

namespace sextant::profile {

void LevelSum::add(std::span<const FineInstant> time, std::span<const double> values) {
    if (std::ranges::all_of(values, [](double value) { return std::isnan(value); })) return;
    std::vector<Point> changes(values.size() + 1);
    double previous = 0;
    for (std::size_t row = 0; row < values.size(); ++row) {
        const double value = std::isnan(values[row]) ? 0 : values[row];
        changes[row] = {time[row], value - previous};
        previous = value;
    }
    changes.back() = {end_of_levels(time), -previous};
    merge(changes);
}

void LevelSum::add_thinned(std::span<const FineInstant> time, std::span<const double> values) {
    constexpr double long_s = 600;
    if (values.empty() || time.back() - time.front() < long_s) return add(time, values);
    std::vector<FineInstant> seconds;
    std::vector<double> highest;
    for (std::size_t row = 0; row < values.size(); ++row) {
        if (seconds.empty() || std::floor(time[row]) > seconds.back()) {
            seconds.push_back(std::floor(time[row]));
            highest.push_back(values[row]);
        }
        highest.back() = std::fmax(highest.back(), values[row]);
    }
    add(seconds, highest);
}

void LevelSum::merge(const std::vector<Point>& more) {
    if (more.empty()) return;
    // Tasks of one node share their moments, so usually there is nothing to insert.
    const std::size_t old_size = changes_.size();
    std::size_t at =
        std::ranges::lower_bound(changes_, more.front().time, {}, &Point::time) - changes_.begin();
    const std::size_t first = at;
    for (const Point& change : more) {
        while (at < old_size && changes_[at].time < change.time) ++at;
        if (at < old_size && changes_[at].time == change.time) {
            changes_[at].value += change.value;
        } else {
            changes_.push_back(change);
        }
    }
    const auto begin = changes_.begin();
    std::ranges::inplace_merge(begin + static_cast<std::ptrdiff_t>(first),
                               begin + static_cast<std::ptrdiff_t>(old_size), changes_.end(), {},
                               &Point::time);
}

std::optional<LevelSum::Point> LevelSum::peak() const {
    std::optional<Point> highest;
    double sum = 0;
    for (const Point& change : changes_) {
        sum += change.value;
        if (!highest || sum > highest->value) highest = Point{change.time, sum};
    }
    return highest;
}

}  // namespace sextant::profile
