#include "sextant/analysis/report/scaling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

/// Against the cheapest run.
constexpr double least_efficiency = 0.7;
/// Times vary by about this much from run to run.
constexpr double least_gain = 1.05;

/// A run that stands for its size.
struct ScalingPoint {
    ComparedRun* run = nullptr;
    double size = 0;
    double seconds = 0;

    [[nodiscard]] double cost() const { return size * seconds; }
};

using ScalingPoints = std::vector<ScalingPoint>;

ScalingPoints points_of(std::vector<ComparedRun>& runs, bool with_those_that_waited) {
    ScalingPoints points;
    for (ComparedRun& run : runs) {
        const bool counts =
            run.doubt == RunDoubt::none || (with_those_that_waited && run.doubt == RunDoubt::waited);
        if (counts && run.size > 0.0 && run.elapsed_s > 0.0)
            points.push_back({&run, run.size.value_or(0), run.elapsed_s.value_or(0)});
    }
    std::ranges::stable_sort(points, {},
                             [](const ScalingPoint& one) { return std::pair(one.size, one.seconds); });
    return points;
}

/// The median of runs that are alike, and of those the fastest split into ranks and threads.
ScalingPoints one_for_each_size(const ScalingPoints& points) {
    std::map<std::pair<double, std::optional<double>>, ScalingPoints> alike;
    for (const ScalingPoint& point : points) alike[{point.size, point.run->ranks}].push_back(point);
    ScalingPoints chosen;
    for (const auto& [kind, repeats] : alike) {
        const ScalingPoint& median = repeats[(repeats.size() - 1) / 2];
        if (chosen.empty() || chosen.back().size != median.size) chosen.push_back(median);
        if (median.seconds < chosen.back().seconds) chosen.back() = median;
    }
    return chosen;
}

std::string layout_words(const ComparedRun& run) {
    if (!run.ranks) return run.letter;
    const std::string ranks = count_of(std::llround(*run.ranks), "rank");
    if (!(run.threads > 1.0)) return *run.ranks > 1 ? fmt::format("{}, {}", run.letter, ranks) : run.letter;
    const std::string threads = count_of(std::llround(run.threads.value_or(0)), "thread");
    return fmt::format("{}, {}", run.letter, *run.ranks > 1 ? ranks + " of " + threads : threads);
}

class ScalingVerdict {
public:
    explicit ScalingVerdict(ComparedRuns& all) : all_(all), sound_(points_of(all.runs, false)) {}

