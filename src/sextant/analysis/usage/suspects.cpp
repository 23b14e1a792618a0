#include "sextant/analysis/usage/suspects.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

// A user's runs do not fail independently: one broken script fails a thousand times. So each user counts
// once, with a weight that is learned from how often users fail in excess on other nodes.
namespace sextant::analysis {
namespace {

/// The share of a user's runs on a node that fail, of those that would have completed elsewhere.
constexpr std::array excess_failures{0.0, 0.1, 0.25, 0.5, 0.75, 0.97};
/// The share of its users that a bad node hits: most, or those who came in its bad days.
constexpr std::array shares_hit{0.9, 0.3};
using ByExcess = std::array<double, excess_failures.size()>;
using ByHypothesis = std::array<double, (excess_failures.size() - 1) * shares_hit.size()>;

/// A rate of failure, known as well as from `weight` runs.
struct FailureRate {
    double mean = 0;
    double weight = 0;
};

/// The logarithm of x (x + 1) ... (x + count - 1).
double log_rising(double x, std::uint32_t count) {
    constexpr std::uint32_t few = 12;
    if (count > few) {
        int sign = 0;  // std::lgamma keeps this in a global.
        return ::lgamma_r(x + count, &sign) - ::lgamma_r(x, &sign);
    }
    double product = 1;
    for (std::uint32_t step = 0; step < count; ++step) product *= x + step;
    return std::log(product);
}

/// Beta-binomial, without the terms that are the same for every excess.
void add_log_likelihoods(ByExcess& sums, Outcomes outcomes, FailureRate rate) {
    for (std::size_t index = 0; index < sums.size(); ++index) {
        const double mean = rate.mean + ((1 - rate.mean) * excess_failures[index]);
        sums[index] += log_rising(mean * rate.weight, outcomes.failed) +
                       log_rising((1 - mean) * rate.weight, outcomes.runs - outcomes.failed);
    }
}

struct NodeEvidence : NodeRecord {
    std::vector<ByExcess> users;  ///< The likelihood of each one's outcomes, scaled to a largest of 1.

    [[nodiscard]] bool has_twice_the_odds() const {
        const double completed = outcomes.runs - outcomes.failed;
        return outcomes.failed * (outcomes.runs - expected_failures) >= 2 * expected_failures * completed;
    }
    [[nodiscard]] double deviance() const {
        const auto term = [](double seen, double expected) {
            return seen > 0 ? seen * std::log(seen / expected) : 0;
        };
        return term(outcomes.failed, expected_failures) +
               term(outcomes.runs - outcomes.failed, outcomes.runs - expected_failures);
    }
};

double mixed_likelihood(const ByExcess& user, const ByExcess& mixture) {
    return std::inner_product(user.begin(), user.end(), mixture.begin(), 0.0);
}

/// How many of a node's users have each excess, if that is the mixture of the whole cluster.
ByExcess users_by_excess(const NodeEvidence& node, const ByExcess& mixture) {
    ByExcess counts{};
    for (const ByExcess& user : node.users) {
        const double total = mixed_likelihood(user, mixture);
        for (std::size_t index = 0; index < counts.size(); ++index)
            counts[index] += user[index] * mixture[index] / total;
    }
    return counts;
}

ByExcess users_by_excess(const std::vector<NodeEvidence>& nodes, const ByExcess& mixture) {
    ByExcess counts{};
    for (const NodeEvidence& node : nodes)
        std::ranges::transform(counts, users_by_excess(node, mixture), counts.begin(), std::plus());
    return counts;
}

/// No excess is taken to be rarer than 1 in 250, which caps what one user can show.
ByExcess mixture_of(ByExcess counts) {
    constexpr double prior_users = 0.2;
    constexpr double rarest = 0.004;
    const double total = std::accumulate(counts.begin(), counts.end(), prior_users * counts.size());
    for (double& count : counts) count = std::max(rarest, (count + prior_users) / total);
    const double sum = std::accumulate(counts.begin(), counts.end(), 0.0);
    for (double& count : counts) count /= sum;
    return counts;
}

/// By expectation-maximisation.
ByExcess fit_mixture(const std::vector<NodeEvidence>& nodes) {
    constexpr int rounds = 40;
    ByExcess mixture{0.9, 0.02, 0.02, 0.02, 0.02, 0.02};
    for (int round = 0; round < rounds; ++round) mixture = mixture_of(users_by_excess(nodes, mixture));
    return mixture;
}

ByHypothesis log_ratios_of(const ByExcess& user, const ByExcess& mixture) {
    const double if_healthy = mixed_likelihood(user, mixture);
    ByHypothesis ratios{};
    std::size_t place = 0;
    for (std::size_t index = 1; index < user.size(); ++index) {
        for (const double hit : shares_hit)
            ratios[place++] = std::log((hit * user[index] / if_healthy) + 1 - hit);
    }
    return ratios;
}

/// A likelihood ratio reaches K on a healthy node with a chance of at most 1 in K.
bool is_condemned(const NodeEvidence& node, const ByExcess& mixture, std::size_t nodes_tested) {
    constexpr double odds_against_any_false_suspect = 100;
    constexpr double odds_without_any_one_user = 20;
    ByHypothesis all{};
    for (const ByExcess& user : node.users)
        std::ranges::transform(all, log_ratios_of(user, mixture), all.begin(), std::plus());
    const auto odds_without = [&](const ByHypothesis& left_out) {
        double sum = 0;
        for (std::size_t index = 0; index < all.size(); ++index)
            sum += std::exp(all[index] - left_out[index]);
        return sum / static_cast<double>(all.size());
    };
    return odds_without({}) >= odds_against_any_false_suspect * static_cast<double>(nodes_tested) &&
           std::ranges::all_of(node.users, [&](const ByExcess& user) {
               return odds_without(log_ratios_of(user, mixture)) >= odds_without_any_one_user;
           });
}

class SuspectSearch {
public:
    explicit SuspectSearch(FailureCounts counts) : counts_(std::move(counts)), here_(counts_.kinds.size()) {
        counts_.join_cells();
    }

