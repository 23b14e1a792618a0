#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/query/columns/job.hpp"
#include "sextant/query/columns/marks.hpp"
#include "sextant/render/html/array_page.hpp"
#include "sextant/render/html/flame_graph.hpp"
#include "sextant/render/html/trimmed_table.hpp"
#include "sextant/render/job_view.hpp"
#include "sextant/render/recording_view.hpp"

namespace sextant::render {
namespace {

void add_figure_tiles(Page& page, const analysis::JobReport& report) {
    auto tiles = efficiency_tiles(report);
    for (auto& tile : amount_tiles(report)) tiles.push_back(std::move(tile));
    if (auto tile = kernel_tile(report)) tiles.push_back(std::move(*tile));
    page.tiles(tiles);
}

void add_output_lines(Page& page, const analysis::Diagnosis& output) {
    if (output.lines.empty() && output.unread.empty()) return;
    page.section("Output");
    page.paragraph(output.unread.empty() ? fmt::format("From {}:", output.path)
                                         : fmt::format("{} was not read: {}.", output.path, output.unread));
    if (!output.lines.empty()) page.code(output.lines);
}

void add_step_and_node_tables(Page& page, const analysis::JobReport& report, const Zone& zone) {
    if (report.is_scheduled())
        add_trimmed_table(page, "Steps",
                          step_columns({"step", "name", "state", "nodes", "tasks", "start_s", "elapsed_s",
                                        "cpu_s", "cpu_efficiency", "mem_peak_bytes", "read_bytes",
                                        "written_bytes", "energy_j", "from_earlier_run"}),
                          report.steps, "--table steps", zone);
    if (report.profile)
        add_trimmed_table(page, "Nodes", query::for_people(query::node_report_fields()),
                          report.profile->summary.nodes, "--table nodes", zone);
}

std::string flame_of(const analysis::JobReport& report) {
    if (!report.profile || report.recording() == nullptr || !report.recording()->cpu_stacks) return {};
    std::vector<std::int64_t> named;
    for (const auto& finding : report.findings) {
        if (finding.rank) named.push_back(*finding.rank);
    }
    return flame_json(*report.recording()->cpu_stacks, report.profile->timeline.origin, named);
}

}  // namespace

void add_findings(Page& page, const analysis::JobReport& report, bool zoomable) {
    if (report.findings.empty()) page.paragraph(report.verdict);
    std::vector<Notice> notices;
    const analysis::Finding* previous = nullptr;
    for (const auto& finding : report.findings) {
        // Findings with one remedy, such as the many phases of I/O, share a card.
        if (previous != nullptr && previous->rule == finding.rule && !finding.rank &&
            previous->severity == finding.severity && previous->remedy == finding.remedy) {
            notices.back().text += ' ' + finding.message;
            notices.back().span.reset();
            continue;
        }
        previous = &finding;
        notices.push_back({tone_of(finding.severity),
                           std::string(severity_name(finding.severity)),
                           std::string(finding.rule->title),
                           finding.message,
                           finding.remedy,
                           {}});
        if (zoomable && finding.from_s && finding.to_s) {
            notices.back().span = Span{"Show", *finding.from_s, *finding.to_s};
            notices.back().chart = finding.rule->shown_by->chart.title;
            notices.back().rank = finding.rank;
        }
    }
    page.notices(notices);
}

std::string job_page(const analysis::JobReport& report, const Sources& sources, const Zone& zone) {
    Page page(job_title(report), fmt::format("{}", fmt::join(job_outline(report, zone), " ")), sources);
    page.lead(report.headline);
    if (const auto asked = report.job_context.now; asked && is_active(report.row.state))
        page.paragraph(fmt::format("This is as {} had it at {}.", scheduler_of(report.run()).title,
                                   zone.format_clock(*asked)));
    if (report.array) add_task_outcomes(page, report, *report.array);
    add_figure_tiles(page, report);
    for (const auto& hint : report.hints) page.paragraph(hint);

    const auto charts = job_charts(report);
    page.section("Findings");
    add_findings(page, report, !charts.charts.empty());
    if (const auto& output = report.output) add_output_lines(page, *output);
    if (!report.advice.requests.empty() || !report.advice.notes.empty()) {
        page.section("Next time");
        if (!report.advice.requests.empty()) page.code(request_lines(report.advice));
        page.paragraph(fmt::format("{}", fmt::join(report.advice.notes, " ")));
    }
    if (!charts.charts.empty()) {
        page.section("Over time");
        page.time_charts(charts, flame_of(report));
    }
    add_recording_sections(page, report, zone);
    if (report.array) add_task_spreads(page, *report.array);
    for (const analysis::JobReport& part : report.parts) {
        page.section(fmt::format("Part {}", part.run().id.index));
        page.paragraph(fmt::format("{}", fmt::join(job_outline(part, zone), " ")));
        add_figure_tiles(page, part);
        page.time_charts(job_charts(part), flame_of(part));
        add_recording_sections(page, part, zone);
        add_step_and_node_tables(page, part, zone);
    }
    if (report.parts.empty() && !report.steps.empty()) {
        page.section("Tables");
        add_step_and_node_tables(page, report, zone);
    }
    return page.finish();
}

}  // namespace sextant::render