    std::vector<std::string> judge() && {
        const ScalingPoints sizes = one_for_each_size(sound_);
        const auto like_first = [&](const ComparedRun& run) { return run.size == all_.runs.front().size; };
        if (sizes.size() > 1) {
            recommend(sizes);
        } else if (std::ranges::all_of(all_.runs, like_first)) {
            tell_of_one_size();
        } else {
            say("These runs do not show how many {}s to use: that takes comparable runs of two sizes.",
                all_.unit);
        }
        for (const ComparedRun& run : all_.runs) {
            if (run.doubt != RunDoubt::none) {
                sentences_.push_back(run.remark);
            } else if (!(run.elapsed_s > 0.0) || (!(run.size > 0.0) && !like_first(run))) {
                say("The {} of {} is unknown.", run.elapsed_s > 0.0 ? "size" : "time", run.letter);
            }
        }
        if (const auto left_out = all_.runs.size() - sound_.size(); left_out > 0 && sizes.size() > 1)
            say("{} no part in the advice.", left_out > 1 ? "These have" : "It has");
        if (std::ranges::count(all_.runs, RunDoubt::waited, &ComparedRun::doubt) > 0 && sizes.size() < 2)
            say("Run them again with a free CPU for each thread.");
        return std::move(sentences_);
    }

private:
    template <typename... Arguments>
    void say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
        sentences_.push_back(fmt::format(format, std::forward<Arguments>(arguments)...));
    }

    [[nodiscard]] std::string amount(const ScalingPoint& point) const {
        return count_of(std::llround(point.size), all_.unit);
    }

    void recommend(const ScalingPoints& sizes) {
        const double cheapest = std::ranges::min(sizes, {}, &ScalingPoint::cost).cost();
        const ScalingPoint* best = nullptr;
        for (const ScalingPoint& point : sizes) {
            if (cheapest < least_efficiency * point.cost()) continue;
            if (best == nullptr || best->seconds >= least_gain * point.seconds) best = &point;
        }
        if (best == nullptr) return;
        best->run->is_best = true;
        const ScalingPoint& base = sizes.front();
        if (best == &base) {
            say("Use {} ({}): more do not pay.", amount(*best), layout_words(*best->run));
        } else {
            say("Use {} ({}): {:.1f} times as fast as {}, at {:.0f}% efficiency.", amount(*best),
                layout_words(*best->run), base.seconds / best->seconds, amount(base),
                100 * base.cost() / best->cost());
        }
        if (best == &sizes.back()) {
            say("It still scales there, so more may pay.");
        } else {
            explain_next(*best, best[1]);
            const ScalingPoint& fastest = *std::ranges::min_element(sizes, {}, &ScalingPoint::seconds);
            if (&fastest > best + 1 && best->seconds >= least_gain * fastest.seconds) {
                say("If only time counts, {} took {}, at {:.1f} times the cost.", amount(fastest),
                    format_duration(fastest.seconds), fastest.cost() / best->cost());
            }
        }
        constexpr double start_up_s = 5;
        if (best->seconds < start_up_s) say("Runs this short may show mostly their start-up.");
    }

    void explain_next(const ScalingPoint& best, const ScalingPoint& next) {
        const double change = next.seconds / best.seconds;
        const std::string time = change > least_gain ? fmt::format("takes {:.0f}% longer", 100 * (change - 1))
                                 : change > 1 / least_gain
                                     ? "is no faster"
                                     : fmt::format("saves {:.0f}% of the time", 100 * (1 - change));
        const auto before = best.run->mpi_share.value_or(0);
        const auto after = next.run->mpi_share.value_or(0);
        std::string why;
        if (after >= before + 0.05) {
            why = fmt::format(", as its share in MPI rises {}to {:.0f}%",
                              best.run->mpi_share ? fmt::format("from {:.0f}% ", 100 * before) : "",
                              100 * after);
        }
        say("Going to {} {} and costs {:.0f}% more{}.", amount(next), time,
            100 * (next.cost() / best.cost() - 1), why);
    }

    void tell_of_one_size() {
        if (const auto size = all_.runs.front().size) {
            say("All runs have {}, so this is no scaling study.", count_of(std::llround(*size), all_.unit));
        } else {
            say("The runs' sizes are unknown, so this is no scaling study.");
        }
        std::vector<const ComparedRun*> timed;
        for (const ComparedRun& run : all_.runs) {
            if (run.doubt == RunDoubt::none && run.elapsed_s > 0.0) timed.push_back(&run);
        }
        if (timed.size() < 2) return;
        const auto [fastest, slowest] = std::ranges::minmax(timed, {}, &ComparedRun::elapsed_s);
        const double least_s = fastest->elapsed_s.value_or(1);
        const double ratio = slowest->elapsed_s.value_or(1) / least_s;
        if (ratio < least_gain) return say("Their times are within 5% of {}.", format_duration(least_s));
        const bool alike = fastest->ranks == slowest->ranks;
        say("The fastest ({}) took {}, and the slowest ({}) {:.2f} times as long.",
            alike ? fastest->letter : layout_words(*fastest), format_duration(least_s),
            alike ? slowest->letter : layout_words(*slowest), ratio);
    }

    ComparedRuns& all_;
    ScalingPoints sound_;
    std::vector<std::string> sentences_;
};

}  // namespace

void add_speedups(ComparedRuns& all) {
    const ScalingPoints whole = points_of(all.runs, true);
    ScalingPoints sizes = one_for_each_size(points_of(all.runs, false));
    if (sizes.size() < 2) sizes = one_for_each_size(whole);
    if (sizes.size() < 2) return;
    for (const ScalingPoint& point : whole) {
        point.run->speedup = sizes.front().seconds / point.seconds;
        point.run->efficiency = sizes.front().cost() / point.cost();
    }
}

std::vector<std::string> judge_scaling(ComparedRuns& all) {
    return ScalingVerdict(all).judge();
}

}  // namespace sextant::analysis
