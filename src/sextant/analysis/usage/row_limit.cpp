#include "sextant/analysis/usage/row_limit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

constexpr std::size_t row_slots = std::bit_ceil(max_usage_rows * 3 / 2);

std::uint64_t hash_with_key(std::uint64_t hash, std::string_view key) {
    return (std::rotl(hash, 23) * 0x9e3779b97f4a7c15) ^ std::hash<std::string_view>()(key);
}

/// 0 if it has no period among its keys.
Instant shortest_period_s(const UsageQuery& query) {
    if (query.place_of(UsageKey::day)) return seconds_per_day;
    if (query.place_of(UsageKey::week)) return 7 * seconds_per_day;
    return query.place_of(UsageKey::month) ? 28 * seconds_per_day : 0;
}

}  // namespace

void check_row_count(std::size_t rows) {
    if (rows <= max_usage_rows) return;
    throw Error(
        fmt::format("the totals are past the limit of {} rows; use fewer keys, or --since and --until",
                    format_count(max_usage_rows)));
}

RowCounter::RowCounter(const UsageQuery& query)
    : by_node_(query.place_of(UsageKey::node).has_value()), splitter_(query), hashes_(row_slots) {}

void RowCounter::add(const accounting::Run& run) {
    nodes_.clear();
    if (const auto hosts = by_node_ ? host_list_of(run) : std::nullopt)
        hosts->for_each([&](std::string_view host) { nodes_.push_back(hash_with_key(0, host)); });
    if (nodes_.empty()) nodes_.push_back(0);
    splitter_.split(run, nodes_.size(), [&](const RunPiece& piece) {
        std::uint64_t hash = 1;
        for (const std::string_view key : piece.keys) hash = hash_with_key(hash, key);
        for (const std::uint64_t node : nodes_) add_row(hash ^ node);
    });
}

void RowCounter::add_row(std::uint64_t hash) {
    hash = std::max<std::uint64_t>(hash, 1);
    std::size_t at = hash % row_slots;
    while (hashes_[at] != 0 && hashes_[at] != hash) at = (at + 1) % row_slots;
    if (std::exchange(hashes_[at], hash) == 0) check_row_count(++rows_);
}

void check_row_count(std::span<const std::vector<accounting::Run>> runs, const UsageQuery& query,
                     const std::function<bool(const accounting::Job&)>& is_wanted) {
    constexpr double many_rows = 8;
    const bool by_node = query.place_of(UsageKey::node).has_value();
    const Instant period_s = shortest_period_s(query);
    if (!by_node && (period_s == 0 || query.by.size() == 1)) return;

    std::vector<const accounting::Run*> large;
    double most_rows = 0;
    for (const auto& batch : runs) {
        for (const accounting::Run& run : batch) {
            const HeldSpan span = held_span(run).value_or(HeldSpan{});
            auto rows = static_cast<double>(period_s == 0 ? 1 : 2 + ((span.to - span.from) / period_s));
            if (by_node && run.nodes) rows *= *run.nodes;
            if (by_node && !run.nodes && run.node_list.view().ends_with(']'))
                rows *= static_cast<double>(host_list_of(run).value_or(HostList("")).size());
            const accounting::Run* const alone = &run;
            if (rows < many_rows || !is_wanted({{&alone, 1}})) continue;
            large.push_back(&run);
            most_rows += rows;
        }
    }
    if (most_rows <= max_usage_rows) return;

    RowCounter counter(query);
    for (const accounting::Run* run : large) counter.add(*run);
}

}  // namespace sextant::analysis
