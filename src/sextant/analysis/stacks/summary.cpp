#include "sextant/analysis/stacks/summary.hpp"

namespace sextant::analysis {

PlacesSummary summarise_places(const ChosenStacks& chosen) {
    constexpr std::size_t most_places = 5;
    constexpr double least_share = 0.015;
    PlacesSummary summary{
        {}, chosen.part, chosen.selection.samples, chosen.selection.inside_share, chosen.sampled_share};
    if (summary.samples < fewest_samples) return summary;
    for (HotSpot& place : hot_places(*chosen.stacks, chosen.selection)) {
        // One or two samples may fall anywhere.
        const bool is_slight = place.share < least_share || place.samples < 3;
        if (summary.places.size() == most_places || (is_slight && !summary.places.empty())) break;
        summary.places.push_back(std::move(place));
    }
    return summary;
}

}  // namespace sextant::analysis
