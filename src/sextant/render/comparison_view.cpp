#include "sextant/render/comparison_view.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/stacks/function_use.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/query/columns/compare.hpp"
#include "sextant/render/terminal/text_chart.hpp"
#include "sextant/table/bound_key.hpp"
#include "sextant/table/text_writer.hpp"

namespace sextant::render {
namespace {

using analysis::ComparedFigure;
using analysis::ComparedRun;
using analysis::Comparison;
using analysis::FunctionChange;
using analysis::JobReport;

constexpr std::size_t comparison_width = 80;

std::vector<ComparedFigure> figures_to_show(const Comparison& comparison) {
    auto figures = comparison.figures;
    std::erase_if(figures, [](const ComparedFigure& figure) {
        double usual = figure.name == "nodes" || figure.name == "ranks" || figure.name == "threads" ? 1 : 0;
        if (figure.name == "queued_share") usual = 0.01;
        return !(figure.a > usual) && !(figure.b > usual);
    });
    return figures;
}

std::string side_text(const ComparedFigure& figure, std::optional<double> value, analysis::Bound bound) {
    if (figure.unit == table::Unit::hours && value > 0.0 && value < 0.001) return "under 0.001";
    return format_quantity(value.value_or(NAN), figure.unit, value ? bound_mark(bound) : "");
}

std::string ratio_text(const ComparedFigure& figure) {
    const auto ratio = figure.ratio();
    const bool exact = (figure.a_bound | figure.b_bound) == analysis::Bound::exact;
    if (ratio > 0.0 && ratio < 0.01) return "under 0.01x";
    return ratio ? (exact ? "" : "~") + format_number(*ratio) + "x" : "-";
}

std::string finding_titles(const JobReport& report) {
    std::vector<std::string_view> titles;
    for (const auto& finding : report.findings) {
        if (std::ranges::count(titles, finding.rule->title) == 0) titles.push_back(finding.rule->title);
    }
    return fmt::format("{}", fmt::join(titles, "; "));
}

std::string side_heading(const ComparedRun& run) {
    return run.report->id.empty() ? run.letter : fmt::format("{}: {}", run.letter, run.report->id);
}

/// The end of a path tells runs apart.
std::string short_input(const ComparedRun& run, std::size_t width) {
    std::string_view input = run.input;
    if (input.size() > 1 && input.ends_with('/')) input.remove_suffix(1);
    if (input.size() <= width) return printable(input);
    input.remove_prefix(input.size() - width + 3);
    while (!input.empty() && !decode_utf8(input).valid) input.remove_prefix(1);
    return "..." + printable(input);
}

/// Runs outside Slurm have no id, and often the same name.
std::string run_title(const ComparedRun& run) {
    const std::string title = job_title(*run.report);
    return run.report->id.empty() ? fmt::format("{}, in {}", title, short_input(run, 40)) : title;
}

/// A ratio under 1 is turned over: "0.0913x" says less than "11.0x as long".
std::vector<Tile> comparison_tiles(const Comparison& comparison) {
    std::vector<Tile> tiles;
    const auto times = [](double ratio) { return format_number(std::max(ratio, 1 / ratio)) + "x"; };
    if (const auto speedup = comparison.speedup) {
        const std::string change = times(*speedup) + (*speedup > 1 ? " as fast" : " as long");
        tiles.push_back({"B against A", *speedup == 1 ? "Same time" : change, "by elapsed time"});
    }
    if (const auto size = comparison.size_ratio) {
        tiles.push_back({comparison.unit + "s", *size == 1 ? "Same" : times(*size) + " as many",
                         *size == 1 ? "in both" : (*size > 1 ? "in B as in A" : "in A as in B")});
    }
    if (const auto efficiency = comparison.efficiency_to_show()) {
        tiles.push_back(
            {"Parallel efficiency", format_percent(*efficiency), "of the larger job", efficiency});
    }
    return tiles;
}

/// Empty if all jobs have a profile.
std::string missing_profiles(const Comparison& comparison) {
    std::vector<std::string> lacking;
    for (const ComparedRun& run : comparison.runs) {
        if (!run.report->profile && run.report->parts.empty())
            lacking.push_back(fmt::format("{} ({})", run.letter, run_title(run)));
    }
    if (lacking.size() == comparison.runs.size()) {
        return fmt::format("{} job has a profile or a recording, so there are no charts.",
                           comparison.is_study() ? "No" : "Neither");
    }
    if (lacking.empty()) return {};
    return fmt::format("{} {} no profile or recording to draw.", fmt::join(lacking, ", "),
                       lacking.size() > 1 ? "have" : "has");
}

std::vector<ComparedRun> runs_by_size(const Comparison& comparison) {
    std::vector<ComparedRun> runs = comparison.runs;
    std::ranges::stable_sort(runs, {}, &ComparedRun::size);
    return runs;
}

/// Without those that no run has.
table::Fields<ComparedRun> study_columns(const Comparison& comparison, std::size_t input_width) {
    table::Fields<ComparedRun> fields{{{"Run"}, [input_width](const ComparedRun& run) {
                                           return run.letter + ' ' + short_input(run, input_width);
                                       }}};
    const bool by_gpus = comparison.unit == "GPU";
    for (const char* name : {"ranks", "threads", "size", "elapsed_s", "speedup", "efficiency", "mpi_share",
                             by_gpus ? "gpu_hours" : "core_hours"}) {
        auto field = *table::field_named(query::compared_run_fields(), name);
        if (field.column.name == "size") field.column.heading = comparison.unit + "s";
        if (field.column.name == "efficiency") field.column.heading = "Eff";
        if (field.column.unit == table::Unit::hours) field.column.heading = by_gpus ? "GPU-h" : "Core-h";
        if (std::ranges::any_of(comparison.runs,
                                [&](const ComparedRun& run) { return field.get(run).known(); }))
            fields.push_back(std::move(field));
    }
    fields.push_back({{"Note"}, [](const ComparedRun& run) {
                          if (run.doubt == analysis::RunDoubt::waited && run.queued_share >= 0.01)
                              return fmt::format("waited {:.0f}%", 100 * run.queued_share.value_or(0));
                          return std::string(run.is_best ? "best" : doubt_name(run.doubt));
                      }});
    return fields;
}

table::Fields<FunctionChange> change_columns(const FunctionChange& first, std::size_t name_width) {
    using Row = const FunctionChange&;
    using table::Type;
    using table::Unit;
    return {
        {{"Function"}, [name_width](Row row) { return shorten(printable(row.frame.function), name_width); }},
        {{"Place"},
         [name_width](Row row) { return shorten(analysis::describe_home(row.frame), name_width * 2 / 3); }},
        {{first.run_before, Type::real, Unit::seconds}, [](Row row) { return row.before.value; }},
        {{first.run_after, Type::real, Unit::seconds}, [](Row row) { return row.after.value; }},
        {{"Change"},
         [](Row row) {
             if (row.change == "serial") return std::string("serial");
             return (row.difference_s() > 0 ? "+" : "") + format_duration(row.difference_s());
         }},
    };
}

std::string functions_text(const analysis::FunctionChanges& changes, const table::WriterOptions& options) {
    constexpr std::size_t most_shown = 10;
    if (changes.rows.empty())
        return changes.remark.empty() ? "" : '\n' + wrap(changes.remark, "", 0, comparison_width);
    const auto fields = change_columns(changes.rows.front(), 30);
    const auto shown = std::span(changes.rows).first(std::min(most_shown, changes.rows.size()));
    std::string text = '\n' + options.terminal.paint(changes.heading, Tone::strong) + '\n' +
                       table::render_text(schema_of(fields), batch_of(fields, shown), options);
    if (shown.size() < changes.rows.size())
        text +=
            fmt::format("And {} more; --table functions lists all.\n", changes.rows.size() - shown.size());
    return text;
}

std::string verdict_text(const Comparison& comparison) {
    std::string text;
    for (const auto& sentence : comparison.verdict) text += wrap(sentence, "", 0, comparison_width);
    return text;
}

std::string study_text(const Comparison& comparison, const table::WriterOptions& options) {
    const auto fields = study_columns(comparison, 12);
    return verdict_text(comparison) + '\n' +
           table::render_text(schema_of(fields), batch_of(fields, runs_by_size(comparison)), options);
}

std::string pair_text(const Comparison& comparison, const table::WriterOptions& options) {
    const auto& terminal = options.terminal;
    std::string text = verdict_text(comparison) + '\n';
    for (const ComparedRun& run : comparison.runs) {
        text +=
            terminal.paint(run.letter + "  " + for_terminal(run_title(run), terminal), Tone::strong) + '\n';
        text += wrap(for_terminal(job_outline(*run.report, options.zone).front(), terminal), "   ", 3,
                     comparison_width);
        if (!run.report->findings.empty())
            text += wrap("Findings: " + finding_titles(*run.report), "   ", 3, comparison_width);
    }
    const auto row = [](std::string_view label, std::string_view one, std::string_view other,
                        std::string_view ratio) {
        return fmt::format("{:<18} {:>15} {:>15} {:>11}", label, one, other, ratio);
    };
    const std::string head =
        row("", side_heading(comparison.runs[0]), side_heading(comparison.runs[1]), "B / A");
    std::string rows;
    for (const auto& figure : figures_to_show(comparison)) {
        rows += row(figure.label, side_text(figure, figure.a, figure.a_bound),
                    side_text(figure, figure.b, figure.b_bound), ratio_text(figure)) +
                '\n';
    }
    if (const std::string key = table::BoundKey().add_from(rows).words(); !key.empty())
        rows += terminal.paint(key, Tone::faint) + '\n';
    return text + '\n' + terminal.paint(head, Tone::strong) + '\n' + rows;
}

void add_pair(Page& page, const Comparison& comparison, const Zone& zone) {
    page.paragraph(fmt::format("{}", fmt::join(comparison.verdict, " ")));
    page.tiles(comparison_tiles(comparison));
    using Row = const ComparedFigure&;
    const table::Fields<ComparedFigure> fields{
        {{"Figure"}, [](Row row) { return row.label; }},
        {{side_name(comparison.runs[0])}, [](Row row) { return side_text(row, row.a, row.a_bound); }},
        {{side_name(comparison.runs[1])}, [](Row row) { return side_text(row, row.b, row.b_bound); }},
        {{"B / A"}, ratio_text},
    };
    page.section("Side by side");
    page.records("Last run of each job", fields, figures_to_show(comparison), zone);
}

void add_study(Page& page, const Comparison& comparison, const Zone& zone) {
    page.lead(comparison.verdict.front());
    page.paragraph(fmt::format("{}", fmt::join(std::span(comparison.verdict).subspan(1), " ")));
    page.section("Runs");
    const std::vector<ComparedRun> runs = runs_by_size(comparison);
    page.records("By size, if all did the same work", study_columns(comparison, 40), runs, zone);
    const bool by_gpus = comparison.unit == "GPU";
    BarChart time{"Time", table::Unit::seconds};
    BarChart cost{by_gpus ? "Cost, in GPU-hours" : "Cost, in core-hours", table::Unit::hours};
    for (const ComparedRun& run : runs) {
        std::string label = run.letter;
        if (run.size) label += ": " + count_of(std::llround(*run.size), comparison.unit);
        if (run.doubt != analysis::RunDoubt::none) label += fmt::format(" ({})", doubt_name(run.doubt));
        time.bars.push_back({label, {run.elapsed_s.value_or(NAN)}});
        cost.bars.push_back(
            {label, {(by_gpus ? run.report->last_run.gpu_s : run.core_s).value_or(NAN) / 3600}});
    }
    page.bars(time);
    page.bars(cost);
}

}  // namespace

std::string side_name(const ComparedRun& run) {
    if (run.report->id.empty()) return run.letter + ": " + short_input(run, 24);
    const std::string name = shorten(printable(run.report->run().name.view()), 24);
    return std::string(trim(fmt::format("{} {}", side_heading(run), name)));
}

std::string comparison_title(const Comparison& comparison) {
    std::string title;
    for (const ComparedRun& run : comparison.runs)
        title += fmt::format("{} is {}. ", run.letter,
                             comparison.is_study() ? short_input(run, 24) : run_title(run));
    return std::string(trim(title));
}

std::string comparison_screen(const Comparison& comparison, const table::WriterOptions& options) {
    return (comparison.is_study() ? study_text : pair_text)(comparison, options) +
           functions_text(comparison.functions, options);
}

std::string comparison_page(const Comparison& comparison, const Sources& sources, const Zone& zone) {
    Page page(
        comparison.is_study() ? fmt::format("{} runs compared", comparison.runs.size()) : "Two jobs compared",
        comparison_title(comparison), sources);
    (comparison.is_study() ? add_study : add_pair)(page, comparison, zone);
    if (const auto& [rows, heading, remark] = comparison.functions; !heading.empty()) {
        page.section("Functions");
        if (rows.empty()) page.paragraph(remark);
        if (!rows.empty()) page.records(heading, change_columns(rows.front(), 90), rows, zone);
    }
    page.section("Over time");
    if (const auto missing = missing_profiles(comparison); !missing.empty()) page.paragraph(missing);
    if (std::ranges::any_of(comparison.runs,
                            [](const ComparedRun& run) { return !run.report->parts.empty(); }))
        page.paragraph("A heterogeneous job is not drawn; compare one of its parts for that.");
    const auto charts = comparison_charts(comparison);
    const auto is_sampled = [](const ComparedRun& run) { return run.report->profile.has_value(); };
    if (charts.charts.empty() && std::ranges::any_of(comparison.runs, is_sampled))
        page.paragraph("No samples show any use.");
    if (!charts.charts.empty() && charts.charts.front().curves.size() < comparison.runs.size())
        page.paragraph(fmt::format("Only the first {} runs are drawn.", charts.charts.front().curves.size()));
    page.time_charts(charts);
    for (const ComparedRun& run : comparison.runs) {
        page.section(side_name(run));
        page.paragraph(fmt::format("{}", fmt::join(job_outline(*run.report, zone), " ")));
        add_findings(page, *run.report, false);
    }
    return page.finish();
}

}  // namespace sextant::render
