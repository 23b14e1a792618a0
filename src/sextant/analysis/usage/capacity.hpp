#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sextant/analysis/usage/split.hpp"

namespace sextant::analysis {

/// What a node, a partition, a cluster or the whole site has. An empty name is any.
struct CapacityPool : Capacity {
    std::string cluster;
    std::string partition;
    std::string node;
    HeldSpan span{INT64_MIN, INT64_MAX};  ///< When it was there.
    /// What the cluster had then beyond the nodes of today. Its partitions are not known, nor is a missing
    /// amount.
    bool is_remainder = false;
};

/// The clusters, partitions and nodes to which the jobs were narrowed. An empty list is all.
struct CapacityFilter {
    std::span<const std::string> clusters;
    std::span<const std::string> partitions;
    std::span<const std::string> nodes;
};

/// The time over which a row is set against capacity: its day, week or month, or else that of the records,
/// within the query's window and up to `present`.
std::optional<HeldSpan> capacity_period(const UsageQuery& query, std::span<const std::string> keys,
                                        std::optional<HeldSpan> of_records, Instant present);

/// Sets capacity_s. A row gets the pools of its own cluster, partition or node where there are pools of
/// that kind, and otherwise all there is.
void set_capacities(std::vector<UsageRow>& rows, const UsageQuery& query, std::span<const CapacityPool> pools,
                    const CapacityFilter& filter, std::optional<HeldSpan> of_records, Instant present);

}  // namespace sextant::analysis
