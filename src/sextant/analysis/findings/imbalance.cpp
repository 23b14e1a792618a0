#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/places.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/findings/thread_findings.hpp"
#include "sextant/analysis/robust.hpp"
#include "sextant/base/text/strings.hpp"

// A rank's CPU time is `imbalance_ratio` above or below the median rank's, and differs by `busy_cores` on
// average. It must also lie `imbalance_deviations` from the median, unless it differs by the ratio squared. A
// recording compares the time outside MPI, and also OpenMP threads, which are numbered in order of creation.
namespace sextant::analysis::rules::imbalance {
namespace {

constexpr Threshold min_ratio{"imbalance_ratio", 1.3, 1.01, 1000,
                              "CPU time against the median rank's, or its inverse"};
constexpr Threshold min_deviations{"imbalance_deviations", 5, 0, 1000,
                                   "robust standard deviations from the median rank"};

/// Turns a median absolute deviation into the standard deviation of normal data.
constexpr double deviations_per_mad = 1.4826;

/// The CPU time of a step's ranks, or its useful part where that is known, outside the serial phases that are
/// reported as such.
class Workload {
public:
    Workload(const StepTimeline& step, const Thresholds& thresholds)
        : step_(step), weights_(step.grid.count) {
        for (std::size_t index = 0; index < weights_.size(); ++index) {
            weights_[index] = std::min(step.grid.edge(index + 1), step.span.to) - step.grid.edge(index);
        }
        const bool has_phases = !is_serial_throughout(step);
        for (const auto& phase : step.phases) {
            if (!has_phases || phase.activity != Activity::serial ||
                phase.span.length() < thresholds.phase_min_s)
                continue;
            // A phase begins and ends within the intervals beside it, which in a short recording is much.
            const std::size_t margin = step.tracks == Tracks::recorded_ranks ? 1 : 0;
            const std::size_t last = std::min(phase.last + margin, weights_.size());
            for (std::size_t index = phase.first - std::min(margin, phase.first); index < last; ++index)
                weights_[index] = 0;
        }
        for (const double weight : weights_) seconds += weight;
        for (const auto& track : step.ranks) {
            double sum = 0;
            for (std::size_t index = 0; index < weights_.size(); ++index) sum += work_in(track, index);
            cpu_s.push_back(sum);
            double spinning_s = 0;
            for (std::size_t index = 0; index < track.useful.size(); ++index)
                spinning_s += known_or_zero(track["cpu_s"][index] - track.useful[index]) * weights_[index];
            spinning_s_.push_back(spinning_s);
            double& queued_s = queued_s_.emplace_back();
            for (std::size_t index = 0; index < track.queued.size(); ++index)
                queued_s += known_or_zero(track.queued[index]) * weights_[index];
        }
        median = lower_quantile(cpu_s, 0.5);
        typical = static_cast<std::size_t>(std::ranges::find(cpu_s, median) - cpu_s.begin());
        min_difference_s = std::max(thresholds.busy_cores * seconds,
                                    step.tracks == Tracks::recorded_ranks ? min_extra_work_s : 0);
        std::vector<double> distances;
        distances.reserve(cpu_s.size());
        for (const double sum : cpu_s) distances.push_back(std::abs(sum - median));
        deviation = deviations_per_mad * lower_quantile(distances, 0.5);
    }

    /// When nearly all of a rank's difference from the typical rank built up.
    [[nodiscard]] TimeSpan span_of_difference(std::size_t rank) const {
        constexpr double tail = 0.02;

        TimeSpan span = step_.span;
        double share = 0;
        for (std::size_t index = 0; index < weights_.size(); ++index) {
            share += (work_in(step_.ranks[rank], index) - work_in(step_.ranks[typical], index)) /
                     (cpu_s[rank] - median);
            if (share <= tail) span.from = step_.grid.edge(index + 1);
            if (share < 1 - tail) continue;
            span.to = std::min(span.to, step_.grid.edge(index + 1));
            break;
        }
        return span;
    }

