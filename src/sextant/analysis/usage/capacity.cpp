#include "sextant/analysis/usage/capacity.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "sextant/analysis/usage/periods.hpp"

namespace sextant::analysis {
namespace {

constexpr std::array hardware_keys{UsageKey::cluster, UsageKey::partition, UsageKey::node};
constexpr std::array capacity_amounts{&Capacity::cpu, &Capacity::gpu, &Capacity::memory};
using HardwareNames = std::array<std::string_view, hardware_keys.size()>;

HardwareNames names_of_pool(const CapacityPool& pool) {
    return {pool.cluster, pool.partition, pool.node};
}

/// A bit for each of hardware_keys that it names.
constexpr unsigned cluster_level = 1, partition_level = 2, node_level = 4;
unsigned level_of_pool(const CapacityPool& pool) {
    return (pool.cluster.empty() ? 0 : cluster_level) | (pool.partition.empty() ? 0 : partition_level) |
           (pool.node.empty() ? 0 : node_level);
}

/// A site and its partitions describe the same CPUs twice. This takes the level that says most about what
/// is asked for, and least about the rest.
unsigned best_pool_level(std::span<const CapacityPool> pools, unsigned asked) {
    return level_of_pool(*std::ranges::max_element(pools, {}, [asked](const CapacityPool& pool) {
        const unsigned level = level_of_pool(pool);
        return std::tuple(!pool.is_remainder, std::popcount(level & asked), -std::popcount(level));
    }));
}

class CapacityIndex {
public:
    CapacityIndex(const UsageQuery& query, std::span<const CapacityPool> pools,
                  const CapacityFilter& filter) {
        std::array<std::set<std::string_view>, hardware_keys.size()> wanted;
        const std::array lists{filter.clusters, filter.partitions, filter.nodes};
        unsigned asked = 0;
        for (std::size_t index = 0; index < hardware_keys.size(); ++index) {
            places_[index] = query.place_of(hardware_keys[index]);
            wanted[index].insert(lists[index].begin(), lists[index].end());
            if (places_[index] || !lists[index].empty()) asked |= 1U << index;
        }
        const unsigned level = best_pool_level(pools, asked);
        for (std::size_t index = 0; index < hardware_keys.size(); ++index) {
            if ((level >> index & 1U) == 0) places_[index].reset();
        }
        std::set<std::tuple<HardwareNames, HardwareNames, Instant>> counted_nodes;
        for (const CapacityPool& pool : pools) {
            HardwareNames names = names_of_pool(pool);
            bool is_wanted = pool.is_remainder ? (asked & node_level) == 0 : level_of_pool(pool) == level;
            for (std::size_t index = 0; index < names.size(); ++index) {
                is_wanted &=
                    names[index].empty() || wanted[index].empty() || wanted[index].contains(names[index]);
                if (!places_[index]) names[index] = {};
            }
            // A node may be in several partitions.
            if (!is_wanted ||
                (!pool.node.empty() &&
                 !counted_nodes.insert({names, {pool.cluster, {}, pool.node}, pool.span.from}).second))
                continue;
            for (const auto amount : capacity_amounts) {
                const bool is_unplaced = (asked & partition_level) != 0 && (pool.*amount).value_or(1) != 0;
                if (pool.is_remainder && (is_unplaced || !(pool.*amount))) {
                    gaps_.push_back({names[0], pool.span, amount});
                } else {
                    (sums_[names][{pool.span.from, pool.span.to}].*amount).add(pool.*amount);
                }
            }
        }
    }

    /// In resource-seconds.
    [[nodiscard]] Capacity of(const UsageRow& row, HeldSpan period) const {
        HardwareNames names;
        for (std::size_t index = 0; index < names.size(); ++index) {
            if (const auto place = places_[index]) names[index] = row.keys[*place];
        }
        const auto found = sums_.find(names);
        if (found == sums_.end()) return {};
        const auto seconds_in = [&](Instant from, Instant to) {
            return static_cast<double>(std::clamp(to, period.from, period.to) -
                                       std::clamp(from, period.from, period.to));
        };
        Capacity total;
        for (const auto& [span, capacity] : found->second) {
            for (const auto amount : capacity_amounts) {
                if (const auto count = capacity.*amount)
                    (total.*amount).add(*count * seconds_in(span.first, span.second));
            }
        }
        for (const Gap& gap : gaps_) {
            if (gap.cluster == names[0] && seconds_in(gap.span.from, gap.span.to) > 0) total.*gap.amount = {};
        }
        return total;
    }

private:
    /// A time for which an amount is not known.
    struct Gap {
        std::string_view cluster;
        HeldSpan span;
        accounting::Maybe<double> Capacity::* amount;
    };

    std::array<std::optional<std::size_t>, hardware_keys.size()> places_;            ///< Among a row's keys.
    std::map<HardwareNames, std::map<std::pair<Instant, Instant>, Capacity>> sums_;  ///< By their spans.
    std::vector<Gap> gaps_;
};

}  // namespace

std::optional<HeldSpan> capacity_period(const UsageQuery& query, std::span<const std::string> keys,
                                        std::optional<HeldSpan> of_records, Instant present) {
    if (!of_records) return std::nullopt;
    // End the period now, unless the records go on later: then their clock is ahead of ours.
    HeldSpan period{query.since.value_or(INT64_MIN),
                    std::min(query.until.value_or(INT64_MAX),
                             of_records->from > present ? INT64_MAX : std::max(present, of_records->to))};
    bool has_own_period = false;
    for (std::size_t index = 0; index < keys.size(); ++index) {
        if (!is_period(query.by[index])) continue;
        const auto own = period_labelled(query.by[index], keys[index], query.zone);
        if (!own) return std::nullopt;
        period = {std::max(period.from, own->from), std::min(period.to, own->to)};
        has_own_period = true;
    }
    if (!has_own_period && !query.since) period.from = of_records->from;
    if (!has_own_period && !query.until) period.to = of_records->to;
    return period.from < period.to ? std::optional(period) : std::nullopt;
}

void set_capacities(std::vector<UsageRow>& rows, const UsageQuery& query, std::span<const CapacityPool> pools,
                    const CapacityFilter& filter, std::optional<HeldSpan> of_records, Instant present) {
    if (pools.empty()) return;
    const CapacityIndex index(query, pools, filter);
    for (UsageRow& row : rows) {
        if (const auto period = capacity_period(query, row.keys, of_records, present))
            row.capacity_s = index.of(row, *period);
    }
}

}  // namespace sextant::analysis
