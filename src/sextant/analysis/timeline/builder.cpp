#include "sextant/analysis/timeline/builder.hpp"

#include <limits>

#include "sextant/analysis/robust.hpp"

namespace sextant::analysis {
namespace {

constexpr std::size_t most_sum_cells = std::size_t{1} << 20U;
constexpr std::size_t track_cell_budget = 1'000'000;
constexpr std::size_t fewest_track_intervals = 48;
constexpr std::size_t most_track_intervals = 1024;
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

template <typename Value, typename Join>
void join_pairs(std::vector<Value>& values, Join join) {
    for (std::size_t index = 0; index < values.size(); index += 2) {
        values[index / 2] =
            index + 1 < values.size() ? join(values[index], values[index + 1]) : values[index];
    }
    values.resize((values.size() + 1) / 2);
}

double value_at(std::span<const double> column, std::size_t row) {
    return column.empty() ? NAN : column[row];
}

double usual_interval(std::span<const Instant> time) {
    std::vector<double> intervals;
    for (std::size_t row = 1; row < std::min<std::size_t>(time.size(), 64); ++row) {
        intervals.push_back(static_cast<double>(time[row] - time[row - 1]));
    }
    return std::max(1.0, lower_quantile(intervals, 0.5));
}

/// Until now the tracks held amounts, which can be added when intervals are joined.
void turn_into_rates(StepTimeline& step) {
    step.grid.count =
        static_cast<std::size_t>(std::max(1.0, std::ceil(step.span.length() / step.grid.width)));
    for (auto& track : step.ranks) {
        track.memory.resize(step.grid.count, no_sample);
        for (auto* values : {&track.cores, &track.read_rate, &track.write_rate}) {
            values->resize(step.grid.count, no_sample);
            for (std::size_t index = 0; index < values->size(); ++index) {
                (*values)[index] /=
                    narrowed(std::clamp(step.span.to - step.grid.edge(index), 1.0, step.grid.width));
            }
        }
    }
    std::stable_sort(step.ranks.begin(), step.ranks.end(),
                     [](const auto& one, const auto& other) { return one.rank < other.rank; });
}

}  // namespace

void TraceSum::add(std::int64_t from, std::int64_t to, double level) {
    if (!std::isfinite(level) || to <= 0) return;
    const auto cell = [this](std::int64_t time) {
        return static_cast<std::size_t>(std::max<std::int64_t>(time, 0)) >> shift_;
    };
    for (; cell(to) >= most_sum_cells; ++shift_) join_pairs(changes_, std::plus<>());
    if (cell(to) >= changes_.size()) changes_.resize(cell(to) + 1);
    changes_[cell(from)] += level;
    changes_[cell(to)] -= level;
}

Trace TraceSum::trace(const Grid& grid, double length_s) const {
    if (changes_.empty()) return {};
    Trace trace{std::vector<double>(grid.count), std::vector<double>(grid.count)};
    const double cell_s = std::ldexp(1.0, static_cast<int>(shift_));
    double level = 0;
    double highest = 0;
    for (std::size_t cell = 0; cell < changes_.size(); ++cell) {
        level += changes_[cell];
        highest = std::max(highest, level);
        // Adding and taking away the same levels leaves rounding dust.
        const double value = level > highest * 1e-9 ? level : 0;
        const double time = static_cast<double>(cell) * cell_s;
        const std::size_t index = grid.index_of(time);
        trace.peak[index] = std::max(trace.peak[index], value);
        if (time < length_s) trace.mean[index] += value * cell_s;
    }
    for (std::size_t index = 0; index < grid.count; ++index) {
        trace.mean[index] /= std::clamp(length_s - grid.edge(index), 1.0, grid.width);
    }
    return trace;
}

TimelineBuilder::TimelineBuilder(Instant origin, std::size_t task_count)
    : most_intervals_(std::clamp(track_cell_budget / std::max<std::size_t>(task_count, 1),
                                 fewest_track_intervals, most_track_intervals)) {
    timeline_.origin = origin;
}

void TimelineBuilder::begin_step(std::string name, bool launched, Instant start) {
    auto& step = timeline_.steps.emplace_back();
    step.name = std::move(name);
    step.launched = launched;
    step.grid.start = std::max(0.0, since_origin(start));
    step.span = {step.grid.start, step.grid.start};
}

void TimelineBuilder::make_room(double until) {
    auto& step = timeline_.steps.back();
    step.span.to = std::max(step.span.to, until);
    while (step.span.length() > step.grid.width * static_cast<double>(most_intervals_)) {
        step.grid.width *= 2;
        for (auto& track : step.ranks) {
            join_pairs(track.memory, larger_known);
            for (auto* amounts : {&track.cores, &track.read_rate, &track.write_rate})
                join_pairs(*amounts, sum_known);
        }
    }
    step.grid.count =
        static_cast<std::size_t>(std::max(1.0, std::ceil(step.span.length() / step.grid.width)));
}

void TimelineBuilder::add_task(const TaskSamples& task) {
    if (task.time.empty()) return;
    auto& step = timeline_.steps.back();
    if (step.ranks.empty()) step.grid.width = step.interval_s = usual_interval(task.time);
    if (task.time.size() > 3) step.interval_s = std::max(step.interval_s, usual_interval(task.time));
    make_room(since_origin(task.time.back()));

    RankTrack track{.rank = task.rank, .node = task.node, .samples = task.time.size()};
    fill_track(track, task);
    step.ranks.push_back(std::move(track));
    add_to_sums(task);
}

void TimelineBuilder::fill_track(RankTrack& track, const TaskSamples& task) const {
    const Grid& grid = timeline_.steps.back().grid;
    for (auto* values : {&track.cores, &track.memory, &track.read_rate, &track.write_rate}) {
        values->assign(grid.count, no_sample);
    }
    std::size_t index = grid.index_of(since_origin(task.time.front()));
    track.memory[index] = narrowed(value_at(task.memory, 0));
    for (std::size_t row = 1; row < task.time.size(); ++row) {
        const TimeSpan span{since_origin(task.time[row - 1]), since_origin(task.time[row])};
        if (span.length() > track.longest_gap.length()) track.longest_gap = span;
        for (double from = span.from; from < span.to;) {
            while (index + 1 < grid.count && grid.edge(index + 1) <= from) ++index;
            const double to = index + 1 < grid.count ? std::min(span.to, grid.edge(index + 1)) : span.to;
            const double share = from == span.from && to == span.to ? 1 : (to - from) / span.length();
            track.cores[index] = sum_known(track.cores[index], narrowed(share * value_at(task.cpu_s, row)));
            track.read_rate[index] =
                sum_known(track.read_rate[index], narrowed(share * value_at(task.read, row)));
            track.write_rate[index] =
                sum_known(track.write_rate[index], narrowed(share * value_at(task.written, row)));
            track.memory[index] = larger_known(track.memory[index], narrowed(value_at(task.memory, row)));
            from = to;
        }
    }
}

void TimelineBuilder::add_to_sums(const TaskSamples& task) {
    for (std::size_t row = 0; row < task.time.size(); ++row) {
        const std::int64_t time = task.time[row] - timeline_.origin;
        // A level holds until the next sample; an amount belongs to the time since the last.
        const std::int64_t next =
            row + 1 < task.time.size() ? task.time[row + 1] - timeline_.origin : time + 1;
        memory_.add(time, next, value_at(task.memory, row));
        if (row == 0) continue;
        const std::int64_t before = task.time[row - 1] - timeline_.origin;
        const double per_second = 1 / static_cast<double>(time - before);
        cores_.add(before, time, value_at(task.cpu_s, row) * per_second);
        read_.add(before, time, value_at(task.read, row) * per_second);
        written_.add(before, time, value_at(task.written, row) * per_second);
        gpus_.add(before, time, value_at(task.gpu, row));
    }
}

void TimelineBuilder::add_node_series(NodeSeries kind, const std::string& node, std::span<const Instant> time,
                                      std::span<const double> values) {
    if (time.empty() || values.empty()) return;
    make_room(since_origin(time.back()));
    auto& sum = kind == NodeSeries::power ? power_ : network_;
    SpanSet& recorded = recorded_[{kind, node}];
    const auto fresh = recorded.missing({time.front(), time.back()});
    recorded.add({time.front(), time.back()});
    for (const auto& [from, to] : fresh) {
        std::size_t row = std::upper_bound(time.begin(), time.end(), from) - time.begin();
        for (; row < time.size() && time[row - 1] < to; ++row) {
            const double seconds =
                kind == NodeSeries::power ? 1 : static_cast<double>(time[row] - time[row - 1]);
            sum.add(std::max(from, time[row - 1]) - timeline_.origin,
                    std::min(to, time[row]) - timeline_.origin, values[row] / seconds);
        }
    }
}

Timeline TimelineBuilder::finish() {
    auto& job = timeline_;
    double finest = std::numeric_limits<double>::infinity();
    for (auto& step : job.steps) {
        turn_into_rates(step);
        job.length_s = std::max(job.length_s, step.span.to);
        if (!step.ranks.empty()) finest = std::min(finest, step.interval_s);
    }
    std::stable_sort(job.steps.begin(), job.steps.end(),
                     [](const auto& one, const auto& other) { return one.span.from < other.span.from; });
    job.grid = Grid::over(0, job.length_s, std::isfinite(finest) ? finest : 1, most_job_intervals);
    job.cores = cores_.trace(job.grid, job.length_s);
    job.memory = memory_.trace(job.grid, job.length_s);
    job.read_rate = read_.trace(job.grid, job.length_s);
    job.write_rate = written_.trace(job.grid, job.length_s);
    job.network_rate = network_.trace(job.grid, job.length_s);
    job.power = power_.trace(job.grid, job.length_s);
    job.gpus = gpus_.trace(job.grid, job.length_s);
    return std::move(job);
}

}  // namespace sextant::analysis
