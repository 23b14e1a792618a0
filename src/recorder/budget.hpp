#pragma once

#include <algorithm>

#include "recorder/system.hpp"

namespace sextant::recorder {

/// An allowance, such as of CPU time, that grows as the job runs. It may be overdrawn.
class Budget {
public:
    Budget(double at_first, double per_ms, double most_saved, Count from_ms = 0)
        : left_(at_first), per_ms_(per_ms), most_saved_(most_saved), paid_ms_(from_ms) {}

    std::int64_t left(Count now_ms) {
        left_ = std::min(left_ + (static_cast<double>(excess(now_ms, paid_ms_)) * per_ms_), most_saved_);
        paid_ms_ = std::max(paid_ms_, now_ms);
        return static_cast<std::int64_t>(left_);
    }
    void spend(Count amount) { left_ -= static_cast<double>(amount); }

private:
    double left_, per_ms_, most_saved_;
    Count paid_ms_;
};

}  // namespace sextant::recorder
