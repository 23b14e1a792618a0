#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/render/job_view.hpp"
#include "sextant/render/terminal/text_chart.hpp"

namespace sextant::render {
namespace {

using analysis::ComparedFigure;
using analysis::JobReport;

std::vector<ComparedFigure> figures_to_show(const analysis::Comparison& comparison) {
    auto figures = comparison.figures;
    std::erase_if(figures,
                  [](const ComparedFigure& figure) { return !(figure.a > 0.0) && !(figure.b > 0.0); });
    return figures;
}

std::string side_text(const ComparedFigure& figure, std::optional<double> value, analysis::Bound bound) {
    return std::string(value ? bound_mark(bound) : "") + format_quantity(value.value_or(NAN), figure.unit);
}

std::string ratio_text(const ComparedFigure& figure) {
    const auto ratio = figure.ratio();
    const bool exact = (figure.a_bound | figure.b_bound) == analysis::Bound::exact;
    return ratio ? (exact ? "" : "~") + format_number(*ratio) + "x" : "-";
}

std::string finding_codes(const JobReport& report) {
    std::vector<std::string_view> names;
    for (const auto& finding : report.findings) {
        if (names.empty() || names.back() != finding.rule->code) names.push_back(finding.rule->code);
    }
    return names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

std::string comparison_screen(const JobReport& a, const JobReport& b, const table::WriterOptions& options) {
    const auto& terminal = options.terminal;
    const auto comparison = analysis::compare_jobs(a, b);
    std::string text;
    for (const auto& [letter, report] : {std::pair{"A  ", &a}, {"B  ", &b}}) {
        text += terminal.paint(letter + for_terminal(job_title(*report), terminal), Tone::strong) + '\n';
        text += wrap(for_terminal(job_outline(*report, options.zone).front(), terminal), "   ", 3, 80);
        text += wrap("Findings: " + finding_codes(*report), "   ", 3, 80);
    }
    const auto row = [](std::string_view label, std::string_view one, std::string_view other,
                        std::string_view ratio) {
        return fmt::format("{:<18}{:>12}{:>12}{:>12}", label, one, other, ratio);
    };
    text += '\n' + terminal.paint(row("", "A", "B", "B / A"), Tone::strong) + '\n';
    for (const auto& figure : figures_to_show(comparison)) {
        text += row(figure.label, side_text(figure, figure.a, figure.a_bound),
                    side_text(figure, figure.b, figure.b_bound), ratio_text(figure)) +
                '\n';
    }
    text += '\n';
    for (const auto& sentence : comparison.verdict) text += wrap(sentence, "", 0, 80);
    return text;
}

std::string comparison_page(const JobReport& a, const JobReport& b, const Sources& sources,
                            const Zone& zone) {
    const auto comparison = analysis::compare_jobs(a, b);
    Page page("Two jobs compared", fmt::format("A is {}. B is {}.", job_title(a), job_title(b)), sources);
    std::vector<Tile> tiles;
    if (comparison.speedup)
        tiles.push_back({"Speed-up", format_number(*comparison.speedup) + "x", "A's time over B's"});
    if (comparison.size_ratio)
        tiles.push_back({"Size", format_number(*comparison.size_ratio) + "x",
                         "B's " + comparison.size_unit + " over A's"});
    if (const auto efficiency = comparison.parallel_efficiency) {
        tiles.push_back(
            {"Parallel efficiency", format_percent(*efficiency), "of the larger job", efficiency});
    }
    page.tiles(tiles);
    page.paragraph(fmt::format("{}", fmt::join(comparison.verdict, " ")));

    using table::Type;
    using table::Unit;
    using Row = const ComparedFigure&;
    const table::Fields<ComparedFigure> fields{
        {{"Figure"}, [](Row row) { return row.label; }},
        {{"A"}, [](Row row) { return side_text(row, row.a, row.a_bound); }},
        {{"B"}, [](Row row) { return side_text(row, row.b, row.b_bound); }},
        {{"B / A", Type::real, Unit::none}, [](Row row) { return row.ratio(); }},
    };
    page.section("Side by side");
    page.records("Last run of each job", fields, figures_to_show(comparison), zone);
    if (const auto charts = comparison_charts(a, b); !charts.charts.empty()) {
        page.section("Over time");
        page.time_charts(charts);
    }
    page.section("Findings of A");
    add_findings(page, a, false);
    page.section("Findings of B");
    add_findings(page, b, false);
    return page.finish();
}

}  // namespace sextant::render
