#include "sextant/analysis/findings/places.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>

#include "sextant/analysis/stacks/function_use.hpp"
#include "sextant/analysis/waits/words.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

using profile::Period;
using profile::StackOwner;
using profile::StackWindow;

constexpr double least_place_samples = 20;
constexpr double least_place_share = 0.2;
constexpr std::size_t most_culprits = 3;

/// A function, and how much of the finding it explains.
struct Culprit {
    const FunctionUses::Key* key = nullptr;
    const FunctionUse* use = nullptr;
    double amount = 0;
};

const profile::Stacks* stacks_in(const JobReport& report) {
    return report.recording() != nullptr ? report.recording()->cpu_stacks.get() : nullptr;
}

Period period_in(const JobReport& report, TimeSpan span) {
    const FineInstant origin = report.profile ? report.profile->timeline.origin : 0;
    return {origin + span.from, origin + span.to};
}

/// The functions at work whose `amount` is positive, likeliest first.
template <typename Amount>
std::vector<Culprit> culprits_of(const FunctionUses& uses, Amount amount) {
    std::vector<Culprit> culprits;
    for (const auto& [key, use] : uses.functions) {
        const auto kind = use.frame.kind;
        const bool is_place = kind != profile::FrameKind::omitted && kind != profile::FrameKind::program &&
                              kind != profile::FrameKind::kernel;
        if (use.waits || !is_place || use.samples < least_place_samples) continue;
        if (const double size = amount(key, use); size > 0) culprits.push_back({&key, &use, size});
    }
    std::ranges::stable_sort(culprits, std::greater(), &Culprit::amount);
    culprits.resize(std::min(culprits.size(), most_culprits));
    return culprits;
}

void add_place(Finding& finding, const profile::Frame& frame) {
    finding.where.push_back({frame.function, frame.file,
                             frame.line > 0 ? std::optional(frame.line) : std::nullopt, frame.library});
}

/// "70% of that work is in a (a.c:1), and 25% in b (a.c:9)."
void name_shares(Finding& finding, const FunctionUses& uses, std::string_view whole, double least_share) {
    const auto culprits = culprits_of(uses, [&](const auto& /*key*/, const FunctionUse& use) {
        return use.value >= least_share * uses.work.value ? use.value : 0;
    });
    for (const Culprit& culprit : culprits) {
        const double percent = 100 * culprit.amount / uses.work.value;
        const std::string place = describe_function(culprit.use->frame);
        finding.message += finding.where.empty()
                               ? fmt::format(" {:.0f}% of {} is in {}", percent, whole, place)
                               : fmt::format(", {:.0f}% in {}", percent, place);
        add_place(finding, culprit.use->frame);
    }
    if (!culprits.empty()) finding.message += '.';
}

/// Ranks have the same numbers in every launch, and launches may run side by side.
std::optional<std::int64_t> launch_of_track(const JobReport& report, const StepTimeline& step,
                                            const RankTrack& track) {
    const Period period = period_in(report, step.span);
    std::optional<std::int64_t> launch;
    std::pair<bool, double> best{false, 0};
    for (const profile::RecordedRank& rank : report.recording()->ranks) {
        if (rank.rank != track.rank || rank.node != track.node) continue;
        const double shared = std::min(period.to, rank.period.to) - std::max(period.from, rank.period.from);
        const double joined = std::max(period.to, rank.period.to) - std::min(period.from, rank.period.from);
        if (const std::pair fit(rank.step == step.id, shared / joined); shared > 0 && fit > best) {
            best = fit;
            launch = rank.launch;
        }
    }
    return launch;
}

OwnerTest owner_of_team(const profile::ThreadTeam& team) {
    return [&team](const StackOwner& owner) {
        return owner.step == team.step && owner.node == team.node && owner.rank == team.rank;
    };
}

/// An owner may run other programs beside it.
StackSelection of_program(const profile::Stacks& stacks, const StackSelection& all,
                          std::string_view program) {
    StackSelection own;
    for (const WeightedStack& one : all.stacks) {
        if (stacks.frames[frames_of(stacks, one.stack).front()].function != program) continue;
        own.stacks.push_back(one);
        own += one;
    }
    return own;
}

