#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/report/headline.hpp"
#include "sextant/analysis/report/recording_tables.hpp"
#include "sextant/analysis/robust.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/render/job_view.hpp"
#include "sextant/render/recording_view.hpp"
#include "sextant/render/terminal/array_screen.hpp"
#include "sextant/render/terminal/hot_places.hpp"
#include "sextant/render/terminal/text_chart.hpp"
#include "sextant/render/terminal/waits_and_files.hpp"
#include "sextant/table/bound_key.hpp"
#include "sextant/table/text_writer.hpp"

namespace sextant::render {
namespace {

using analysis::JobReport;

constexpr std::size_t screen_width = 80;
constexpr std::size_t label_width = 8;
constexpr std::size_t spark_width = 56;
constexpr std::size_t gauge_width = 16;
constexpr std::size_t max_steps_shown = 8;
constexpr std::size_t max_findings_of_a_kind = 6;

/// Breaks at the margin and not at blanks, since a path may be longer than a line.
std::string quoted_line(std::string_view line) {
    std::string text = "  | ";
    std::size_t column = text.size();
    while (!line.empty()) {
        const std::string_view character = line.substr(0, decode_utf8(line).length);
        if (column + display_width(character) > screen_width) {
            text += "\n  |   ";
            column = 6;
        }
        text += character;
        column += display_width(character);
        line.remove_prefix(character.size());
    }
    return text + '\n';
}

/// Over a second or more, as the kernel counts in ticks; and no less than the mean, which may rest on more.
double most_busy_cpus(const JobReport& report, const analysis::Timeline& timeline) {
    const std::vector<double>& busy = timeline["cpu_s"].mean;
    const analysis::Figures& run = report.last_run;
    double most = run.elapsed_s > 0.0 ? run.cpu_s.value_or(0) / run.elapsed_s.value_or(1) : 0;
    double cpu_s = 0;
    double from = 0;
    for (std::size_t index = 0; index < busy.size(); ++index) {
        const double to = std::min(timeline.grid.edge(index + 1), timeline.length_s);
        cpu_s += analysis::known_or_zero(busy[index]) * (to - timeline.grid.edge(index));
        if (to - from < 0.99) continue;
        most = std::max(most, std::exchange(cpu_s, 0) / (to - from));
        from = to;
    }
    return most;
}

/// The gauge's figure, where the curve reaches it. That may rest on more than these samples.
std::string most_memory(const JobReport& report, const analysis::Timeline& timeline) {
    const double drawn = largest(timeline["rss_bytes"].peak);
    const double peak = report.last_run.mem_peak_bytes.value_or(drawn);
    if (std::abs(peak - drawn) > 0.02 * peak) return "seen " + format_bytes(drawn);
    return "max " + format_quantity(peak, table::Unit::bytes, bound_mark(report.last_run.mem_bound));
}

class JobScreen {
public:
    JobScreen(const JobReport& report, const analysis::StackChoice& choice,
              const table::WriterOptions& options)
        : report_(report),
          stacks_(analysis::choose_stacks(report, choice)),
          next_step_(analysis::next_step_of(report)),
          options_(options),
          terminal_(options.terminal) {}

    std::string render() {
        add_verdict();
        if (report_.array) {
            text_ += array_section(report_, *report_.array, terminal_);
        } else {
            add_figures();
        }
        if (report_.profile) add_curves(report_.profile->timeline);
        add_steps();
        text_ += recording_screen(report_, options_);
        add_key();
        add_hot_places();
        text_ += waits_and_files_block(report_, terminal_, screen_width);
        add_findings();
        add_output();
        add_advice();
        if (!report_.hints.empty()) prose(fmt::format("{}", fmt::join(report_.hints, " ")), "\n");
        return std::move(text_);
    }

private:
    void prose(std::string_view text, std::string_view lead = "", std::size_t indent = 0) {
        text_ += wrap(for_terminal(text, terminal_), lead, indent, screen_width);
    }

    void remedy(std::string_view text, std::size_t indent) {
        prose(text, std::string(indent, ' ') + (terminal_.unicode ? "→ " : "> "), indent + 2);
    }

