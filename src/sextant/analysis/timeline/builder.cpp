#include "sextant/analysis/timeline/builder.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

#include "sextant/analysis/robust.hpp"
#include "sextant/analysis/timeline/statistics.hpp"

namespace sextant::analysis {
namespace {

using profile::FieldId;

/// A power of two, so that edges are exact.
constexpr double fine_tick_s = 1.0 / 128;
constexpr std::size_t track_cell_budget = 1'000'000;
constexpr std::size_t min_track_intervals = 48;
constexpr std::size_t max_track_intervals = 1024;
constexpr float no_sample = std::numeric_limits<float>::quiet_NaN();

float narrowed(double value) {
    return static_cast<float>(std::min(value, 1e30));
}

float sum_known(float one, float other) {
    return std::isnan(one) ? other : (std::isnan(other) ? one : one + other);
}

float larger_known(float one, float other) {
    return other > one || std::isnan(one) ? other : one;
}

double usual_interval(std::span<const FineInstant> time, double tick_s) {
    std::vector<double> intervals;
    for (std::size_t row = 1; row < std::min<std::size_t>(time.size(), 64); ++row)
        intervals.push_back(time[row] - time[row - 1]);
    if (intervals.empty()) return 1;
    return tick_s * std::max(1.0, std::round(lower_quantile(intervals, 0.5) / tick_s));
}

void fit_grid(StepTimeline& step) {
    step.grid.count =
        static_cast<std::size_t>(std::max(1.0, std::ceil(step.span.length() / step.grid.width)));
}

/// A rank whose waiting is unknown would seem to work more than those whose waiting is left out.
void drop_useful_unless_all_have_it(StepTimeline& step) {
    const auto worked_unwatched = [](const RankTrack& track) {
        constexpr float idle_cpu_s = 0.5;
        return track.useful.empty() &&
               std::accumulate(track["cpu_s"].begin(), track["cpu_s"].end(), 0.0F, sum_known) > idle_cpu_s;
    };
    if (step.tracks != Tracks::recorded_ranks || std::ranges::none_of(step.ranks, worked_unwatched)) return;
    for (RankTrack& track : step.ranks) track.useful.clear();
}

/// Until now the tracks held amounts, which can be added when intervals are joined.
void turn_into_rates(StepTimeline& step, double tick_s) {
    fit_grid(step);
    std::vector<float> seconds(step.grid.count);
    for (std::size_t index = 0; index < seconds.size(); ++index)
        seconds[index] = narrowed(std::clamp(step.span.to - step.grid.edge(index), tick_s, step.grid.width));
    for (auto& track : step.ranks) {
        for (const FieldId id : profile::fields_by_rank()) {
            std::vector<float>& curve = track[id];
            curve.resize(step.grid.count, no_sample);
            if (adds_over_time(id->kind))
                std::ranges::transform(curve, seconds, curve.begin(), std::divides());
        }
        for (std::vector<float>* curve : {&track.useful, &track.queued}) {
            if (curve->empty()) continue;
            curve->resize(step.grid.count, no_sample);
            std::ranges::transform(*curve, seconds, curve->begin(), std::divides());
        }
    }
    std::ranges::stable_sort(step.ranks, {}, &RankTrack::rank);
}

}  // namespace

TimelineBuilder::TimelineBuilder(FineInstant origin, std::size_t task_count, bool fine_clock,
                                 double max_cells)
    : max_intervals_(std::clamp(track_cell_budget / std::max<std::size_t>(task_count, 1), min_track_intervals,
                                max_track_intervals)),
      tick_s_(fine_clock ? fine_tick_s : 1) {
    timeline_.origin = origin;
    for (const FieldId id : profile::charted_fields()) sums_[id] = TraceSum(tick_s_, max_cells);
}

std::size_t TimelineBuilder::begin_step(StepId id, FineInstant start, Tracks tracks) {
    auto& step = timeline_.steps.emplace_back();
    step.id = id;
    step.grid.start = std::max(0.0, start - timeline_.origin);
    step.span = {step.grid.start, step.grid.start};
    step.tracks = tracks;
    pieces_.clear();
    return current_ = timeline_.steps.size() - 1;
}

void TimelineBuilder::resume_step(std::size_t number) {
    if (std::exchange(current_, number) != number) pieces_.clear();
}

void TimelineBuilder::take_times(const profile::Samples& samples) {
    if (samples.time == times_) return;
    times_ = samples.time;
    const FineInstant origin = timeline_.origin;
    edges_.resize(times_.size());
    std::ranges::transform(times_, edges_.begin(), [&](FineInstant time) { return time - origin; });
    per_second_.resize(times_.size() - 1);
    longest_gap_ = {};
    for (std::size_t row = 1; row < times_.size(); ++row) {
        const TimeSpan span{edges_[row - 1], edges_[row]};
        per_second_[row - 1] = 1 / span.length();
        if (span.length() > longest_gap_.length()) longest_gap_ = span;
    }
    edges_.push_back(profile::end_of_levels(times_) - origin);
    pieces_.clear();
}

void TimelineBuilder::make_room(double until) {
    auto& step = timeline_.steps[current_];
    if (until > step.span.to) pieces_.clear();
    step.span.to = std::max(step.span.to, until);
    while (step.span.length() > step.grid.width * static_cast<double>(max_intervals_)) {
        step.grid.width *= 2;
        for (auto& track : step.ranks) {
            for (const FieldId id : profile::fields_by_rank())
                join_pairs(track[id], adds_over_time(id->kind) ? sum_known : larger_known);
            join_pairs(track.useful, sum_known);
            join_pairs(track.queued, sum_known);
        }
    }
    fit_grid(step);
}

void TimelineBuilder::cut_into_pieces() {
    const Grid& grid = timeline_.steps[current_].grid;
    std::size_t index = grid.index_of(edges_.front());
    for (std::size_t row = 1; row < times_.size(); ++row) {
        const TimeSpan span{edges_[row - 1], edges_[row]};
        for (double from = span.from; from < span.to;) {
            while (index + 1 < grid.count && grid.edge(index + 1) <= from) ++index;
            const double to = index + 1 < grid.count ? std::min(span.to, grid.edge(index + 1)) : span.to;
            pieces_.push_back(
                {row, index, from == span.from && to == span.to ? 1 : (to - from) / span.length()});
            from = to;
        }
    }
}

void TimelineBuilder::fill_curve(std::vector<float>& curve, bool is_amount,
                                 std::span<const double> values) const {
    const Grid& grid = timeline_.steps[current_].grid;
    curve.assign(grid.count, no_sample);
    if (values.empty()) return;
    if (is_amount) {
        for (const auto& [row, index, ratio] : pieces_)
            curve[index] = sum_known(curve[index], narrowed(ratio * values[row]));
        return;
    }
    curve[grid.index_of(edges_.front())] = narrowed(values.front());
    for (const Piece& piece : pieces_)
        curve[piece.index] = larger_known(curve[piece.index], narrowed(values[piece.row]));
}

// A level holds until the next sample; all else belongs to the time since the last.
TimelineBuilder::StepFunction TimelineBuilder::over_time(FieldId id, std::span<const double> values) {
    if (id->kind == profile::FieldKind::level && !id->looks_back) return {edges_, values};
    const auto edges = std::span(edges_).first(values.size());
    if (!adds_over_time(id->kind)) return {edges, values.subspan(1)};
    rates_.resize(per_second_.size());
    std::ranges::transform(values.subspan(1), per_second_, rates_.begin(), std::multiplies());
    return {edges, rates_};
}

void TimelineBuilder::add_task(std::int64_t rank, const std::string& node, const profile::Samples& samples) {
    if (samples.size() == 0) return;
    auto& step = timeline_.steps[current_];
    const double interval_s = usual_interval(samples.time, tick_s_);
    if (step.ranks.empty()) step.grid.width = step.interval_s = interval_s;
    if (samples.size() > 3) step.interval_s = std::max(step.interval_s, interval_s);
    take_times(samples);
    make_room(edges_[samples.size() - 1]);
    if (pieces_.empty()) cut_into_pieces();

    RankTrack& track = step.ranks.emplace_back(RankTrack{rank, node, samples.size(), longest_gap_});
    for (const FieldId id : profile::fields_by_rank())
        fill_curve(track[id], adds_over_time(id->kind), samples[id]);
    if (const auto useful = samples["useful_cpu_s"]; !useful.empty() && !std::isnan(profile::last_of(useful)))
        fill_curve(track.useful, true, useful);
    if (!samples["queued_s"].empty()) fill_curve(track.queued, true, samples["queued_s"]);
    for (const FieldId id : profile::charted_fields()) {
        if (samples[id].empty()) continue;
        const auto [edges, levels] = over_time(id, samples[id]);
        sums_[id].add(edges, levels);
    }
}

void TimelineBuilder::add_shared(const profile::SeriesRef& where, const profile::Samples& samples) {
    for (const FieldId id : profile::charted_fields()) {
        if (samples[id].empty()) continue;
        take_times(samples);
        make_room(edges_[samples.size() - 1]);
        const auto [edges, levels] = over_time(id, samples[id]);
        SpanSet& counted = coverage_.of(where, id);
        for (const auto& [from, to] : counted.missing({edges.front(), edges.back()})) {
            const auto first = std::ranges::upper_bound(edges, from) - 1;
            std::vector<double> fresh(first, std::ranges::lower_bound(edges, to) + 1);
            fresh.front() = from;
            fresh.back() = to;
            sums_[id].add(fresh, levels.subspan(first - edges.begin(), fresh.size() - 1));
        }
        counted.add({edges.front(), edges.back()});
    }
}

Timeline TimelineBuilder::finish() {
    auto& job = timeline_;
    double finest = std::numeric_limits<double>::infinity();
    for (auto& step : job.steps) {
        drop_useful_unless_all_have_it(step);
        turn_into_rates(step, tick_s_);
        job.length_s = std::max(job.length_s, step.span.to);
        if (!step.ranks.empty()) finest = std::min(finest, step.interval_s);
    }
    std::ranges::stable_sort(job.steps, {}, [](const StepTimeline& step) { return step.span.from; });
    job.grid = Grid::over(0, job.length_s, std::isfinite(finest) ? finest : 1, max_job_intervals);
    for (const FieldId id : profile::charted_fields()) job[id] = sums_[id].trace(job.grid, job.length_s);
    return std::move(job);
}

}  // namespace sextant::analysis
