#include "sextant/analysis/usage/capacity.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <set>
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
unsigned level_of_pool(const CapacityPool& pool) {
    return (pool.cluster.empty() ? 0 : 1U) | (pool.partition.empty() ? 0 : 2U) | (pool.node.empty() ? 0 : 4U);
}

/// A site and its partitions describe the same CPUs twice. This takes the level that says most about what
/// is asked for, and least about the rest.
unsigned best_pool_level(std::span<const CapacityPool> pools, unsigned asked) {
    return level_of_pool(*std::ranges::max_element(pools, {}, [asked](const CapacityPool& pool) {
        const unsigned level = level_of_pool(pool);
        return std::pair(std::popcount(level & asked), -std::popcount(level));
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
        std::set<std::pair<HardwareNames, HardwareNames>> counted_nodes;
        for (const CapacityPool& pool : pools) {
            HardwareNames names = names_of_pool(pool);
            bool is_wanted = level_of_pool(pool) == level;
            for (std::size_t index = 0; index < names.size(); ++index) {
                is_wanted &=
                    names[index].empty() || wanted[index].empty() || wanted[index].contains(names[index]);
                if (!places_[index]) names[index] = {};
            }
            // A node may be in several partitions.
            if (!is_wanted ||
                (!pool.node.empty() && !counted_nodes.insert({names, {pool.cluster, {}, pool.node}}).second))
                continue;
            for (const auto amount : capacity_amounts) (sums_[names].*amount).add(pool.*amount);
        }
    }

    [[nodiscard]] Capacity of(const UsageRow& row) const {
        HardwareNames names;
        for (std::size_t index = 0; index < names.size(); ++index) {
            if (const auto place = places_[index]) names[index] = row.keys[*place];
        }
        const auto found = sums_.find(names);
        return found == sums_.end() ? Capacity{} : found->second;
    }

private:
    std::array<std::optional<std::size_t>, hardware_keys.size()> places_;  ///< Among a row's keys.
    std::map<HardwareNames, Capacity> sums_;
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
        const auto period = capacity_period(query, row.keys, of_records, present);
        if (!period) continue;
        const Capacity capacity = index.of(row);
        for (const auto amount : capacity_amounts) {
            if (const auto count = capacity.*amount)
                row.capacity_s.*amount = *count * static_cast<double>(period->to - period->from);
        }
    }
}

}  // namespace sextant::analysis
