#include "sextant/datafile/partition.hpp"

#include <algorithm>
#include <numeric>

namespace sextant::datafile {
namespace {

/// A cut is the number of events before it; `sums[cut]` is their bytes.
using RunningSums = std::vector<std::uint64_t>;

std::size_t first_cut_reaching(const RunningSums& sums, std::uint64_t bytes) {
    return static_cast<std::size_t>(std::lower_bound(sums.begin(), sums.end(), bytes) - sums.begin());
}

std::size_t furthest_cut(const RunningSums& sums, std::size_t start, std::uint64_t limit) {
    return first_cut_reaching(sums, sums[start] + limit + 1) - 1;
}

std::uint64_t smallest_limit(const RunningSums& sums, std::uint64_t largest_event, std::uint64_t ranks) {
    const std::size_t events = sums.size() - 1;
    std::uint64_t low = std::max(largest_event, sums.back() / ranks);
    std::uint64_t high = sums.back() / ranks + largest_event + 1;
    while (low < high) {
        const std::uint64_t limit = low + (high - low) / 2;
        std::size_t cut = 0;
        for (std::uint64_t rank = 0; rank < ranks && cut < events; ++rank)
            cut = furthest_cut(sums, cut, limit);
        if (cut == events) {
            high = limit;
        } else {
            low = limit + 1;
        }
    }
    return low;
}

/// Filling each rank to the limit would starve the last ones, so each cut goes as near to an equal
/// share as the limit lets it, given what must still fit behind it.
std::vector<std::size_t> balanced_cuts(const RunningSums& sums, std::uint64_t limit, std::uint64_t ranks) {
    const std::size_t events = sums.size() - 1;
    std::vector<std::size_t> cuts(ranks + 1, events);
    for (std::uint64_t rank = ranks; rank-- > 0;) {
        cuts[rank] = first_cut_reaching(sums, sums[cuts[rank + 1]] - std::min(limit, sums[cuts[rank + 1]]));
    }
    for (std::uint64_t rank = 1; rank < ranks; ++rank) {
        const std::size_t start = cuts[rank - 1];
        const std::uint64_t share = (sums.back() - sums[start]) / (ranks - rank + 1);
        const std::size_t leaving_one_each = events - std::min<std::size_t>(events, ranks - rank);
        const std::size_t wanted = std::min({first_cut_reaching(sums, sums[start] + share),
                                             furthest_cut(sums, start, limit), leaving_one_each});
        cuts[rank] = std::min(events, std::max({wanted, cuts[rank], start + 1}));
    }
    return cuts;
}

Split split_at(const RunningSums& sums, const std::vector<std::size_t>& cuts) {
    Split split;
    for (std::size_t rank = 0; rank + 1 < cuts.size(); ++rank) {
        split.ranks.push_back(
            {rank, cuts[rank], cuts[rank + 1] - cuts[rank], sums[cuts[rank + 1]] - sums[cuts[rank]]});
        split.max_bytes = std::max(split.max_bytes, split.ranks.back().bytes);
    }
    const double mean = static_cast<double>(sums.back()) / static_cast<double>(split.ranks.size());
    if (mean > 0) split.imbalance = static_cast<double>(split.max_bytes) / mean;
    return split;
}

}  // namespace

Partition partition_events(const std::vector<std::uint64_t>& bytes, std::uint64_t ranks) {
    RunningSums sums(bytes.size() + 1);
    std::partial_sum(bytes.begin(), bytes.end(), sums.begin() + 1);
    const std::uint64_t largest_event = bytes.empty() ? 0 : *std::max_element(bytes.begin(), bytes.end());

    std::vector<std::size_t> even_cuts(ranks + 1);
    for (std::size_t rank = 0; rank <= ranks; ++rank) {
        even_cuts[rank] = rank * (bytes.size() / ranks) + std::min<std::size_t>(rank, bytes.size() % ranks);
    }
    return {.best = split_at(sums, balanced_cuts(sums, smallest_limit(sums, largest_event, ranks), ranks)),
            .even = split_at(sums, even_cuts)};
}

}  // namespace sextant::datafile
