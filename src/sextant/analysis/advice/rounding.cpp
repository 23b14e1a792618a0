#include "sextant/analysis/advice/rounding.hpp"

#include <algorithm>
#include <cmath>

#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

constexpr double minute_s = 60;
constexpr double hour_s = 60 * minute_s;

double round_up_to(double value, double step) {
    return std::max(1.0, std::ceil(value / step - 1e-9)) * step;
}

}  // namespace

double round_up_memory(double bytes) {
    if (bytes <= 1000 * mib) return std::max(100 * mib, round_up_to(bytes, 50 * mib));
    if (bytes <= 4 * gib) return std::min(round_up_to(bytes, 250 * mib), round_up_to(bytes, gib));
    return round_up_to(bytes, gib);
}

double round_up_time(double seconds) {
    if (seconds <= 10 * minute_s) return round_up_to(seconds, minute_s);
    if (seconds <= hour_s) return round_up_to(seconds, 5 * minute_s);
    return round_up_to(seconds, seconds <= 6 * hour_s ? 15 * minute_s : hour_s);
}

}  // namespace sextant::analysis
