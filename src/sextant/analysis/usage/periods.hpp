#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/analysis/usage/sinks.hpp"
#include "sextant/analysis/usage/split.hpp"

namespace sextant::analysis {

/// The day, week or month with that label, such as 2026-03-01, 2026-W09 or 2026-03.
std::optional<HeldSpan> period_labelled(UsageKey key, std::string_view label, const Zone& zone);

/// As many calendar months, or else days, or else seconds, up to the start of `period`.
HeldSpan period_before(HeldSpan period, const Zone& zone);

/// "March 2026", "2026-03-02 to 2026-03-08", or with the time of day where an edge is not a midnight.
std::string describe_period(HeldSpan period, const Zone& zone);

/// When and where the runs within a query's window held their resources.
class Extent final : public SerialSink {
public:
    Extent(const UsageQuery& query, unsigned threads) : SerialSink(threads), query_(query) {}

    std::optional<HeldSpan> span;
    std::set<std::string, std::less<>> clusters;

private:
    void add(std::span<const accounting::Job> jobs) override;

    const UsageQuery& query_;
};

/// Whether the records cover the period before another. They do not say what was asked of sacct, but a dump
/// has no job that ended outside its window.
class Coverage final : public SerialSink {
public:
    Coverage(HeldSpan before, HeldSpan current, unsigned threads);

    /// Jobs that ended from then on should be shown to it.
    [[nodiscard]] Instant first_needed() const;
    [[nodiscard]] bool covers_period_before() const;

private:
    static constexpr Instant slices = 120;

    void add(std::span<const accounting::Job> jobs) override;

    HeldSpan before_;
    HeldSpan current_;
    bool saw_earlier_end_ = false;
    std::vector<bool> ends_before_;  ///< For each slice of the period, whether a run ended in it.
    std::vector<bool> current_ends_;
};

}  // namespace sextant::analysis