/// A window that reaches beyond the phase brings along other work, and `threads` times as fast. So only
/// windows that are mostly the phase's count, and a function must have more than could have come from
/// outside.
void name_work_in_phase(Finding& finding, const JobReport& report, const OwnerTest& owner,
                        std::string_view program, double threads) {
    const profile::Stacks& stacks = *stacks_in(report);
    const Period phase = period_in(report, {finding.from_s.value_or(0), finding.to_s.value_or(0)});
    std::map<std::uint32_t, Weight> weights;
    double inside_s = 0;
    double outside_s = 0;
    visit_windows(stacks, {owner, {phase}}, [&](const StackWindow& window, double part) {
        if ((1 - part) * threads > part / 2) return;
        inside_s += part * window.period.length();
        outside_s += (1 - part) * window.period.length() * threads;
        for (const auto& one : window.values) weights[one.stack] += {one.value, 1.0 * one.samples};
    });
    if (inside_s < phase.length() / 3) return;
    StackSelection selection;
    for (const auto& [stack, weight] : weights) {
        selection.stacks.push_back({weight, stack});
        selection += weight;
    }
    if (!program.empty()) selection = of_program(stacks, selection, program);
    const double foreign_share = outside_s / (inside_s + outside_s);
    name_shares(finding, function_uses(stacks, selection), "that work", least_place_share + foreign_share);
}

}  // namespace

void name_extra_work(Finding& finding, const JobReport& report, const StepTimeline& step,
                     const RankTrack& track, const std::set<std::int64_t>& usual_ranks,
                     const std::vector<TimeSpan>& spans) {
    const profile::Stacks* stacks = stacks_in(report);
    if (stacks == nullptr || spans.empty()) return;
    const auto launch = launch_of_track(report, step, track);
    StackFilter filter{only_rank(track.rank, launch)};
    for (const TimeSpan span : spans) filter.periods.push_back(period_in(report, span));
    const StackSelection own = select_stacks(*stacks, filter);
    constexpr double least_inside = 0.7;
    if (!launch || own.inside_share < least_inside) return;

    filter.owners = [&](const StackOwner& owner) {
        return owner.launch == launch && owner.rank && usual_ranks.contains(*owner.rank);
    };
    // Ranks on a node that took no stacks did not run nothing.
    std::set<std::uint32_t> sampled;
    visit_windows(*stacks, filter, [&](const StackWindow& window, double /*part*/) {
        if (!window.values.empty()) sampled.insert(window.owner);
    });
    if (sampled.empty()) return;
    const auto count = static_cast<double>(sampled.size());
    const FunctionUses slow = function_uses(*stacks, own);
    const FunctionUses usual = function_uses(*stacks, select_stacks(*stacks, filter));
    const double all_extra = slow.work.value - (usual.work.value / count);
    const auto culprits = culprits_of(slow, [&](const FunctionUses::Key& key, const FunctionUse& use) {
        const double extra = use.value - (usual.of(key).value / count);
        const double noise = std::sqrt(slow.variance(key) + (usual.variance(key) / (count * count)));
        const bool is_real = extra > deviations_beyond_noise * noise;
        return is_real && all_extra > 0 && extra >= least_place_share * all_extra ? extra : 0;
    });
    for (const auto& [key, use, extra] : culprits) {
        const double theirs = use->value - extra;
        const std::string place = describe_function(use->frame);
        if (theirs < 0.1 * use->value) {
            finding.message +=
                fmt::format(" It spent {} in {}, which {} {} ran.", format_duration(use->value), place,
                            usual_ranks.size() + 1 == step.ranks.size() ? "the others" : "most ranks",
                            theirs > 0 ? "hardly" : "never");
        } else {
            finding.message += fmt::format(" It ran more of the same: {} in {}, against {}.",
                                           format_duration(use->value), place, format_duration(theirs));
        }
        add_place(finding, use->frame);
    }
}

