#include "sextant/analysis/stacks/choice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "sextant/analysis/timeline/phases.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

using profile::Period;

std::string span_words(double from_s, double to_s) {
    return fmt::format("{} to {}", format_duration(std::max(0.0, from_s)), format_duration(to_s));
}

[[noreturn]] void refuse_phase(const std::string& phase, const std::vector<JobPhase>& phases) {
    constexpr std::size_t most_listed = 12;
    std::string message = fmt::format("the job has no phase '{}'", phase);
    for (std::size_t index = 0; index < std::min(phases.size(), most_listed); ++index) {
        message += fmt::format("\n  {}: {}, {}", index + 1, activity_name(phases[index].activity),
                               span_words(phases[index].span.from, phases[index].span.to));
    }
    if (phases.size() > most_listed) message += "\n  'sextant job --table phases' lists all.";
    throw Error(message);
}

class StackChooser {
public:
    StackChooser(const profile::Recording& recording, const Timeline& timeline)
        : recording_(recording), timeline_(timeline) {
        if (recording.cpu_stacks) chosen_.stacks = recording.cpu_stacks;
        for (const profile::RecordedNode& node : recording.nodes) used_cpu_s_ += node.cpu_s;
    }

    ChosenStacks choose(const StackChoice& choice) && {
        if (choice.rank) keep_rank(*choice.rank);
        if (!choice.phase.empty()) keep_phase(choice.phase);
        if (choice.from_s || choice.to_s)
            keep_span(choice.from_s.value_or(0), choice.to_s.value_or(HUGE_VAL));
        if (choice.last_command) keep_last_command();
        if (choice.recent) keep_recent();
        chosen_.selection = select_stacks(*chosen_.stacks, chosen_.filter);
        chosen_.part = fmt::format("{}", fmt::join(words_, ", "));
        if (chosen_.filter.periods.empty() && used_cpu_s_ > 0)
            chosen_.sampled_share = std::min(1.0, chosen_.selection.value / used_cpu_s_);
        return std::move(chosen_);
    }

private:
    void keep_rank(std::int64_t wanted) {
        const auto& ranks = recording_.ranks;
        if (ranks.empty()) throw Error(fmt::format("the recording has no rank {}, nor any other", wanted));
        if (std::ranges::count(ranks, wanted, &profile::RecordedRank::rank) == 0) {
            const auto [lowest, highest] =
                std::ranges::minmax_element(ranks, {}, &profile::RecordedRank::rank);
            throw Error(fmt::format("the recording has no rank {}; its lowest is {} and its highest {}",
                                    wanted, lowest->rank, highest->rank));
        }
        used_cpu_s_ = 0;
        for (const profile::RecordedRank& rank : ranks) used_cpu_s_ += rank.rank == wanted ? rank.cpu_s : 0;
        chosen_.filter.owners = only_rank(wanted);
        words_.push_back(fmt::format("rank {}", wanted));
    }

    void keep_phase(const std::string& wanted) {
        const std::vector<JobPhase> phases = job_phases(timeline_);
        const auto number = parse_integer(wanted);
        std::vector<Period> periods;
        std::string words = fmt::format("its {} phases", to_lower(wanted));
        for (std::size_t index = 0; index < phases.size(); ++index) {
            const auto& [step, activity, span] = phases[index];
            if (number == static_cast<std::int64_t>(index + 1)) {
                words = fmt::format("phase {}: {}, {}", index + 1, activity_name(activity),
                                    span_words(span.from, span.to));
            } else if (!equal_ignoring_case(wanted, activity_name(activity))) {
                continue;
            }
            // The phases of two steps may overlap.
            const Period period{timeline_.origin + span.from, timeline_.origin + span.to};
            if (periods.empty() || periods.back().to < period.from) periods.push_back(period);
            periods.back().to = std::max(periods.back().to, period.to);
        }
        if (periods.empty()) refuse_phase(wanted, phases);
        chosen_.filter.periods = std::move(periods);
        words_.push_back(words);
    }

    void keep_span(double from_s, double to_s) {
        const double length_s = recording_.period.to - timeline_.origin;
        if (from_s >= length_s) {
            throw Error(fmt::format("the recording ends at {}, and so has nothing from {} on",
                                    format_duration(length_s), format_duration(from_s)));
        }
        narrow_to({timeline_.origin + from_s, timeline_.origin + to_s});
        words_.push_back(span_words(from_s, std::min(to_s, length_s)));
    }

    void keep_last_command() {
        if (recording_.commands.size() < 2) return;
        const auto last =
            std::ranges::max_element(recording_.commands, {}, [](const auto& one) { return one.period.to; });
        narrow_to({last->period.from, HUGE_VAL});
    }

    /// Whole windows, so that the span which is named is the one that was sampled.
    void keep_recent() {
        constexpr double recent_s = 30;
        Period recent{HUGE_VAL, -HUGE_VAL};
        visit_windows(*chosen_.stacks, chosen_.filter,
                      [&](const profile::StackWindow& window, double /*part*/) {
                          recent.to = std::max(recent.to, window.period.to);
                      });
        bool has_older = false;
        visit_windows(*chosen_.stacks, chosen_.filter,
                      [&](const profile::StackWindow& window, double /*part*/) {
                          if (window.period.to > recent.to - recent_s) {
                              recent.from = std::min(recent.from, window.period.from);
                          } else {
                              has_older = true;
                          }
                      });
        if (!has_older) return;
        narrow_to(recent);
        words_.push_back(span_words(recent.from - timeline_.origin, recent.to - timeline_.origin));
    }

    void narrow_to(const Period& limit) {
        std::vector<Period>& periods = chosen_.filter.periods;
        if (periods.empty()) return periods.push_back(limit);
        for (Period& period : periods)
            period = {std::max(period.from, limit.from), std::min(period.to, limit.to)};
        std::erase_if(periods, [](const Period& period) { return period.length() <= 0; });
        if (periods.empty())
            throw Error("the phase, the span and the command that were chosen do not overlap");
    }

    const profile::Recording& recording_;
    const Timeline& timeline_;
    ChosenStacks chosen_;
    std::vector<std::string> words_;
    double used_cpu_s_ = 0;
};

}  // namespace

ChosenStacks choose_stacks(const profile::Recording* recording, const Timeline& timeline,
                           const StackChoice& choice) {
    if (recording != nullptr) return StackChooser(*recording, timeline).choose(choice);
    if (choice.is_whole_job()) return {};
    throw Error("a rank, phase or span can be chosen only in one job that 'sextant record' recorded");
}

}  // namespace sextant::analysis
