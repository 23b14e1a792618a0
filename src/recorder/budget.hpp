#pragma once

#include <algorithm>

#include "recorder/system.hpp"

namespace sextant::recorder {

/// An allowance, such as of CPU time, that grows as the job runs. It may be overdrawn.
class Budget {
public:
    Budget(std::int64_t at_first, std::int64_t per_ms, std::int64_t most_saved, Count from_ms = 0)
        : left_(at_first), per_ms_(per_ms), most_saved_(most_saved), paid_ms_(from_ms) {}

    std::int64_t left(Count now_ms) {
        const auto earned = static_cast<std::int64_t>(excess(now_ms, paid_ms_)) * per_ms_;
        paid_ms_ = std::max(paid_ms_, now_ms);
        return left_ = std::min(left_ + earned, most_saved_);
    }
    void spend(Count amount) { left_ -= static_cast<std::int64_t>(amount); }

private:
    std::int64_t left_, per_ms_, most_saved_;
    Count paid_ms_;
};

}  // namespace sextant::recorder
