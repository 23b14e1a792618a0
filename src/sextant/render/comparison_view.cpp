#include "sextant/render/comparison_view.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/report/comparison.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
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

std::string side_heading(char letter, const JobReport& report) {
    return report.id.empty() ? std::string(1, letter) : fmt::format("{}: {}", letter, report.id);
}

/// A ratio under 1 is turned over: "0.0913x" says less than "11.0x as long".
std::vector<Tile> comparison_tiles(const analysis::Comparison& comparison) {
    std::vector<Tile> tiles;
    const auto times = [](double ratio) { return format_number(std::max(ratio, 1 / ratio)) + "x"; };
    if (const auto speedup = comparison.speedup) {
        const std::string change = times(*speedup) + (*speedup > 1 ? " as fast" : " as long");
        tiles.push_back({"B against A", *speedup == 1 ? "Same time" : change, "by elapsed time"});
    }
    if (const auto size = comparison.size_ratio) {
        tiles.push_back({comparison.size_unit, *size == 1 ? "Same" : times(*size) + " as many",
                         *size == 1 ? "in both" : (*size > 1 ? "in B as in A" : "in A as in B")});
    }
    if (const auto efficiency = comparison.parallel_efficiency) {
        tiles.push_back(
            {"Parallel efficiency", format_percent(*efficiency), "of the larger job", efficiency});
    }
    return tiles;
}

/// Empty if both jobs have a profile.
std::string missing_profiles(const JobReport& a, const JobReport& b) {
    if (!a.profile && !b.profile) return "Neither job has a profile or a recording, so there are no charts.";
    if (a.profile && b.profile) return {};
    return fmt::format("{} has no profile or recording, so only {} is drawn.",
                       a.profile ? "B (" + job_title(b) + ")" : "A (" + job_title(a) + ")",
                       a.profile ? 'A' : 'B');
}

}  // namespace

std::string side_name(char letter, const JobReport& report) {
    const std::string name = shorten(printable(report.run().name.view()), 24);
    return std::string(trim(fmt::format("{} {}", side_heading(letter, report), name)));
}

std::string comparison_screen(const JobReport& a, const JobReport& b, const table::WriterOptions& options) {
    const auto& terminal = options.terminal;
    const auto comparison = analysis::compare_jobs(a, b);
    std::string text;
    for (const auto& [letter, report] : {std::pair{"A  ", &a}, {"B  ", &b}}) {
        text += terminal.paint(letter + for_terminal(job_title(*report), terminal), Tone::strong) + '\n';
        text += wrap(for_terminal(job_outline(*report, options.zone).front(), terminal), "   ", 3, 80);
        text += wrap("Findings: " + finding_codes(*report), "   ", 3, 80);
    }
    text += '\n';
    for (const auto& sentence : comparison.verdict) text += wrap(sentence, "", 0, 80);
    const auto row = [](std::string_view label, std::string_view one, std::string_view other,
                        std::string_view ratio) {
        return fmt::format("{:<18} {:>15} {:>15} {:>11}", label, one, other, ratio);
    };
    text += '\n' +
            terminal.paint(row("", side_heading('A', a), side_heading('B', b), "B / A"), Tone::strong) + '\n';
    for (const auto& figure : figures_to_show(comparison)) {
        text += row(figure.label, side_text(figure, figure.a, figure.a_bound),
                    side_text(figure, figure.b, figure.b_bound), ratio_text(figure)) +
                '\n';
    }
    return text;
}

std::string comparison_page(const JobReport& a, const JobReport& b, const Sources& sources,
                            const Zone& zone) {
    const auto comparison = analysis::compare_jobs(a, b);
    Page page("Two jobs compared", fmt::format("A is {}. B is {}.", job_title(a), job_title(b)), sources);
    page.paragraph(fmt::format("{}", fmt::join(comparison.verdict, " ")));
    page.tiles(comparison_tiles(comparison));

    using Row = const ComparedFigure&;
    const table::Fields<ComparedFigure> fields{
        {{"Figure"}, [](Row row) { return row.label; }},
        {{side_name('A', a)}, [](Row row) { return side_text(row, row.a, row.a_bound); }},
        {{side_name('B', b)}, [](Row row) { return side_text(row, row.b, row.b_bound); }},
        {{"B / A"}, ratio_text},
    };
    page.section("Side by side");
    page.records("Last run of each job", fields, figures_to_show(comparison), zone);
    page.section("Over time");
    if (const auto missing = missing_profiles(a, b); !missing.empty()) page.paragraph(missing);
    const auto charts = comparison_charts(a, b);
    if (charts.charts.empty() && (a.profile || b.profile)) page.paragraph("No samples show any use.");
    page.time_charts(charts);
    for (const auto& [letter, report] : {std::pair{'A', &a}, {'B', &b}}) {
        page.section(side_name(letter, *report));
        page.paragraph(fmt::format("{}", fmt::join(job_outline(*report, zone), " ")));
        add_findings(page, *report, false);
    }
    return page.finish();
}

}  // namespace sextant::render
