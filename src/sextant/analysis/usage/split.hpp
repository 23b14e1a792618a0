#pragma once

#include <algorithm>
#include <functional>
#include <map>

#include "sextant/analysis/usage/usage.hpp"

namespace sextant::analysis {

/// When a run held its resources.
struct HeldSpan {
    Instant from = 0;
    Instant to = 0;

    /// From the earlier start to the later end.
    [[nodiscard]] HeldSpan joined(std::optional<HeldSpan> other) const {
        return other ? HeldSpan{std::min(from, other->from), std::max(to, other->to)} : *this;
    }
};
std::optional<HeldSpan> held_span(const accounting::Run& run);
HeldSpan within_window(HeldSpan span, const UsageQuery& query);

/// The part of a run that belongs to one row, or to one row for each of its nodes.
struct RunPiece {
    std::span<const std::string_view> keys;
    double weight = 1;  ///< The weights of a run that lies within the window add up to 1.
    bool holds_start = false;
};

/// Cuts runs at the edges of periods, and among their GPU types. The node key is left empty.
class RunSplitter {
public:
    static constexpr Instant longest_run_years = 20;
    static constexpr std::int64_t max_node_days = 1'000'000;
    using Visitor = std::function<void(const RunPiece&)>;

    explicit RunSplitter(const UsageQuery& query);
    /// `nodes` is how many rows the caller makes of each piece.
    void split(const accounting::Run& run, std::size_t nodes, const Visitor& visit);
    /// How much of a run lies within the window.
    double share_of(const accounting::Run& run);

private:
    struct Day {
        Instant end = 0;
        std::array<std::string, 3> labels;  ///< Day, week and month.
    };

    const Day& day_at(Instant instant);
    void set(UsageKey key, std::string_view text) { keys_[static_cast<std::size_t>(key)] = text; }
    [[nodiscard]] bool uses(UsageKey key) const { return (used_ >> static_cast<unsigned>(key) & 1U) != 0; }
    void split_by_gpu_type(const accounting::Run& run, RunPiece piece, const Visitor& visit);
    void emit(RunPiece piece, const Visitor& visit);

    const UsageQuery& query_;
    unsigned used_ = 0;
    std::array<std::string_view, usage_key_names.size()> keys_;
    std::vector<std::string_view> chosen_;
    std::map<Instant, Day> days_;  ///< By the earliest instant asked for.
};

}  // namespace sextant::analysis
