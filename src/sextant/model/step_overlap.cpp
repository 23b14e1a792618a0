#include "sextant/model/step_overlap.hpp"

#include <algorithm>
#include <utility>

namespace sextant::accounting {

// The usual case, which needs no sorting: each step started after the one before had ended.
Maybe<double> StepOverlap::peak_of_chain() const {
    double peak = 0;
    Maybe<std::int64_t> last_end = 0;
    for (const auto& [period, bytes] : steps_) {
        if (!period.start || !last_end || *period.start < *last_end) return {};
        last_end = period.end;
        peak = std::max(peak, bytes);
    }
    return peak;
}

Maybe<double> StepOverlap::peak_by_times() const {
    if (const Maybe<double> peak = peak_of_chain()) return peak;
    // In half seconds: a step that ends in the second in which another starts did not overlap it.
    std::vector<std::pair<std::int64_t, double>> changes;
    double peak = 0;
    for (const auto& [period, bytes] : steps_) {
        if (!period.start) return {};
        peak = std::max(peak, bytes);
        Maybe<std::int64_t> end = period.end;
        if (period.elapsed_s) end.fill(*period.start + *period.elapsed_s);
        if (end && *end <= *period.start) continue;
        changes.emplace_back((2 * *period.start) + 1, bytes);
        if (end) changes.emplace_back(2 * *end, -bytes);
    }
    std::ranges::sort(changes);
    double held = 0;
    for (const auto& change : changes) peak = std::max(peak, held += change.second);
    return peak;
}

// Steps that do not fit into the run one after another overlapped, perhaps all at once.
Maybe<double> StepOverlap::peak_by_lengths(Maybe<std::int32_t> run_elapsed_s) const {
    if (!run_elapsed_s) return {};
    std::int64_t seconds = 0;
    double largest = 0;
    double sum = 0;
    for (const auto& [period, bytes] : steps_) {
        if (!period.elapsed_s) return {};
        seconds += *period.elapsed_s - 1;  // Each is rounded to whole seconds.
        largest = std::max(largest, bytes);
        sum += bytes;
    }
    return seconds > *run_elapsed_s ? sum : largest;
}

Maybe<double> StepOverlap::take_peak(Maybe<std::int32_t> run_elapsed_s) {
    Maybe<double> launched = steps_.empty() ? 0 : steps_.front().bytes;
    if (steps_.size() > 1) {
        launched = peak_by_times();
        if (!launched) launched = peak_by_lengths(run_elapsed_s);
    }
    steps_.clear();
    const double spanning = std::exchange(spanning_bytes_, 0);
    return launched && *launched + spanning > 0 ? *launched + spanning : Maybe<double>();
}

}  // namespace sextant::accounting