    /// The parts of a span that count.
    [[nodiscard]] std::vector<TimeSpan> without_serial_phases(TimeSpan span) const {
        std::vector<TimeSpan> parts;
        for (std::size_t index = 0; index < weights_.size(); ++index) {
            const TimeSpan part{std::max(span.from, step_.grid.edge(index)),
                                std::min(span.to, step_.grid.edge(index + 1))};
            if (weights_[index] <= 0 || part.length() <= 0) continue;
            if (parts.empty() || parts.back().to < part.from) parts.push_back(part);
            parts.back().to = part.to;
        }
        return parts;
    }

    /// Against every rank doing the mean. A rank works off its excess faster with several threads, and more
    /// slowly if it waits for its CPUs.
    void add_price(Finding& finding) const {
        const auto busiest = static_cast<std::size_t>(std::ranges::max_element(cpu_s) - cpu_s.begin());
        double waiting_s = 0;
        for (const double own : cpu_s) waiting_s += cpu_s[busiest] - own;
        const double stretch = 1 + (queued_s_[busiest] / (cpu_s[busiest] + spinning_s_[busiest]));
        const double threads = std::max(1.0, stretch * cpu_s[busiest] / seconds);
        finding.lost_s = stretch * waiting_s / static_cast<double>(cpu_s.size()) / threads;
        finding.waiting_cpu_s = waiting_s;
    }

    /// How much of one rank's time, against another's, may be no work. Where spinning cannot be told from
    /// work, a rank has as much more of it as it waited less for a CPU.
    [[nodiscard]] double doubt_s(std::size_t rank, std::size_t other) const {
        if (!step_.ranks[rank].useful.empty()) return misread_wait_share * spinning_s_[rank];
        return std::max(0.0, queued_s_[other] - queued_s_[rank]);
    }

    std::vector<double> cpu_s;
    double seconds = 0;
    double median = 0;
    std::size_t typical = 0;  ///< A rank with that time.
    double min_difference_s = 0;
    double deviation = 0;

private:
    [[nodiscard]] double work_in(const RankTrack& track, std::size_t index) const {
        return known_or_zero(track.work()[index]) * weights_[index];
    }