void name_serial_work(Finding& finding, const JobReport& report, const StepTimeline& step,
                      const RankTrack& track) {
    if (stacks_in(report) == nullptr) return;
    const auto launch = launch_of_track(report, step, track);
    // In a large job only all ranks together have fine windows. The others wait then, which is left out.
    const bool is_pooled = !stacks_in(report)->pooled.empty();
    if (launch)
        name_work_in_phase(finding, report, is_pooled ? OwnerTest() : only_rank(track.rank, launch), {}, 1);
}

void name_serial_work(Finding& finding, const JobReport& report, const profile::ThreadTeam& team) {
    if (stacks_in(report) == nullptr) return;
    name_work_in_phase(finding, report, owner_of_team(team), team.command,
                       static_cast<double>(team.threads.size()));
}

void name_team_work(Finding& finding, const JobReport& report, const profile::ThreadTeam& team) {
    const profile::Stacks* stacks = stacks_in(report);
    if (stacks == nullptr || !finding.amount) return;
    // The rest must be too little to hold half of what that thread did beyond the others.
    const double extra = *finding.amount - 1;
    const double least_share = 1 - (extra / (static_cast<double>(team.threads.size()) + extra) / 2);
    const StackSelection all = select_stacks(*stacks, {owner_of_team(team), {team.period}});
    name_shares(finding, function_uses(*stacks, of_program(*stacks, all, team.command)), "the threads' work",
                least_share);
}

void name_work_of(Finding& finding, const JobReport& report, const StackOwner& owner,
                  std::string_view program, Period period) {
    const profile::Stacks* stacks = stacks_in(report);
    if (stacks == nullptr) return;
    const StackSelection all =
        select_stacks(*stacks, {[&](const StackOwner& one) { return one == owner; }, {period}});
    name_shares(finding, function_uses(*stacks, of_program(*stacks, all, program)), "their work",
                least_place_share);
}

void name_growth(Finding& finding, const JobReport& report, const StepTimeline& step,
                 const RankTrack& track) {
    constexpr std::int64_t least_growth_samples = 6;
    constexpr double least_growth_share = 0.1;
    if (report.recording() == nullptr) return;
    const auto launch = step.launched() ? launch_of_track(report, step, track) : std::nullopt;
    const auto& traced = report.recording()->growth;
    const auto growth = std::ranges::find_if(traced, [&](const profile::TracedGrowth& one) {
        const StackOwner& owner = one.owner;
        return owner.node == track.node && (launch ? owner.launch == launch && owner.rank == track.rank
                                                   : !owner.rank && owner.step == step.id);
    });
    if (growth == traced.end()) return;
    double all_bytes = 0;
    for (const profile::GrowthSite& one : growth->sites) all_bytes += one.bytes;
    all_bytes = std::max(all_bytes, growth->grown_bytes);
    double explained = 0;
    for (const auto& [site, bytes, samples] : growth->sites) {
        const double share = bytes / all_bytes;
        if (site.function.empty() || samples < least_growth_samples ||
            !(share >= (explained == 0 ? least_growth_share : least_place_share)))
            continue;
        // So few samples tell no more than tenths.
        const double percent = 10 * std::round(10 * share);
        const std::string part = percent >= 100 ? "Nearly all" : fmt::format("About {:.0f}%", percent);
        finding.message += explained == 0 ? fmt::format(" {} of that was first used{}", part, at_site(site))
                                          : fmt::format(", {:.0f}%{}", percent, at_site(site));
        finding.where.push_back(place_of(site));
        explained += percent;
    }
    if (explained == 0) {
        finding.message += " Where it was first used is unknown.";
    } else {
        finding.message += explained >= 100 ? "; under 10% is unexplained."
                                            : fmt::format("; about {:.0f}% is unexplained.", 100 - explained);
    }
}

void name_hot_spot(Finding& finding, const JobReport& report) {
    const profile::Stacks* stacks = stacks_in(report);
    if (stacks == nullptr) return;
    const FunctionUses uses = function_uses(*stacks, select_stacks(*stacks));
    constexpr double least_sampled = 0.8;
    if (uses.work.value >= least_sampled * report.last_run.cpu_s.value_or(0))
        name_shares(finding, uses, "its work", 0.5);
}

}  // namespace sextant::analysis
