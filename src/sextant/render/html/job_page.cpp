#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/query/columns/job.hpp"
#include "sextant/render/job_view.hpp"

namespace sextant::render {
namespace {

constexpr std::size_t max_page_rows = 2000;

/// Leaves out the columns that say nothing, and the rows that would make the page slow.
template <typename Record>
void add_trimmed_table(Page& page, const char* caption, table::Fields<Record> fields,
                       const std::vector<Record>& all, const Zone& zone) {
    if (all.empty()) return;
    const std::span<const Record> shown(all.data(), std::min(all.size(), max_page_rows));
    std::erase_if(fields, [&](const auto& field) {
        return std::none_of(shown.begin(), shown.end(), [&](const Record& record) {
            const auto cell = field.get(record);
            return field.column.type == table::Type::boolean ? cell.number() == 1.0 : cell.known();
        });
    });
    page.records(caption, fields, shown, zone);
    if (shown.size() < all.size()) {
        page.paragraph(
            fmt::format("{} left out; --table lists all.", count_of(all.size() - shown.size(), "more row")));
    }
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
        if (zoomable && finding.from_s && finding.to_s)
            notices.back().span = Span{"Show", *finding.from_s, *finding.to_s};
    }
    page.notices(notices);
}

std::string job_page(const analysis::JobReport& report, const Sources& sources, const Zone& zone) {
    Page page(job_title(report), fmt::format("{}", fmt::join(job_outline(report, zone), " ")), sources);
    auto tiles = efficiency_tiles(report);
    for (auto& tile : amount_tiles(report)) tiles.push_back(std::move(tile));
    page.tiles(tiles);
    for (const auto& hint : report.hints) page.paragraph(hint);

    const auto charts = job_charts(report);
    page.section("Findings");
    add_findings(page, report, !charts.charts.empty());
    if (!report.advice.requests.empty() || !report.advice.notes.empty()) {
        page.section("Next time");
        if (!report.advice.requests.empty()) page.code(request_lines(report.advice));
        page.paragraph(fmt::format("{}", fmt::join(report.advice.notes, " ")));
    }
    if (!charts.charts.empty()) {
        page.section("Over time");
        page.time_charts(charts);
    }
    if (!report.steps.empty()) page.section("Tables");
    add_trimmed_table(page, "Steps",
                      step_columns({"step", "name", "state", "nodes", "tasks", "start_s", "elapsed_s",
                                    "cpu_s", "cpu_efficiency", "mem_peak_bytes", "mem_peak_bound",
                                    "read_bytes", "written_bytes", "energy_j", "from_earlier_run"}),
                      report.steps, zone);
    if (report.profile)
        add_trimmed_table(page, "Nodes", query::node_report_fields(), report.profile->summary.nodes, zone);
    return page.finish();
}

}  // namespace sextant::render
