#include "sextant/render/html/usage_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <iterator>
#include <set>
#include <span>
#include <utility>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/query/columns/usage.hpp"
#include "sextant/render/usage_words.hpp"

namespace sextant::render {
namespace {

using analysis::UsageKey;
using analysis::UsageRow;
using table::Unit;

constexpr std::size_t usage_bars = 12;
constexpr std::size_t usage_table_rows = 2000;
constexpr std::size_t usage_folds = 300;

std::string usage_hours(accounting::Maybe<double> seconds) {
    return seconds ? format_number(*seconds / 3600) : "-";
}

Tile efficiency_tile(const char* label, const analysis::ResourceUse& use) {
    const auto ratio = use.measured.ratio();
    if (!ratio) return {label, "-", "not in these records", std::nullopt};
    const double measured = use.measured.allocated / use.allocated.value_or(use.measured.allocated);
    return {label, format_quantity(*ratio, Unit::fraction, bound_mark(use.bound())),
            fmt::format("measured on {} of hours", format_percent(measured)), ratio};
}

void add_capacity_tile(std::vector<Tile>& tiles, const char* label, const analysis::ResourceUse& use,
                       accounting::Maybe<double> capacity_s, const char* unit, std::string_view mark) {
    if (!use.allocated || capacity_s.value_or(0) <= 0) return;
    const double share = *use.allocated / *capacity_s;
    tiles.push_back({label, format_quantity(share, Unit::fraction, mark),
                     fmt::format("allocated, of {} {}", usage_hours(capacity_s), unit), share});
}

std::vector<Tile> usage_tiles(const UsageRow& total) {
    const auto marked_hours = [&](std::string_view column, accounting::Maybe<double> seconds) {
        return seconds ? format_quantity(*seconds / 3600, Unit::hours, query::usage_mark(column, total))
                       : "-";
    };
    std::vector<Tile> tiles{
        {"Jobs", format_count(total.jobs),
         total.has_states ? format_count(total.failed_jobs) + " failed" : "", std::nullopt},
        {"Core-hours", marked_hours("core_hours", total.cpu.allocated),
         usage_hours(total.failed_core_s) + " in failed jobs", std::nullopt},
        efficiency_tile("CPU efficiency", total.cpu),
        efficiency_tile("Memory efficiency", total.memory)};
    if (total.gpu.allocated.value_or(0) > 0) {
        const auto busy = total.gpu.measured.ratio();
        tiles.push_back(
            {"GPU-hours", marked_hours("gpu_hours", total.gpu.allocated),
             busy ? format_quantity(*busy, Unit::fraction, bound_mark(total.gpu.bound())) + " busy" : "",
             std::nullopt});
    }
    add_capacity_tile(tiles, "Of CPU capacity", total.cpu, total.capacity_s.cpu, "core-hours",
                      bound_mark(total.hours_bound));
    add_capacity_tile(tiles, "Of GPU capacity", total.gpu, total.capacity_s.gpu, "GPU-hours",
                      bound_mark(total.hours_bound));
    if (const auto billing_s = total.billing_s.amount())
        tiles.push_back({"Billing hours", marked_hours("billing_hours", billing_s)});
    if (const auto cost = total.cost.amount())
        tiles.push_back({"Cost", format_cost(*cost, query::usage_mark("cost", total))});
    if (const auto& [median, ninetieth, longest] = total.waits.percentiles; median) {
        tiles.push_back({"Median wait", format_duration(*median),
                         "90% within " + format_duration(ninetieth.value_or(0)), std::nullopt});
    }
    if (const auto& [median, ninetieth, longest] = total.eligible_waits.percentiles; median) {
        tiles.push_back({"Median wait once eligible", format_duration(*median),
                         "90% within " + format_duration(ninetieth.value_or(0)), std::nullopt});
    }
    if (total.energy_j.value_or(0) > 0)
        tiles.push_back({"Energy",
                         format_quantity(*total.energy_j, Unit::joules, query::usage_mark("energy_j", total)),
                         may_be_lower(total.energy_bound) ? "a shared node counts for each job on it" : "",
                         std::nullopt});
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

/// A chart of the users with the most of an amount in seconds.
struct UserChart {
    const char* title;
    double (*amount)(const UsageRow&);
};
constexpr auto use_charts = std::to_array<UserChart>({
    {"Core-hours allocated", [](const UsageRow& row) { return row.cpu.allocated.value_or(0); }},
    {"GPU-hours allocated", [](const UsageRow& row) { return row.gpu.allocated.value_or(0); }},
});
constexpr auto waste_charts = std::to_array<UserChart>({
    {"Idle CPUs, GPUs and memory together, in weighted hours",
     [](const UsageRow& row) { return row.weighted_waste_s.value_or(0); }},
    {"Core-hours left idle", [](const UsageRow& row) { return row.cpu.wasted.value_or(0); }},
    {"GPU-hours left idle", [](const UsageRow& row) { return row.gpu.wasted.value_or(0); }},
    {"Core-hours lost to failures and requeues", [](const UsageRow& row) { return row.lost_core_s(); }},
});

std::vector<const UsageRow*> rows_charted(const UserChart& chart, const std::vector<UsageRow>& rows) {
    std::vector<const UsageRow*> top;
    for (const UsageRow& row : rows) {
        if (chart.amount(row) > 0) top.push_back(&row);
    }
    std::ranges::stable_sort(top, std::greater(), [&](const UsageRow* row) { return chart.amount(*row); });
    top.resize(std::min(top.size(), usage_bars));
    return top;
}

std::string owner_label(const UsageRow& row) {
    return row.keys[0].empty() ? "(unknown)" : row.keys[0];
}

void add_user_charts(Page& page, std::span<const UserChart> charts, const std::vector<UsageRow>& users,
                     const Links& links) {
    for (const UserChart& each : charts) {
        BarChart chart{each.title, Unit::hours, {}, {}};
        for (const UsageRow* user : rows_charted(each, users))
            chart.bars.push_back({owner_label(*user), {each.amount(*user) / 3600}, {}});
        if (!chart.bars.empty()) page.bars(chart, links);
    }
}

BarChart wait_histogram(const analysis::Waits& waits) {
    BarChart chart{"Runs by time from submission to start", Unit::count, {}, {}};
    std::size_t shorter = 0;
    for (const auto& [label, seconds] : {std::pair{"< 10 s", 10},
                                         {"< 1 min", 60},
                                         {"< 10 min", 600},
                                         {"< 1 h", 3600},
                                         {"< 6 h", 6 * 3600},
                                         {"< 1 day", 24 * 3600},
                                         {"longer", INT32_MAX}}) {
        const std::size_t under = waits.count_under(seconds);
        chart.bars.push_back({label, {static_cast<double>(under - shorter)}, {}});
        shorter = under;
    }
    return chart;
}

BarChart size_histogram(const analysis::JobSizes& sizes) {
    BarChart chart{"Jobs by number of CPUs", Unit::count, {}, {}};
    for (const std::uint64_t count : sizes.counts) {
        const std::uint64_t most = std::uint64_t{1} << chart.bars.size();
        chart.bars.push_back({most <= 2 ? std::to_string(most) : fmt::format("{}-{}", (most / 2) + 1, most),
                              {static_cast<double>(count)},
                              {}});
    }
    if (sizes.unknown > 0) chart.bars.push_back({"unknown", {static_cast<double>(sizes.unknown)}, {}});
    return chart;
}

void add_user_rankings(Page& page, const query::UsageTable& table, const UsageRow& total,
                       const Links& links) {
    page.section("Users");
    if (table.rows.size() < table.all_rows) {
        page.paragraph(fmt::format("The charts show only {}. The figures above are of all.",
                                   table.describe_top("user")));
    }
    add_user_charts(page, use_charts, table.rows, links);
    page.section("Waste");
    if (!total.cpu.measured.ratio())
        page.paragraph("These records hold no CPU time, so idle hours are unknown.");
    const bool only_cpus = !total.gpu.wasted && !total.memory.wasted;
    if (!only_cpus) {
        page.paragraph(
            "Weighted hours are billing hours where a site has set weights. Otherwise they are core-hours, "
            "with a GPU as 32 cores and 8 GiB as one.");
    }
    add_user_charts(page, std::span(waste_charts).subspan(only_cpus ? 1 : 0), table.rows, links);
}

/// The users or accounts whose jobs are listed, the most wasteful first. The top of each chart is among them.
struct OwnerFolds {
    UsageKey key;
    std::vector<std::pair<const UsageRow*, const analysis::OwnerWaste*>> owners;
    std::size_t left_out = 0;
    Links links;
};

OwnerFolds owner_folds(const query::UsageTable& table, const query::UsageResult& result) {
    OwnerFolds folds{table.query.by.front()};
    // An account's jobs would bring back the users that --top left out.
    const query::UsageTable& asked = result.table;
    if (folds.key == UsageKey::account && asked.query.by == std::vector{UsageKey::user} &&
        asked.rows.size() < asked.all_rows)
        return folds;
    const auto& wastes = result.overview.wastes.at(folds.key);
    for (const UsageRow& row : table.rows) {
        const auto own = wastes.find(row.keys[0]);
        const bool is_named = folds.key == UsageKey::user || !row.keys[0].empty();
        if (is_named && own != wastes.end() && own->second.jobs.size() + own->second.largest_jobs.size() > 0)
            folds.owners.emplace_back(&row, &own->second);
    }
    std::ranges::stable_sort(folds.owners, [](const auto& first, const auto& second) {
        return analysis::wastes_more(*first.first, *second.first);
    });
    std::set<const UsageRow*> listed;
    for (const auto& charts :
         {std::span<const UserChart>(use_charts), std::span<const UserChart>(waste_charts)}) {
        for (const UserChart& chart : charts)
            std::ranges::copy(rows_charted(chart, table.rows), std::inserter(listed, listed.end()));
    }
    for (const auto& [row, waste] : folds.owners) {
        if (listed.size() < usage_folds) listed.insert(row);
    }
    folds.left_out =
        std::erase_if(folds.owners, [&](const auto& owner) { return !listed.contains(owner.first); });
    for (const auto& [row, waste] : folds.owners) {
        folds.links.emplace(owner_label(*row),
                            fmt::format("{}-{}", analysis::key_name(folds.key), folds.links.size() + 1));
    }
    return folds;
}

void add_owner_folds(Page& page, const OwnerFolds& folds, const Zone& zone) {
    if (folds.owners.empty()) return;
    const std::string_view kind = analysis::key_name(folds.key);
    page.section(fmt::format("Jobs by {}", kind));
    page.paragraph(wasteful_jobs_note);
    for (const auto& [row, waste] : folds.owners) {
        const std::string name = owner_label(*row);
        const bool wasted = !waste->jobs.empty();
        page.begin_fold(
            folds.links.at(name), name,
            fmt::format("{}: {}", count_of(row->jobs, "job"),
                        wasted ? describe_waste(*row) : "no waste is known, so these are the largest"));
        add_wasteful_jobs(page, name, folds.key, wasted ? waste->jobs : waste->largest_jobs, zone);
        page.end_fold();
    }
    if (folds.left_out > 0) {
        page.paragraph(fmt::format("Not listed, as they left less idle and are in no chart: {}.",
                                   count_of(folds.left_out, kind)));
    }
}

void add_suspect_nodes(Page& page, const query::UsageResult& result) {
    if (result.suspects.empty()) return;
    std::vector<std::string> lines;
    lines.reserve(result.suspects.size());
    for (const auto& suspect : result.suspects) lines.push_back(suspect.describe());
    page.section("Suspect nodes");
    page.list(lines);
}

}  // namespace

void add_wasteful_jobs(Page& page, const std::string& name, UsageKey owner,
                       const std::vector<analysis::WastefulJob>& jobs, const Zone& zone) {
    page.records("Jobs of " + name, query::wasteful_job_fields(owner, jobs), jobs, zone, {.has_prose = true});
}

void add_usage_tables(Page& page, const query::UsageTable& table, const Links& links) {
    const auto rows = std::span(table.rows).first(std::min(table.rows.size(), usage_table_rows));
    std::string by;
    for (const UsageKey key : table.query.by)
        by += fmt::format("{}{}", by.empty() ? "" : ", ", analysis::key_name(key));
    if (rows.size() < table.all_rows)
        by +=
            fmt::format(" (the first {} of {})", format_count(rows.size()), count_of(table.all_rows, "row"));
    const auto waste = query::brief_usage_fields(table.query, rows, query::UsageView::waste);
    std::vector<std::string> also = table.sorted_by;
    std::erase_if(also,
                  [&](const std::string& column) { return table::field_named(waste, column) != nullptr; });
    if (table.rows.size() < table.all_rows)
        page.paragraph(fmt::format("These are {}.", table.describe_top()));
    page.records("By " + by, query::brief_usage_fields(table.query, rows, query::UsageView::use, also), rows,
                 table.query.zone, {links});
    if (waste.size() > table.query.by.size())
        page.records("Waste by " + by, waste, rows, table.query.zone, {links});
}

std::string usage_page(const query::UsageResult& result, const Sources& sources) {
    const query::UsageOverview& overview = result.overview;
    const analysis::UsageQuery& query = result.table.query;
    const std::vector<Instant>& edges = overview.load.edges;
    Page page("Cluster usage",
              edges.empty() ? ""
                            : fmt::format("{} to {}", query.zone.format(edges.front(), "%Y-%m-%d"),
                                          query.zone.format(edges.back() - 1, "%Y-%m-%d")),
              sources);
    if (!overview.total) {
        page.paragraph("No job matches.");
        return page.finish();
    }
    const UsageRow& total = *overview.total;
    const std::array folds{owner_folds(overview.tables.at(0), result),
                           owner_folds(overview.tables.at(1), result)};
    page.tiles(usage_tiles(total));
    for (const std::string& remark : usage_remarks(total)) page.paragraph(remark);
    if (!query.rates.empty()) page.paragraph(describe_rates(query.rates));
    add_suspect_nodes(page, result);
    if (!overview.load.allocated_cpus.empty()) {
        page.section("Load");
        page.time_charts(load_charts(overview.load, query.zone));
    }
    add_user_rankings(page, overview.tables.front(), total, folds[0].links);
    page.section("Waits and sizes");
    if (total.waits.size() > 0) page.histogram(wait_histogram(total.waits));
    if (!overview.sizes.counts.empty()) page.histogram(size_histogram(overview.sizes));

    page.section("Tables");
    const auto add_tables = [&](const query::UsageTable& table) {
        const auto* const own = std::ranges::find(folds, table.query.by.front(), &OwnerFolds::key);
        add_usage_tables(page, table, own == folds.end() ? Links() : own->links);
    };
    add_tables(result.table);
    for (const query::UsageTable& table : overview.tables) {
        if (table.query.by != query.by && table.all_rows > 1) add_tables(table);
    }
    for (const OwnerFolds& each : folds) add_owner_folds(page, each, query.zone);
    return page.finish();
}

}  // namespace sextant::render