    [[nodiscard]] bool went_wrong() const {
        return report_.job && !report_.findings.empty() &&
               report_.findings.front().severity == analysis::Severity::critical;
    }

    void heading(std::string_view text) { text_ += '\n' + terminal_.paint(text, Tone::strong) + '\n'; }

    void row(std::string_view label, std::string_view rest) {
        text_ += fmt::format("{:<{}}{}", label, label_width, rest);
        text_.erase(text_.find_last_not_of(' ') + 1);
        text_ += '\n';
    }

    void add_verdict() {
        const std::string verdict =
            report_.headline + (report_.findings.empty() ? " " + report_.verdict : "");
        const std::string lines = wrap(for_terminal(verdict, terminal_), "", 0, screen_width);
        for (const auto line : split(trim(lines), "\n")) text_ += terminal_.paint(line, Tone::strong) + '\n';
        if (!next_step_.empty()) remedy(next_step_, 0);
        text_ += '\n';
        for (const auto& sentence : job_outline(report_, options_.zone)) prose(sentence);
        figures_start_ = text_.size();
    }

    void add_key() {
        const std::string key =
            table::BoundKey().add_from(std::string_view(text_).substr(figures_start_)).words();
        if (!key.empty()) row("", terminal_.paint(key, Tone::faint));
    }

    void add_hot_places() {
        Terminal screen = terminal_;
        screen.width = screen_width;
        if (const std::string block = hot_places_block(analysis::summarise_places(stacks_), screen);
            !block.empty()) {
            text_ += '\n' + block;
        } else if (!stacks_.part.empty()) {
            prose(fmt::format("There are too few samples to say where the time went in {}.", stacks_.part),
                  "\n");
        }
    }

    /// The path is never cut, so that it can be copied.
    void add_output() {
        const auto& output = report_.output;
        if (!output || (output->lines.empty() && !went_wrong())) return;
        text_ += '\n' + terminal_.paint("Output", Tone::strong) + "  " +
                 for_terminal(output->path, terminal_) + '\n';
        if (!output->unread.empty()) prose("Not read: " + output->unread + ".", "  ", 2);
        for (const auto& line : output->lines) text_ += quoted_line(for_terminal(line, terminal_));
    }

    void add_figures() {
        const auto tiles = efficiency_tiles(report_);
        const auto amounts = amount_tiles(report_);
        for (const auto& tile : tiles) {
            const std::string value = terminal_.paint(fmt::format("{:>9}", tile.value), tile.tone);
            const std::string bar =
                tile.fraction ? gauge(*tile.fraction, gauge_width, tile.tone, terminal_) + "  " : "";
            row(tile.label, fmt::format("{}  {}{}", value, bar, tile.detail));
        }
        if (const auto tile = kernel_tile(report_))
            row(tile->label, fmt::format("{:>9}  {}", tile->value, tile->detail));
        if (amounts.empty()) return;
        std::string rest = fmt::format("{:>9}", amounts.front().value);
        for (const auto& tile : std::span(amounts).subspan(1))
            rest += fmt::format("  {} {}", tile.label, tile.value);
        row(amounts.front().label,
            rest + (amounts.back().label == "I/O" ? "  " + amounts.back().detail : " (whole nodes)"));
    }

