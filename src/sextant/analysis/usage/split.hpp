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

/// Cuts runs at the edges of periods, in proportion to time, and among their GPU types by count, so that
/// every grouping adds up to the same total. Records do not say when within a run the CPUs were busy or the
/// job was suspended, so both are spread evenly. A day with a clock change has 23 or 25 hours, and weeks are
/// ISO weeks. The node key is left empty: the caller shares a run equally among its nodes.
class RunSplitter {
public:
    static constexpr Instant longest_run_years = 20;
    static constexpr std::int64_t max_node_days = 1'000'000;
    using Visitor = std::function<void(const RunPiece&)>;

    explicit RunSplitter(const UsageQuery& query);
    /// `nodes` is how many rows the caller makes of each piece.
    template <typename Visit>
    void split(const accounting::Run& run, std::size_t nodes, const Visit& visit) {
        const std::optional<Placement> placed = place(run);
        if (!placed) return;
        if (cuts_) {
            cut(run, *placed, nodes, std::cref(visit));
            return;
        }
        for (std::size_t index = 0; index < chosen_.size(); ++index)
            chosen_[index] = key_text(run, query_.by[index]);
        visit(RunPiece{chosen_, placed->share_of(placed->span), placed->span.from == placed->whole.from});
    }
    /// How much of a run lies within the window.
    double share_of(const accounting::Run& run);

private:
    struct Day {
        Instant end = 0;
        std::array<std::string, 3> labels;  ///< Day, week and month.
    };

    /// All of a run's time, and its part within the window.
    struct Placement {
        HeldSpan whole;
        HeldSpan span;
        bool is_dated = true;

        [[nodiscard]] double share_of(HeldSpan part) const {
            const Instant length = whole.to - whole.from;
            return part.to - part.from == length
                       ? 1
                       : static_cast<double>(part.to - part.from) / static_cast<double>(length);
        }
    };

    /// Nothing if the run lies outside the window, or does not count.
    [[nodiscard]] std::optional<Placement> place(const accounting::Run& run) const;
    void cut(const accounting::Run& run, const Placement& placed, std::size_t nodes, const Visitor& visit);
    const Day& day_at(Instant instant);
    void set(UsageKey key, std::string_view text) { keys_[static_cast<std::size_t>(key)] = text; }
    [[nodiscard]] bool uses(UsageKey key) const { return (used_ >> static_cast<unsigned>(key) & 1U) != 0; }
    void split_by_gpu_type(const accounting::Run& run, RunPiece piece, const Visitor& visit);
    void emit(RunPiece piece, const Visitor& visit);

    const UsageQuery& query_;
    unsigned used_ = 0;
    bool cuts_ = false;  ///< A key may part one run among several rows.
    std::array<std::string_view, usage_key_names.size()> keys_;
    std::vector<std::string_view> chosen_;
    std::map<Instant, Day> days_;  ///< By the earliest instant asked for.
};

}  // namespace sextant::analysis
