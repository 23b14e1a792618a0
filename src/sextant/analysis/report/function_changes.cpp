#include "sextant/analysis/report/function_changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/stacks/function_use.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

const profile::Stacks* stacks_of_run(const ComparedRun& run) {
    const profile::Recording* recording = run.report->recording();
    return recording != nullptr ? recording->cpu_stacks.get() : nullptr;
}

struct SampledSide {
    explicit SampledSide(const ComparedRun& compared) : run(compared) {
        if (const profile::Stacks* stacks = stacks_of_run(run))
            uses = function_uses(*stacks, select_stacks(*stacks));
    }

    /// Of its CPU time.
    [[nodiscard]] double sampled_share() const {
        return uses.value / std::max(uses.value, run.report->last_run.cpu_s.value_or(0));
    }

    const ComparedRun& run;
    FunctionUses uses;
};

/// What one run's stacks missed would pass for growth in the other.
std::string why_not_comparable(const SampledSide& a, const SampledSide& b) {
    for (const SampledSide* side : {&a, &b}) {
        if (!(side->uses.value > 0))
            return fmt::format("{} has no stacks, so functions are not compared.", side->run.letter);
    }
    constexpr double most_apart = 0.2;
    if (std::abs(a.sampled_share() - b.sampled_share()) <= most_apart) return {};
    return fmt::format(
        "The stacks hold {:.0f}% of {}'s CPU time and {:.0f}% of {}'s, so functions are not compared.",
        100 * a.sampled_share(), a.run.letter, 100 * b.sampled_share(), b.run.letter);
}

/// `least_ratio` is of a function's two times. A row that has not changed has no word for it.
std::map<FunctionUses::Key, FunctionChange> all_changes(const SampledSide& a, const SampledSide& b,
                                                        double least_ratio) {
    constexpr double least_share = 0.01;
    std::map<FunctionUses::Key, FunctionChange> changes;
    for (const SampledSide* side : {&b, &a}) {
        for (const auto& [key, use] : side->uses.functions) {
            FunctionChange row{use.frame, a.uses.of(key), b.uses.of(key), {}, a.run.letter, b.run.letter};
            const auto [less, more] = std::minmax(row.before.value, row.after.value);
            const double noise = std::sqrt(a.uses.variance(key) + b.uses.variance(key));
            if (more - less > deviations_beyond_noise * noise && more >= least_ratio * less &&
                more - less >= least_share * std::max(a.uses.value, b.uses.value))
                row.change = row.difference_s() > 0 ? "grew" : "shrank";
            // The line to look at is that of the run which spent more there.
            if (use.value >= more) changes.try_emplace(key, std::move(row));
        }
    }
    return changes;
}

void keep_changed(FunctionChanges& result, const std::map<FunctionUses::Key, FunctionChange>& changes) {
    for (const auto& [key, row] : changes) {
        if (!row.change.empty()) result.rows.push_back(row);
    }
    std::ranges::stable_sort(result.rows, std::greater(), [](const FunctionChange& row) {
        return row.change == "serial" ? row.after.value : std::abs(row.difference_s());
    });
}

/// Those that take a tenth of the run on one rank alone, or are what a serial phase runs.
std::set<FunctionUses::Key> serial_functions(const SampledSide& side) {
    const JobReport& report = *side.run.report;
    const auto& ranks = report.recording()->ranks;
    FunctionUses busiest;
    if (side.run.ranks > 1.0 && !ranks.empty()) {
        const auto rank = std::ranges::max_element(
            ranks, {}, [](const profile::RecordedRank& one) { return one.useful_cpu_s.value_or(one.cpu_s); });
        const profile::Stacks& stacks = *stacks_of_run(side.run);
        busiest = function_uses(stacks, select_stacks(stacks, {only_rank(rank->rank)}));
    }
    std::set<std::string_view> in_phases;
    for (const Finding& finding : report.findings) {
        if (finding.rule->code != "serial_phase") continue;
        for (const Place& place : finding.where) in_phases.insert(place.function);
    }
    constexpr double least_samples = 20;
    std::set<FunctionUses::Key> serial;
    for (const auto& [key, use] : side.uses.functions) {
        const bool on_one_rank = !use.waits && use.samples >= least_samples &&
                                 busiest.of(key).value >= 0.9 * use.value &&
                                 use.value >= 0.1 * side.run.elapsed_s.value_or(0);
        if (on_one_rank || in_phases.contains(use.frame.function)) serial.insert(key);
    }
    return serial;
}

}  // namespace

FunctionChanges changed_functions(const ComparedRun& a, const ComparedRun& b) {
    if (stacks_of_run(a) == nullptr && stacks_of_run(b) == nullptr) return {};
    const SampledSide before(a);
    const SampledSide after(b);
    FunctionChanges result{.heading = "Functions that changed, in CPU time",
                           .remark = why_not_comparable(before, after)};
    for (const ComparedRun* run : {&a, &b}) {
        if (result.remark.empty() && run->lacks_part)
            result.remark = fmt::format("Functions are not compared, as part of {} is missing.", run->letter);
    }
    if (!result.remark.empty()) return result;
    keep_changed(result, all_changes(before, after, 1.1));
    if (result.rows.empty()) {
        result.remark = fmt::format("No function changed by more than sampling noise, in {} and {}.",
                                    format_count(std::llround(before.uses.samples)),
                                    count_of(std::llround(after.uses.samples), "sample"));
    }
    return result;
}

FunctionChanges unscalable_functions(const ComparedRuns& all) {
    std::vector<const ComparedRun*> runs;
    const auto spans_sizes = [&] {
        return std::ranges::any_of(runs,
                                   [&](const ComparedRun* run) { return run->size != runs.front()->size; });
    };
    // Waiting for a CPU costs no CPU time, except in those who spin for the one that waits.
    bool has_waited = false;
    for (const RunDoubt doubt : {RunDoubt::none, RunDoubt::waited}) {
        if (spans_sizes()) break;
        has_waited = doubt == RunDoubt::waited;
        for (const ComparedRun& run : all.runs) {
            if (run.doubt == doubt && run.size && stacks_of_run(run) != nullptr && !run.lacks_part)
                runs.push_back(&run);
        }
    }
    if (!spans_sizes()) return {};
    const auto [least, most] = std::ranges::minmax(runs, {}, &ComparedRun::size);
    const SampledSide small(*least);
    const SampledSide large(*most);
    FunctionChanges result{
        .heading = fmt::format("Functions that do not scale from {:.0f} to {:.0f} {}s, in CPU time",
                               least->size.value_or(0), most->size.value_or(0), all.unit),
        .remark = why_not_comparable(small, large)};
    if (!result.remark.empty()) return result;
    auto changes = all_changes(small, large, 1.25);
    for (auto& [key, row] : changes) {
        const auto use = large.uses.functions.find(key);
        if (row.change != "grew" || (has_waited && use->second.waits)) row.change = {};
    }
    for (const auto& key : serial_functions(large)) changes.at(key).change = "serial";
    keep_changed(result, changes);
    if (result.rows.empty()) {
        result.remark = fmt::format("No function{} took clearly more CPU time in {} than in {}.",
                                    has_waited ? " outside MPI and OpenMP" : "", most->letter, least->letter);
    }
    return result;
}

}  // namespace sextant::analysis