    void add_curves(const analysis::Timeline& timeline) {
        if (timeline.length_s < 2 || (timeline["cpu_s"].mean.empty() && timeline["power_w"].mean.empty()))
            return;
        const auto curve = [&](const char* label, const std::vector<double>& values,
                               const std::string& peak) {
            if (!values.empty())
                row(label, fmt::format("{} {}", sparkline(values, spark_width, terminal_), peak));
        };
        const auto most = [](double value, table::Unit unit) {
            return "max " + format_quantity(value, unit);
        };
        const auto most_of = [&](double count, const char* device) {
            if (count < 0.01) return fmt::format("under 0.01 {}s", device);
            const std::string text = most(count, table::Unit::none);
            return fmt::format("{} {}{}", text, device, text == "max 1" ? "" : "s");
        };
        auto io = timeline["read_bytes"].peak;
        for (std::size_t index = 0; index < std::min(io.size(), timeline["write_bytes"].peak.size());
             ++index) {
            io[index] = std::max({io[index], timeline["write_bytes"].peak[index],
                                  timeline["read_bytes"].mean[index] + timeline["write_bytes"].mean[index]});
        }
        curve("CPU", timeline["cpu_s"].peak, most_of(most_busy_cpus(report_, timeline), "CPU"));
        curve("Memory", timeline["rss_bytes"].peak, most_memory(report_, timeline));
        if (const auto& gpus = timeline["gpu_utilization"].peak; largest(gpus) > 0)
            curve("GPU", gpus, most_of(largest(gpus), "GPU"));
        constexpr double least_io_rate = 100 * kib;
        if (largest(io) >= least_io_rate) curve("I/O", io, most(largest(io), table::Unit::bytes_per_second));
        if (const auto& power = timeline["power_w"].peak; timeline["cpu_s"].mean.empty())
            curve("Power", power, most(largest(power), table::Unit::watts));
        const double length = timeline.grid.edge(timeline.grid.count);
        if (auto phases = phase_spans(timeline); phases.size() > 1) {
            // The numbers are for --phase, which needs stacks.
            for (std::size_t index = 0; index < phases.size() && !stacks_.stacks->windows.empty(); ++index)
                phases[index].label.insert(0, fmt::format("{} ", index + 1));
            row("Phases", span_strip(phases, length, spark_width, terminal_));
        }
        row("", terminal_.paint(
                    fmt::format("{:<8}{:^{}}{:>8}", "0", format_duration(std::floor(timeline.length_s / 2)),
                                spark_width - 16, format_duration(timeline.length_s)),
                    Tone::faint));
    }

    void add_steps() {
        // The figures above already are those of a job's only working step.
        const auto launched =
            std::ranges::count_if(report_.steps, [](const auto& step) { return step.id.is_launched(); });
        if (launched < 2) return;
        auto fields = step_columns({report_.is_scheduled() ? "step" : "name", "tasks", "elapsed_s", "cpu_s",
                                    "mem_peak_bytes", "read_bytes", "written_bytes", "energy_j"});
        fields.front().get = [name = fields.front().get](const analysis::StepReport& step) {
            return step.from_earlier_run() ? table::Cell(step.id.name() + ", earlier") : name(step);
        };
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
        const auto& findings = report_.findings;
        if (!findings.empty()) text_ += '\n';
        for (std::size_t first = 0, last = 0; first < findings.size(); first = last) {
            const auto& finding = findings[first];
            while (last < findings.size() && findings[last].rule == finding.rule &&
                   findings[last].severity == finding.severity && findings[last].remedy == finding.remedy)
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
            // The first remedy is in the verdict, and that for asking too much under "Next time".
            const bool is_sizing =
                finding.rule->stake == analysis::Stake::spare && !report_.advice.requests.empty();
            if (!is_sizing && !next_step_.starts_with(finding.remedy)) remedy(finding.remedy, 2);
        }
    }

    void add_advice() {
        const auto& advice = report_.advice;
        // A failure explains by itself why there is nothing to request.
        if (advice.requests.empty() && (advice.notes.empty() || (went_wrong() && !report_.array))) return;
        heading("Next time");
        for (const auto& line : request_lines(advice)) text_ += line + '\n';
        std::string notes;
        for (const auto& note : advice.notes) notes += note + ' ';
        if (!notes.empty()) prose(notes);
    }

    const JobReport& report_;
    analysis::ChosenStacks stacks_;
    std::string next_step_;
    const table::WriterOptions& options_;
    const Terminal& terminal_;
    std::string text_;
    std::size_t figures_start_ = 0;
};

}  // namespace

std::string job_screen(const JobReport& report, const analysis::StackChoice& choice,
                       const table::WriterOptions& options) {
    return JobScreen(report, choice, options).render();
}

}  // namespace sextant::render
