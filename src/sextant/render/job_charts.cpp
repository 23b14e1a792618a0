#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/render/job_view.hpp"

namespace sextant::render {
namespace {

using analysis::Grid;
using analysis::JobReport;
using analysis::Timeline;
using table::Unit;

constexpr std::size_t most_heat_rows = 128;
constexpr std::size_t most_step_lanes = 10;

std::vector<double> edges_of(const Grid& grid) {
    std::vector<double> edges;
    for (std::size_t index = 0; index <= grid.count; ++index) edges.push_back(grid.edge(index));
    return edges;
}

/// Moves values to another grid, keeping the highest of those that overlap an interval.
template <typename Number>
void raise_onto(std::vector<double>& target, const Grid& to, const std::vector<Number>& values,
                const Grid& from) {
    target.resize(to.count, NAN);
    for (std::size_t index = 0; index < values.size(); ++index) {
        const double value = values[index];
        const std::size_t last = to.index_of(from.edge(index + 1) - 0.5);
        for (std::size_t place = to.index_of(from.edge(index)); place <= last; ++place) {
            if (value > target[place] || std::isnan(target[place])) target[place] = value;
        }
    }
}

/// Packs spans into as few lanes as they need; past the limit they overlap in the last.
void add_packed_lanes(std::vector<Lane>& lanes, const char* label, std::vector<Span> spans) {
    std::stable_sort(spans.begin(), spans.end(),
                     [](const Span& one, const Span& other) { return one.from < other.from; });
    const std::size_t first = lanes.size();
    for (auto& span : spans) {
        std::size_t lane = first;
        while (lane < lanes.size() && lane + 1 < first + most_step_lanes &&
               lanes[lane].spans.back().to > span.from + 1)
            ++lane;
        if (lane == lanes.size()) lanes.push_back({lane == first ? label : "", {}});
        lanes[lane].spans.push_back(std::move(span));
    }
}

void add_lanes_and_marks(TimeCharts& charts, const JobReport& report) {
    const auto& timeline = report.profile->timeline;
    std::vector<Span> steps;
    steps.reserve(timeline.steps.size());
    for (const auto& step : timeline.steps) {
        steps.push_back(
            {step.launched ? "step " + step.name : step.name, step.span.from, step.span.to, Tone::faint});
    }
    add_packed_lanes(charts.lanes, "Steps", std::move(steps));
    add_packed_lanes(charts.lanes, "Phases", phase_spans(timeline));

    std::vector<Span> found;
    for (const auto& finding : report.findings) {
        if (!finding.from_s || !finding.to_s) continue;
        const auto& rule = *finding.rule;
        Span span{std::string(rule.span_label.empty() ? rule.title : rule.span_label), *finding.from_s,
                  *finding.to_s, tone_of(finding.severity)};
        if (finding.rank) span.label = fmt::format("{}: rank {}", span.label, *finding.rank);
        if (rule.shaded) charts.marks.push_back(span);
        found.push_back(std::move(span));
    }
    add_packed_lanes(charts.lanes, "Findings", std::move(found));
}

/// A row is a rank, whichever step it ran in; many ranks share a row, which then shows their highest.
void add_heat_map(TimeCharts& charts, const Timeline& timeline, const char* title, Unit unit,
                  std::vector<float> analysis::RankTrack::* quantity) {
    std::vector<std::int64_t> ranks;
    for (const auto& step : timeline.steps) {
        for (const auto& track : step.ranks) ranks.push_back(track.rank);
    }
    std::sort(ranks.begin(), ranks.end());
    ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
    if (ranks.size() < 2) return;

    const std::size_t per_row = (ranks.size() + most_heat_rows - 1) / most_heat_rows;
    HeatMap map{title, unit, {}};
    for (std::size_t first = 0; first < ranks.size(); first += per_row) {
        const auto last = ranks[std::min(first + per_row, ranks.size()) - 1];
        map.rows.push_back(
            {per_row == 1 ? fmt::format("rank {}", last) : fmt::format("{}-{}", ranks[first], last),
             std::vector<double>(timeline.grid.count, NAN)});
    }
    for (const auto& step : timeline.steps) {
        if (!step.launched) continue;
        for (const auto& track : step.ranks) {
            const std::size_t place =
                std::lower_bound(ranks.begin(), ranks.end(), track.rank) - ranks.begin();
            raise_onto(map.rows[place / per_row].values, timeline.grid, track.*quantity, step.grid);
        }
    }
    charts.heat_maps.push_back(std::move(map));
}

void add_if_recorded(TimeCharts& charts, TimeChart chart) {
    std::erase_if(chart.curves, [](const Curve& curve) { return curve.values.empty(); });
    if (!chart.curves.empty()) charts.charts.push_back(std::move(chart));
}

/// Where an interval holds several samples, its mean alone would hide their peak.
std::vector<Curve> mean_and_peak(const analysis::Trace& trace) {
    if (largest(trace.peak) <= 1.02 * largest(trace.mean)) return {{"whole job", trace.mean}};
    return {{"mean", trace.mean}, {"peak", trace.peak}};
}

}  // namespace

TimeCharts job_charts(const JobReport& report) {
    TimeCharts charts;
    if (!report.profile) return charts;
    const auto& timeline = report.profile->timeline;
    const auto& run = report.last_run;
    add_if_recorded(charts, {"CPUs busy", Unit::none, mean_and_peak(timeline.cores), run.cpus, "allocated"});
    add_if_recorded(
        charts,
        {"Memory", Unit::bytes, {{"whole job", timeline.memory.peak}}, run.mem_alloc_bytes, "allocated"});
    if (run.gpus > 0.0 || largest(timeline.gpus.peak) > 0) {
        add_if_recorded(charts,
                        {"GPUs busy", Unit::none, mean_and_peak(timeline.gpus), run.gpus, "allocated"});
    }
    add_if_recorded(charts, {"I/O",
                             Unit::bytes_per_second,
                             {{"read", timeline.read_rate.peak}, {"written", timeline.write_rate.peak}}});
    add_if_recorded(charts,
                    {"Network", Unit::bytes_per_second, {{"sent by the nodes", timeline.network_rate.peak}}});
    add_if_recorded(charts, {"Power", Unit::watts, {{"whole nodes", timeline.power.peak}}});
    if (charts.charts.empty()) return charts;

    charts.edges = edges_of(timeline.grid);
    add_lanes_and_marks(charts, report);
    add_heat_map(charts, timeline, "CPUs busy by rank", Unit::none, &analysis::RankTrack::cores);
    add_heat_map(charts, timeline, "Memory by rank", Unit::bytes, &analysis::RankTrack::memory);
    return charts;
}

TimeCharts comparison_charts(const JobReport& a, const JobReport& b) {
    TimeCharts charts;
    if (!a.profile || !b.profile) return charts;
    const auto& one = a.profile->timeline;
    const auto& other = b.profile->timeline;
    const Grid grid = Grid::over(0, std::max(one.length_s, other.length_s),
                                 std::min(one.grid.width, other.grid.width), analysis::most_job_intervals);
    const auto overlay = [&](const char* title, Unit unit, analysis::Trace Timeline::* trace) {
        TimeChart chart{title, unit, {{"A", {}}, {"B", {}}}};
        raise_onto(chart.curves[0].values, grid, (one.*trace).peak, one.grid);
        raise_onto(chart.curves[1].values, grid, (other.*trace).peak, other.grid);
        if (largest(chart.curves[0].values) + largest(chart.curves[1].values) > 0)
            charts.charts.push_back(std::move(chart));
    };
    overlay("CPUs busy", Unit::none, &Timeline::cores);
    overlay("Memory", Unit::bytes, &Timeline::memory);
    overlay("GPUs busy", Unit::none, &Timeline::gpus);
    overlay("Read", Unit::bytes_per_second, &Timeline::read_rate);
    overlay("Written", Unit::bytes_per_second, &Timeline::write_rate);
    overlay("Power", Unit::watts, &Timeline::power);
    if (charts.charts.empty()) return charts;
    charts.edges = edges_of(grid);
    add_packed_lanes(charts.lanes, "A", phase_spans(one));
    add_packed_lanes(charts.lanes, "B", phase_spans(other));
    return charts;
}

}  // namespace sextant::render