    /// A bad node fails its partners' runs too, and hides other bad nodes. So the failures of those that are
    /// found are set aside, and the rest are tested again.
    std::vector<NodeRecord> run() {
        constexpr int max_rounds = 10;
        std::vector<NodeRecord> suspects;
        for (int round = 0; round < max_rounds; ++round) {
            const std::vector<NodeRecord> condemned = test_nodes();
            if (condemned.empty()) break;
            std::set<std::uint32_t> partners;
            for (const NodeRecord& node : condemned) {
                // Nodes that always ran together cannot be told apart.
                const bool is_twin = !suspects.empty() &&
                                     suspects.back().outcomes.runs == node.outcomes.runs &&
                                     suspects.back().outcomes.failed == node.outcomes.failed;
                if (partners.contains(node.node) && !is_twin) continue;
                suspects.push_back(node);
                set_aside(node.node, partners);
            }
        }
        return suspects;
    }

private:
    using Cell = FailureCounts::Cell;

    /// This job type's failure rate on other nodes, blended with the wider group's if runs are few. Empty
    /// without any.
    [[nodiscard]] std::optional<FailureRate> rate_elsewhere(std::uint32_t index) const {
        constexpr double parent_weight = 2;
        constexpr double max_weight = 50;  // However many runs show it, a user's rate drifts.
        const RunKind& kind = counts_.kinds[index];
        const double runs = kind.everywhere.runs - here_[index].runs;
        const double failed = kind.everywhere.failed - here_[index].failed;
        if (kind.parent == RunKind::none && runs == 0) return std::nullopt;
        const auto parent = kind.parent == RunKind::none ? FailureRate{0.5} : rate_elsewhere(kind.parent);
        if (!parent) return std::nullopt;
        return FailureRate{
            std::clamp((failed + (parent_weight * parent->mean)) / (runs + parent_weight), 0.005, 0.99),
            std::min(runs + parent_weight, max_weight)};
    }

    template <typename Visit>
    void for_kind_and_parents(std::uint32_t kind, Visit visit) const {
        for (; kind != RunKind::none; kind = counts_.kinds[kind].parent) visit(kind);
    }

    NodeEvidence evidence_of(std::span<const Cell> cells) {
        NodeEvidence node{{cells.front().node}};
        for (const Cell& cell : cells)
            for_kind_and_parents(cell.kind, [&](std::uint32_t kind) { here_[kind].add(cell.outcomes); });
        std::map<std::uint32_t, ByExcess> users;
        for (const Cell& cell : cells) {
            const auto rate = rate_elsewhere(cell.kind);
            if (!rate || cell.outcomes.runs == 0) continue;
            node.outcomes.add(cell.outcomes);
            node.expected_failures += rate->mean * cell.outcomes.runs;
            add_log_likelihoods(users[counts_.kinds[cell.kind].user], cell.outcomes, *rate);
        }
        for (const Cell& cell : cells)
            for_kind_and_parents(cell.kind, [&](std::uint32_t kind) { here_[kind] = {}; });
        node.users.reserve(users.size());
        for (auto& [user, logs] : users) {
            const double largest = std::ranges::max(logs);
            for (double& value : logs) value = std::exp(value - largest);
            node.users.push_back(logs);
        }
        return node;
    }

