#include "sextant/render/html/usage_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "sextant/analysis/usage/cluster_load.hpp"
#include "sextant/analysis/usage/totals.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/query/columns/usage.hpp"
#include "sextant/render/html/page.hpp"

namespace sextant::render {
namespace {

using analysis::UsageKey;
using analysis::UsageRow;
using table::Unit;

constexpr std::size_t usage_bars = 12;
constexpr std::size_t usage_table_rows = 2000;

std::string usage_hours(accounting::Maybe<double> seconds) {
    return seconds ? format_number(*seconds / 3600) : "-";
}

Tile efficiency_tile(const char* label, const analysis::ResourceUse& use) {
    const auto ratio = use.measured.ratio();
    if (!ratio) return {label, "-", "not in these records", std::nullopt};
    const double measured = use.measured.allocated / use.allocated.value_or(use.measured.allocated);
    return {label, fmt::format("{}{}", bound_mark(use.bound()), format_percent(*ratio)),
            fmt::format("measured on {} of hours", format_percent(measured)), ratio};
}

std::vector<Tile> usage_tiles(const UsageRow& total) {
    std::vector<Tile> tiles{{"Jobs", format_count(total.jobs), "", std::nullopt},
                            {"Core-hours", usage_hours(total.cpu.allocated),
                             usage_hours(total.failed_core_s) + " in failed jobs", std::nullopt},
                            efficiency_tile("CPU efficiency", total.cpu),
                            efficiency_tile("Memory efficiency", total.memory)};
    if (total.gpu.allocated.value_or(0) > 0) {
        const auto busy = total.gpu.measured.ratio();
        tiles.push_back(
            {"GPU-hours", usage_hours(total.gpu.allocated),
             busy ? fmt::format("{}{} busy", bound_words(total.gpu.bound()), format_percent(*busy)) : "",
             std::nullopt});
    }
    if (const auto& [median, ninetieth, longest] = total.waits.percentiles; median) {
        tiles.push_back({"Median wait", format_duration(*median),
                         "90% within " + format_duration(ninetieth.value_or(0)), std::nullopt});
    }
    if (const auto& [median, ninetieth, longest] = total.eligible_waits.percentiles; median) {
        tiles.push_back({"Median wait once eligible", format_duration(*median),
                         "90% within " + format_duration(ninetieth.value_or(0)), std::nullopt});
    }
    if (total.energy_j.value_or(0) > 0)
        tiles.push_back({"Energy", format_metric(*total.energy_j, "J"), "", std::nullopt});
    return tiles;
}

TimeCharts load_charts(const analysis::Load& load, const Zone& zone) {
    TimeCharts charts;
    charts.calendar = true;
    for (const Instant edge : load.edges) {
        // The axis shows the wall clock, but must not run backwards when the clock does.
        const auto clock = static_cast<double>(edge + zone.offset_at(edge));
        charts.edges.push_back(charts.edges.empty() ? clock : std::max(clock, charts.edges.back() + 1));
    }
    charts.charts.push_back({"CPUs", Unit::none, {{"Allocated", load.allocated_cpus}}, std::nullopt, {}});
    if (!load.used_cpus.empty())
        charts.charts.back().curves.push_back({"Busy, where measured", load.used_cpus});
    if (!load.allocated_gpus.empty()) {
        charts.charts.push_back({"GPUs", Unit::none, {{"Allocated", load.allocated_gpus}}, std::nullopt, {}});
    }
    return charts;
}

/// The users with the most of an amount in seconds.
void add_user_ranking(Page& page, const char* title, const std::vector<UsageRow>& users,
                      double (*amount)(const UsageRow&)) {
    BarChart chart{title, Unit::hours, {}, {}};
    for (const UsageRow& user : users) {
        if (amount(user) > 0)
            chart.bars.push_back(
                {user.keys[0].empty() ? "(unknown)" : user.keys[0], {amount(user) / 3600}, {}});
    }
    std::stable_sort(chart.bars.begin(), chart.bars.end(),
                     [](const Bar& first, const Bar& second) { return first.parts[0] > second.parts[0]; });
    chart.bars.resize(std::min(chart.bars.size(), usage_bars));
    if (!chart.bars.empty()) page.bars(chart);
}

BarChart wait_histogram(const std::vector<std::int32_t>& waits) {
    constexpr std::array<double, 6> edges{10, 60, 600, 3600, 6 * 3600, 24 * 3600};
    BarChart chart{"Runs by time from submission to start", Unit::count, {}, {}};
    for (const char* label : {"< 10 s", "< 1 min", "< 10 min", "< 1 h", "< 6 h", "< 1 day", "longer"}) {
        chart.bars.push_back({label, {0}, {}});
    }
    for (const std::int32_t wait : waits) {
        ++chart
              .bars[static_cast<std::size_t>(std::upper_bound(edges.begin(), edges.end(), wait) -
                                             edges.begin())]
              .parts[0];
    }
    return chart;
}

BarChart size_histogram(std::span<const accounting::Job> jobs) {
    BarChart chart{"Jobs by number of CPUs", Unit::count, {}, {}};
    for (const auto& job : jobs) {
        const int cpus = job.last().cpus.value_or(0);
        if (cpus <= 0) continue;
        const auto bin = static_cast<std::size_t>(std::bit_width(static_cast<unsigned>(cpus - 1)));
        while (chart.bars.size() <= bin) {
            const std::uint64_t most = std::uint64_t{1} << chart.bars.size();
            chart.bars.push_back(
                {most <= 2 ? std::to_string(most) : fmt::format("{}-{}", (most / 2) + 1, most), {0}, {}});
        }
        ++chart.bars[bin].parts[0];
    }
    return chart;
}

void add_usage_table(Page& page, const analysis::UsageQuery& query, const std::vector<UsageRow>& rows) {
    std::string caption;
    for (const UsageKey key : query.by)
        caption += (caption.empty() ? "By " : ", ") + query::key_column(key).name;
    if (rows.size() > usage_table_rows) {
        caption += fmt::format(" (the first {} of {})", format_count(usage_table_rows),
                               count_of(rows.size(), "row"));
    }
    page.records(caption, query::brief_usage_fields(query.by, rows),
                 std::span(rows).first(std::min(rows.size(), usage_table_rows)), query.zone);
}

void add_user_rankings(Page& page, const std::vector<UsageRow>& users, const UsageRow& total) {
    using Row = const UsageRow&;
    page.section("Users");
    add_user_ranking(page, "Core-hours allocated", users,
                     [](Row row) { return row.cpu.allocated.value_or(0); });
    add_user_ranking(page, "GPU-hours allocated", users,
                     [](Row row) { return row.gpu.allocated.value_or(0); });
    page.section("Waste");
    if (!total.cpu.measured.ratio())
        page.paragraph("These records hold no CPU time, so idle hours are unknown.");
    add_user_ranking(page, "Core-hours left idle", users, [](Row row) { return row.cpu.wasted.value_or(0); });
    add_user_ranking(page, "GPU-hours left idle", users, [](Row row) { return row.gpu.wasted.value_or(0); });
    add_user_ranking(page, "Core-hours lost to failures and requeues", users,
                     [](Row row) { return row.failed_core_s.value_or(0) + row.requeued_core_s.value_or(0); });
}

}  // namespace

std::string usage_page(std::span<const accounting::Job> jobs, const analysis::UsageQuery& query,
                       const std::vector<UsageRow>& rows, unsigned threads, const Sources& sources) {
    constexpr std::size_t load_intervals = 600;
    const auto query_by = [&](std::vector<UsageKey> by) {
        return analysis::UsageQuery{std::move(by), query.since, query.until, query.zone};
    };
    const auto load = analysis::load_over_time(jobs, query, load_intervals);
    Page page("Cluster usage",
              load.edges.empty() ? ""
                                 : fmt::format("{} to {}", query.zone.format(load.edges.front(), "%Y-%m-%d"),
                                               query.zone.format(load.edges.back() - 1, "%Y-%m-%d")),
              sources);
    const auto totals = analysis::total_usage(jobs, query_by({}), threads);
    if (totals.empty()) {
        page.paragraph("No job matches.");
        return page.finish();
    }
    const UsageRow& total = totals.front();
    page.tiles(usage_tiles(total));
    if (total.suspect_runs > 0)
        page.paragraph(fmt::format("Values that cannot be true were left out of {}.",
                                   count_of(total.suspect_runs, "run")));
    if (!load.allocated_cpus.empty()) {
        page.section("Load");
        page.time_charts(load_charts(load, query.zone));
    }
    add_user_rankings(page, analysis::total_usage(jobs, query_by({UsageKey::user}), threads), total);
    page.section("Waits and sizes");
    if (!total.waits.seconds.empty()) page.histogram(wait_histogram(total.waits.seconds));
    if (const BarChart sizes = size_histogram(jobs); !sizes.bars.empty()) page.histogram(sizes);

    page.section("Tables");
    add_usage_table(page, query, rows);
    for (const UsageKey key :
         {UsageKey::user, UsageKey::account, UsageKey::partition, UsageKey::cluster, UsageKey::state}) {
        const auto other = query_by({key});
        if (other.by == query.by) continue;
        const auto other_rows = analysis::total_usage(jobs, other, threads);
        if (other_rows.size() > 1) add_usage_table(page, other, other_rows);
    }
    return page.finish();
}

}  // namespace sextant::render
