#include "sextant/analysis/usage/node_failures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "sextant/analysis/advice/recurring.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

// The failure of a wider run says next to nothing about any one of its nodes.
constexpr std::size_t widest_judged_run = 64;
// Past either of these, a user's jobs are no longer told apart by name, which bounds the memory.
constexpr std::size_t max_named_cells = 4'000'000;
constexpr std::size_t max_named_kinds = 500'000;
constexpr std::size_t cells_between_compactions = 1'000'000;

bool scopes_a_node(UsageKey key) {
    return key == UsageKey::cluster || is_period(key);
}

/// " (cluster a) (month 2026-03)"
template <typename Keys>
std::string node_scope_of(const std::vector<UsageKey>& by, const Keys& keys) {
    std::string scope;
    for (std::size_t index = 0; index < by.size(); ++index) {
        if (scopes_a_node(by[index]) && !keys[index].empty())
            scope.append(" (").append(key_name(by[index])).append(" ").append(keys[index]).append(")");
    }
    return scope;
}

UsageQuery node_scopes_of(UsageQuery query) {
    std::erase_if(query.by, [](UsageKey key) { return !scopes_a_node(key); });
    return query;
}

}  // namespace

NodeFailures::NodeFailures(UsageQuery query, unsigned threads)
    : SerialSink(threads),
      query_(std::move(query)),
      scopes_(node_scopes_of(query_)),
      splitter_(scopes_),
      compact_at_(cells_between_compactions) {}

void NodeFailures::add(std::span<const accounting::Job> jobs) {
    for (const accounting::Job& job : jobs) {
        for (const accounting::Run* run : job.runs) {
            saw_users_ |= !run->user.empty();
            // Whoever cancels a run, or preempts it, does not show whether it would have failed.
            const bool has_outcome =
                run->state == accounting::State::completed || ended_in_failure(run->state);
            if (!has_outcome || !has_ended(*run, scopes_)) continue;
            bool counted = false;
            splitter_.split(*run, 1, [&](const RunPiece& piece) {
                if (!std::exchange(counted, true)) add_run(*run, node_scope_of(scopes_.by, piece.keys));
            });
        }
        if (counts_.cells.size() >= compact_at_) compact();
    }
}

void NodeFailures::add_run(const accounting::Run& run, const std::string& scope) {
    const auto hosts = host_list_of(run);
    if (!hosts || hosts->size() == 0 || hosts->size() > widest_judged_run) return;
    nodes_.clear();
    hosts->for_each([&](std::string_view host) {
        const auto [known, is_new] =
            node_numbers_.try_emplace(key_.assign(scope).append(host), node_names_.size());
        if (is_new) node_names_.emplace_back(host, scope);
        if (std::ranges::find(nodes_, known->second) == nodes_.end()) nodes_.push_back(known->second);
    });
    counts_.add(kind_of(run, scope, nodes_.size()), nodes_, ended_in_failure(run.state));
}

std::uint32_t NodeFailures::kind_of(const accounting::Run& run, const std::string& scope, std::size_t nodes) {
    const std::uint32_t user = users_.try_emplace(key_ = run.user.view(), users_.size()).first->second;
    const std::uint32_t place = kind_under(
        RunKind::none,
        fmt::format("{}{} {} {}", scope, run.cluster.view(), run.partition.view(), std::bit_width(nodes - 1)),
        RunKind::none);
    const std::uint32_t of_user = kind_under(place, run.user.view(), user);
    return by_name_ ? kind_under(of_user, name_pattern(run.name.view()), user) : of_user;
}

std::uint32_t NodeFailures::kind_under(std::uint32_t parent, std::string_view name, std::uint32_t user) {
    key_.assign(fmt::format_int(parent).c_str()).append(" ").append(name);
    const auto [known, is_new] = kinds_.try_emplace(key_, counts_.kinds.size());
    if (is_new) counts_.kinds.push_back({parent, user, {}});
    return known->second;
}

void NodeFailures::compact() {
    counts_.join_cells();
    if (by_name_ && (counts_.cells.size() > max_named_cells || counts_.kinds.size() > max_named_kinds)) {
        by_name_ = false;
        counts_.forget_names();
    }
    compact_at_ = counts_.cells.size() + std::max(cells_between_compactions, counts_.cells.size() / 4);
}

std::string NodeFailures::Suspect::describe() const {
    return fmt::format(
        "node {}{} is suspect: {} of {} failed, where the same users' jobs on other nodes would give {:.0f}",
        node, scope, format_count(record.outcomes.failed), count_of(record.outcomes.runs, "run"),
        record.expected_failures);
}

std::vector<NodeFailures::Suspect> NodeFailures::take_suspects() {
    std::vector<Suspect> suspects;
    for (const NodeRecord& record : find_suspects(std::exchange(counts_, {})))
        suspects.push_back({node_names_[record.node].first, node_names_[record.node].second, record});
    return suspects;
}

void NodeFailures::mark(std::vector<UsageRow>& rows, const std::vector<Suspect>& suspects) const {
    const auto node = query_.place_of(UsageKey::node);
    if (!node || !saw_users_) return;
    std::set<std::string> names;
    for (const Suspect& suspect : suspects) names.insert(suspect.scope + suspect.node);
    for (UsageRow& row : rows) {
        if (row.has_states)
            row.suspect_node = names.contains(node_scope_of(query_.by, row.keys) + row.keys[*node]);
    }
}

}  // namespace sextant::analysis
