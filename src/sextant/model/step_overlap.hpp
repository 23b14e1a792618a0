#pragma once

#include <cstdint>
#include <vector>

#include "sextant/model/compact.hpp"

namespace sextant::accounting {

/// When a step ran, on any clock that all the steps of its run share.
struct StepPeriod {
    Maybe<std::int64_t> start;
    Maybe<std::int64_t> end;
    Maybe<std::int32_t> elapsed_s;
};

/// Adds up the memory of steps that ran side by side.
class StepOverlap {
public:
    /// For the batch, extern and interactive steps, which last as long as the run.
    void add_spanning(double bytes) { spanning_bytes_ += bytes; }
    void add(const StepPeriod& period, double bytes) { steps_.push_back({period, bytes}); }
    /// The largest sum at any moment, and starts afresh. Unknown if no step has a peak, or if there are
    /// several and nothing says when they ran.
    Maybe<double> take_peak(Maybe<std::int32_t> run_elapsed_s);

private:
    struct Held {
        StepPeriod period;
        double bytes = 0;
    };

    [[nodiscard]] Maybe<double> peak_of_chain() const;
    [[nodiscard]] Maybe<double> peak_by_times() const;
    [[nodiscard]] Maybe<double> peak_by_lengths(Maybe<std::int32_t> run_elapsed_s) const;

    std::vector<Held> steps_;
    double spanning_bytes_ = 0;
};

}  // namespace sextant::accounting
