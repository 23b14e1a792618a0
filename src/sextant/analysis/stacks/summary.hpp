#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sextant/analysis/stacks/choice.hpp"
#include "sextant/analysis/stacks/hot_spots.hpp"

namespace sextant::analysis {

/// What a screen says of some stacks. The members are as in ChosenStacks.
struct PlacesSummary {
    std::vector<HotSpot> places;  ///< The few heaviest; none if there are next to no samples.
    std::string part;
    double samples = 0;
    double inside_share = 1;
    std::optional<double> sampled_share;
};

PlacesSummary summarise_places(const ChosenStacks& chosen);

}  // namespace sextant::analysis