    const StepTimeline& step_;
    std::vector<double> weights_;
    std::vector<double> spinning_s_;
    std::vector<double> queued_s_;
};

/// The ranks far above the median, or far below it; worst first.
std::vector<std::size_t> outlying_ranks(const Workload& work, bool above, const Thresholds& thresholds) {
    std::vector<std::size_t> ranks;
    for (std::size_t rank = 0; rank < work.cpu_s.size(); ++rank) {
        const double more = above ? work.cpu_s[rank] - work.doubt_s(rank, work.typical)
                                  : work.median - work.doubt_s(work.typical, rank);
        const double less = above ? work.median : work.cpu_s[rank];
        const double ratio = thresholds[min_ratio];
        const bool stands_out =
            more - less >= thresholds[min_deviations] * work.deviation || more >= ratio * ratio * less;
        if (more >= ratio * less && stands_out && more - less >= work.min_difference_s) ranks.push_back(rank);
    }
    std::stable_sort(ranks.begin(), ranks.end(), [&](std::size_t one, std::size_t other) {
        return std::abs(work.cpu_s[one] - work.median) > std::abs(work.cpu_s[other] - work.median);
    });
    return ranks;
}

bool fills_one_node(const StepTimeline& step, const std::vector<std::size_t>& ranks) {
    const auto& node = step.ranks[ranks.front()].node;
    const auto on_node = std::count_if(step.ranks.begin(), step.ranks.end(),
                                       [&](const auto& track) { return track.node == node; });
    return ranks.size() > 1 && static_cast<std::size_t>(on_node) == ranks.size() &&
           std::all_of(ranks.begin(), ranks.end(),
                       [&](std::size_t rank) { return step.ranks[rank].node == node; });
}

Finding imbalance_finding(const JobReport& report, const StepTimeline& step, const Workload& work,
                          std::size_t rank, bool whole_node) {
    const auto& track = step.ranks[rank];
    const TimeSpan span = work.span_of_difference(rank);
    auto finding = finding_at(step, span, &track);
    std::string subject = describe_rank(report, step, track);
    if (whole_node) {
        finding.rank.reset();
        subject =
            fmt::format("All ranks on {}{} stand out. Rank {}", track.node,
                        report.is_scheduled() ? fmt::format(" (step {})", step.id.name()) : "", track.rank);
    }
    const char* time = track.useful.empty() ? "CPU time" : "useful CPU time";
    std::string comparison = fmt::format("{} while most ranks used none", time);
    if (work.median > 0) {
        finding.amount = work.cpu_s[rank] / work.median;
        finding.amount_unit = "ratio";
        comparison = fmt::format("{:.{}f} times the {} of the median rank", *finding.amount,
                                 *finding.amount < 1 ? 2 : 1, time);
    }
    finding.message = fmt::format("{} used {}, {}.", subject, comparison, describe_span(span));
    finding.remedy = whole_node ? "Check how work is split among nodes, and whether that node is healthy."
                                : "The busiest rank sets the pace. Split the work more evenly.";
    return finding;
}

/// `searches` is how many more findings may go through all the job's stacks.
Findings find_imbalance(const JobReport& report, const StepTimeline& step, const Thresholds& thresholds,
                        int& searches) {
    if (step.ranks.size() < 2 || !step.launched()) return {};
    const Workload work(step, thresholds);
    if (work.seconds <
        (step.tracks == Tracks::recorded_ranks ? min_recorded_s : thresholds.min_samples * step.interval_s))
        return {};

    Findings findings;
    for (const bool above : {true, false}) {
        const auto ranks = outlying_ranks(work, above, thresholds);
        if (ranks.empty()) continue;
        std::set<std::int64_t> usual;
        for (const RankTrack& track : step.ranks) usual.insert(track.rank);
        for (const std::size_t rank : ranks) usual.erase(step.ranks[rank].rank);
        const bool whole_node = fills_one_node(step, ranks);
        const bool too_many = !whole_node && ranks.size() > max_ranks_named;
        for (const std::size_t rank : std::span(ranks).first(whole_node || too_many ? 1 : ranks.size())) {
            Finding& finding = findings.emplace_back(imbalance_finding(report, step, work, rank, whole_node));
            if (above && searches-- > 0) {
                name_extra_work(finding, report, step, step.ranks[rank], usual,
                                work.without_serial_phases(work.span_of_difference(rank)));
            }
            if (too_many) {
                finding.message +=
                    fmt::format(" {} also did much {}.", count_of(ranks.size() - 1, "other rank"),
                                above ? "more" : "less");
            }
        }
    }
    if (findings.empty()) return {};
    work.add_price(findings.front());
    if (is_serial_throughout(step)) findings.front().clause = "one rank did nearly all the work";
    const bool is_alone = std::ranges::count_if(report.step_timelines(), &StepTimeline::launched) == 1;
    findings.front().message += describe_price(findings.front(),
                                               is_alone                ? "job"
                                               : report.is_scheduled() ? "step"
                                                                       : "command",
                                               !step.ranks.front().useful.empty());
    return findings;
}

Findings find(const JobReport& report, const Thresholds& thresholds) {
    Findings findings;
    int searches = 6;
    for (const auto& step : report.step_timelines()) {
        if (report.shows_work(step)) append(findings, find_imbalance(report, step, thresholds, searches));
    }
    append(findings, find_thread_imbalance(report, thresholds, thresholds[min_ratio]));
    return findings;
}

}  // namespace

extern const Rule rule{
    .code = "imbalance",
    .title = "Imbalance",
    .stake = Stake::loss,
    .clause = "its ranks had unequal work",
    .needs = {.profile = true},
    .thresholds = {&min_ratio, &min_deviations},
    .shaded = false,
    .find = find,
};

}  // namespace sextant::analysis::rules::imbalance
