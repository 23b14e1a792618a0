#include "sextant/analysis/usage/site_capacity.hpp"

#include <algorithm>
#include <map>

namespace sextant::analysis {
namespace {

using accounting::Maybe;

struct NodeLife {
    const SiteNode* node = nullptr;
    std::vector<HeldSpan> spans;

    [[nodiscard]] bool lasts_until(Instant time) const { return !spans.empty() && spans.back().to == time; }
    void extend(HeldSpan span) {
        if (lasts_until(span.from)) {
            spans.back().to = span.to;
        } else {
            spans.push_back(span);
        }
    }
};

using NodeLives = std::map<std::string_view, NodeLife, std::less<>>;

/// Worked out as a change from today, so that it does not matter where the database counts otherwise than
/// the list of nodes.
Capacity remainder_of(const SiteSize& then, const SiteSize& today, const NodeLives& lives, Instant end) {
    const auto kept =
        std::ranges::count_if(lives, [&](const auto& life) { return life.second.lasts_until(end); });
    const bool have_nodes_left = then.nodes.size() + lives.size() > today.nodes.size() + kept;
    const auto of = [&](Maybe<double> SiteSize::* total, double SiteNode::* own) -> Maybe<double> {
        double all = 0;
        double added = 0;
        for (const auto& [name, life] : lives) {
            all += life.node->*own;
            added += life.lasts_until(end) ? 0 : life.node->*own;
        }
        if (then.*total && today.*total) return *(then.*total) - *(today.*total) + added;
        return have_nodes_left && (all > 0 || then.*total) ? Maybe<double>() : 0.0;
    };
    return {of(&SiteSize::cpus, &SiteNode::cpus), of(&SiteSize::gpus, &SiteNode::gpus),
            of(&SiteSize::mem_bytes, &SiteNode::mem_bytes)};
}

}  // namespace

std::vector<CapacityPool> pools_of_site(const std::string& cluster, std::span<const SiteNode> nodes,
                                        std::span<const SiteSize> sizes) {
    NodeLives lives;
    for (const SiteNode& node : nodes) lives.try_emplace(node.name, NodeLife{&node});
    std::vector<CapacityPool> pools;
    Instant from = INT64_MIN;
    for (std::size_t next = 1; next < sizes.size(); ++next) {
        const HeldSpan span{std::exchange(from, sizes[next].since), from};
        sizes[next - 1].nodes.for_each([&](std::string_view name) {
            if (const auto life = lives.find(name); life != lives.end()) life->second.extend(span);
        });
        pools.push_back(
            {remainder_of(sizes[next - 1], sizes.back(), lives, span.to), cluster, {}, {}, span, true});
    }
    for (auto& [name, life] : lives) life.extend({from, INT64_MAX});
    for (const SiteNode& node : nodes) {
        for (const HeldSpan span : lives.at(node.name).spans)
            pools.push_back(
                {{node.cpus, node.gpus, node.mem_bytes}, cluster, node.partition, node.name, span});
    }
    return pools;
}

}  // namespace sextant::analysis
