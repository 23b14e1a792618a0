#pragma once

#include "sextant/base/time/instant.hpp"

namespace sextant::profile {

struct Period {
    FineInstant from = 0;
    FineInstant to = 0;

    [[nodiscard]] double length() const { return to - from; }
};

}  // namespace sextant::profile
