#pragma once

#include <algorithm>

namespace sextant::analysis {

/// Slurm's default. A record does not say whether the site or the job chose another.
inline constexpr double accounting_interval_s = 30;

/// With this many, steady growth hides at most a tenth of the peak behind the last one.
inline constexpr double enough_samples = 10;

/// A run that ends sooner shows nothing of what the work needs.
inline constexpr double shortest_real_run_s = 3;

/// How many samples stand behind a run's peaks. Each step is sampled from its own start, so a long script of
/// short steps is seen no better than one of them.
class SampleCount {
public:
    void add_step(bool launched, double seconds, double samples) {
        if (!launched) return;
        launched_s_ += seconds;
        best_launched_ = std::max(best_launched_, samples);
    }

    [[nodiscard]] double of_run(double seconds, double samples) const {
        constexpr double material_ratio = 0.25;
        return launched_s_ > material_ratio * seconds ? best_launched_ : samples;
    }

private:
    double launched_s_ = 0;
    double best_launched_ = 0;
};

}  // namespace sextant::analysis
