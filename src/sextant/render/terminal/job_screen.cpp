#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/query/columns/marks.hpp"
#include "sextant/render/job_view.hpp"
#include "sextant/render/recording_view.hpp"
#include "sextant/render/terminal/text_chart.hpp"
#include "sextant/table/text_writer.hpp"

namespace sextant::render {
namespace {

using analysis::JobReport;

constexpr std::size_t screen_width = 80;
constexpr std::size_t label_width = 8;
constexpr std::size_t spark_width = 56;
constexpr std::size_t gauge_width = 16;
constexpr std::size_t max_steps_shown = 20;
constexpr std::size_t max_findings_of_a_kind = 6;

class JobScreen {
public:
    JobScreen(const JobReport& report, const table::WriterOptions& options)
        : report_(report), options_(options), terminal_(options.terminal) {}

    std::string render() {
        text_ = terminal_.paint(for_terminal(job_title(report_), terminal_), Tone::strong) + '\n';
        for (const auto& sentence : job_outline(report_, options_.zone)) prose(sentence);
        add_figures();
        if (report_.profile) add_curves(report_.profile->timeline);
        add_steps();
        text_ += recording_screen(report_, options_);
        add_findings();
        add_advice();
        if (!report_.hints.empty()) text_ += '\n';
        for (const auto& hint : report_.hints) prose(hint);
        return std::move(text_);
    }

private:
    void prose(std::string_view text, std::string_view lead = "", std::size_t indent = 0) {
        text_ += wrap(for_terminal(text, terminal_), lead, indent, screen_width);
    }

    void heading(std::string_view text) { text_ += '\n' + terminal_.paint(text, Tone::strong) + '\n'; }

    void row(std::string_view label, std::string_view rest) {
        text_ += fmt::format("{:<{}}{}", label, label_width, rest);
        text_.erase(text_.find_last_not_of(' ') + 1);
        text_ += '\n';
    }

    void add_figures() {
        auto tiles = efficiency_tiles(report_);
        for (auto& tile : amount_tiles(report_)) tiles.push_back(std::move(tile));
        if (!tiles.empty()) text_ += '\n';
        for (const auto& tile : tiles) {
            const std::string value = terminal_.paint(fmt::format("{:>9}", tile.value), tile.tone);
            const std::string bar =
                tile.fraction ? gauge(*tile.fraction, gauge_width, tile.tone, terminal_) + "  " : "";
            row(tile.label, fmt::format("{}  {}{}", value, bar, tile.detail));
        }
    }

    void add_curves(const analysis::Timeline& timeline) {
        if (timeline.length_s < 2 || (timeline["cpu_s"].mean.empty() && timeline["power_w"].mean.empty()))
            return;
        const auto curve = [&](const char* label, const std::vector<double>& values, table::Unit unit,
                               const char* counted = nullptr) {
            if (values.empty()) return;
            std::string peak = format_quantity(largest(values), unit);
            if (counted != nullptr) peak += fmt::format(" {}{}", counted, peak == "1" ? "" : "s");
            row(label, fmt::format("{} max {}", sparkline(values, spark_width, terminal_), peak));
        };
        auto io = timeline["read_bytes"].peak;
        for (std::size_t index = 0; index < std::min(io.size(), timeline["write_bytes"].peak.size());
             ++index) {
            io[index] = std::max({io[index], timeline["write_bytes"].peak[index],
                                  timeline["read_bytes"].mean[index] + timeline["write_bytes"].mean[index]});
        }
        text_ += '\n';
        curve("CPU", timeline["cpu_s"].peak, table::Unit::none, "CPU");
        curve("Memory", timeline["rss_bytes"].peak, table::Unit::bytes);
        if (largest(timeline["gpu_utilization"].peak) > 0)
            curve("GPU", timeline["gpu_utilization"].peak, table::Unit::none, "GPU");
        curve("I/O", io, table::Unit::bytes_per_second);
        curve("Power", timeline["power_w"].peak, table::Unit::watts);
        const double length = timeline.grid.edge(timeline.grid.count);
        const std::string phases = span_strip(phase_spans(timeline), length, spark_width, terminal_);
        if (!phases.empty()) row("Phases", phases);
        row("", terminal_.paint(
                    fmt::format("{:<8}{:^{}}{:>8}", "0", format_duration(std::floor(timeline.length_s / 2)),
                                spark_width - 16, format_duration(timeline.length_s)),
                    Tone::faint));
    }

    void add_steps() {
        if (report_.steps.empty()) return;
        const auto fields =
            query::with_marks(step_columns({"step", "tasks", "elapsed_s", "cpu_s", "mem_peak_bytes",
                                            "read_bytes", "written_bytes", "energy_j"}));
        const std::size_t shown = std::min(report_.steps.size(), max_steps_shown);
        text_ += '\n' + table::render_text(schema_of(fields),
                                           batch_of(fields, std::span(report_.steps).first(shown)), options_);
        if (shown < report_.steps.size()) {
            prose(fmt::format("... and {}; --table steps lists all.",
                              count_of(report_.steps.size() - shown, "more step")));
        }
    }

    /// Neighbours of one kind share a title and a remedy.
    void add_findings() {
        heading("Findings");
        const auto& findings = report_.findings;
        if (findings.empty()) prose(report_.verdict, "  ", 2);
        for (std::size_t first = 0, last = 0; first < findings.size(); first = last) {
            const auto& finding = findings[first];
            while (last < findings.size() && findings[last].rule == finding.rule &&
                   findings[last].severity == finding.severity)
                ++last;
            const char* mark = finding.severity == analysis::Severity::note ? "-" : "!";
            const Tone tone =
                finding.severity == analysis::Severity::note ? Tone::strong : tone_of(finding.severity);
            const std::string title = fmt::format("{} {}:", mark, finding.rule->title);
            const std::size_t shown = std::min(last - first, max_findings_of_a_kind);
            if (shown == 1) {
                const std::string body = for_terminal(title.substr(2) + ' ' + finding.message, terminal_);
                text_ +=
                    terminal_.paint(title, tone) + wrap(body, "  ", 2, screen_width).substr(title.size());
            } else {
                text_ += terminal_.paint(title, tone) + '\n';
                for (std::size_t index = first; index < first + shown; ++index)
                    prose(findings[index].message, "  ", 2);
            }
            if (first + shown < last)
                prose(fmt::format("And {} more; --table findings lists all.", last - first - shown), "  ", 2);
            prose(finding.remedy, terminal_.unicode ? "  → " : "  > ", 4);
        }
    }

    void add_advice() {
        const auto& advice = report_.advice;
        if (advice.requests.empty() && advice.notes.empty()) return;
        heading("Next time");
        for (const auto& line : request_lines(advice)) text_ += line + '\n';
        std::string notes;
        for (const auto& note : advice.notes) notes += note + ' ';
        if (!notes.empty()) prose(notes);
    }

    const JobReport& report_;
    const table::WriterOptions& options_;
    const Terminal& terminal_;
    std::string text_;
};

}  // namespace

std::string job_screen(const JobReport& report, const table::WriterOptions& options) {
    return JobScreen(report, options).render();
}

}  // namespace sextant::render