    std::span<Cell> cells_of(std::uint32_t node) {
        const auto found = std::ranges::equal_range(counts_.cells, node, {}, &Cell::node);
        return {found.begin(), found.end()};
    }

    std::vector<NodeRecord> test_nodes() {
        std::vector<NodeEvidence> nodes;
        for (std::size_t at = 0; at < counts_.cells.size();) {
            const auto cells = cells_of(counts_.cells[at].node);
            if (!set_aside_.contains(cells.front().node)) nodes.push_back(evidence_of(cells));
            at += cells.size();
        }
        const ByExcess mixture = fit_mixture(nodes);
        const ByExcess all_users = users_by_excess(nodes, mixture);
        const std::size_t tested = nodes.size() + set_aside_.size();
        std::erase_if(nodes, [&](const NodeEvidence& node) {
            ByExcess others{};
            std::ranges::transform(all_users, users_by_excess(node, mixture), others.begin(), std::minus());
            return !node.has_twice_the_odds() || !is_condemned(node, mixture_of(others), tested);
        });
        std::ranges::stable_sort(nodes, std::greater(), &NodeEvidence::deviance);
        return {nodes.begin(), nodes.end()};
    }

    void set_aside(std::uint32_t node, std::set<std::uint32_t>& partners) {
        set_aside_.insert(node);
        for (const Cell& cell : cells_of(node)) {
            for_kind_and_parents(cell.kind, [&](std::uint32_t kind) {
                counts_.kinds[kind].everywhere.drop_failures(cell.outcomes.failed);
            });
        }
        auto& shared = counts_.shared_failures;
        for (std::size_t at = 0; at < shared.size(); at += 2 + shared[at + 1]) {
            const auto nodes = std::span(shared).subspan(at + 2, shared[at + 1]);
            if (shared[at] == RunKind::none || std::ranges::find(nodes, node) == nodes.end()) continue;
            const std::uint32_t kind = std::exchange(shared[at], RunKind::none);
            for (const std::uint32_t partner : nodes) {
                std::ranges::lower_bound(counts_.cells, Cell{partner, kind}.key(), {}, &Cell::key)
                    ->outcomes.drop_failures(1);
                partners.insert(partner);
            }
        }
    }

    FailureCounts counts_;
    std::vector<Outcomes> here_;  ///< Of each kind, on the node being weighed.
    std::set<std::uint32_t> set_aside_;
};

}  // namespace

void FailureCounts::add(std::uint32_t kind, std::span<const std::uint32_t> nodes, bool failed) {
    const Outcomes outcome{1, failed ? 1U : 0U};
    for (std::uint32_t each = kind; each != RunKind::none; each = kinds[each].parent)
        kinds[each].everywhere.add(outcome);
    for (const std::uint32_t node : nodes) cells.push_back({node, kind, outcome});
    if (!failed || nodes.size() < 2) return;
    shared_failures.insert(shared_failures.end(), {kind, static_cast<std::uint32_t>(nodes.size())});
    shared_failures.insert(shared_failures.end(), nodes.begin(), nodes.end());
}

void FailureCounts::join_cells() {
    const auto by_key = [](const Cell& first, const Cell& second) { return first.key() < second.key(); };
    const auto unjoined = cells.begin() + static_cast<std::ptrdiff_t>(joined_cells);
    std::sort(unjoined, cells.end(), by_key);
    std::inplace_merge(cells.begin(), unjoined, cells.end(), by_key);
    joined_cells = 0;
    for (const Cell& cell : cells) {
        if (joined_cells > 0 && cells[joined_cells - 1].key() == cell.key()) {
            cells[joined_cells - 1].outcomes.add(cell.outcomes);
        } else {
            cells[joined_cells++] = cell;
        }
    }
    cells.resize(joined_cells);
}

void FailureCounts::forget_names() {
    for (Cell& cell : cells) cell.kind = kinds[cell.kind].parent;
    for (std::size_t at = 0; at < shared_failures.size(); at += 2 + shared_failures[at + 1])
        shared_failures[at] = kinds[shared_failures[at]].parent;
    joined_cells = 0;
    join_cells();
}

std::vector<NodeRecord> find_suspects(FailureCounts counts) {
    return SuspectSearch(std::move(counts)).run();
}

}  // namespace sextant::analysis
