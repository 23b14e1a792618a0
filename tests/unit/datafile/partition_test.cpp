#include "sextant/datafile/partition.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <numeric>

namespace sextant::datafile {
namespace {

/// Tries every way to cut.
std::uint64_t best_by_search(std::span<const std::uint64_t> bytes, std::uint64_t ranks) {
    std::uint64_t best = std::accumulate(bytes.begin(), bytes.end(), std::uint64_t{0});
    std::uint64_t first = 0;
    for (std::size_t cut = 1; ranks > 1 && cut < bytes.size(); ++cut) {
        first += bytes[cut - 1];
        best = std::min(best, std::max(first, best_by_search(bytes.subspan(cut), ranks - 1)));
    }
    return best;
}

TEST(Partition, IsOptimalCoversEveryEventAndStarvesNoRank) {
    EXPECT_TRUE(rc::check([] {
        const auto count = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, 12));
        const auto bytes = *rc::gen::container<std::vector<std::uint64_t>>(
            count, rc::gen::element<std::uint64_t>(0, 0, 1, 2, 5, 9, 40));
        for (std::uint64_t ranks = 1; ranks < 14; ++ranks) {
            const Partition partition = partition_events(bytes, ranks);
            RC_ASSERT(partition.best.max_bytes == best_by_search(bytes, ranks));
            RC_ASSERT(partition.best.ranks.size() == ranks);
            std::uint64_t next = 0;
            for (const RankRange& share : partition.best.ranks) {
                RC_ASSERT(share.first_event == next);
                RC_ASSERT(share.events > 0U || ranks > count);
                next += share.events;
            }
            RC_ASSERT(next == count);
        }
    }));
}

}  // namespace
}  // namespace sextant::datafile
