#include "sextant/render/terminal/watch_screen.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/render/job_view.hpp"
#include "sextant/render/terminal/hot_places.hpp"
#include "sextant/render/terminal/text_chart.hpp"
#include "sextant/render/terminal/waits_and_files.hpp"
#include "sextant/render/terminal/watch_tables.hpp"
#include "sextant/table/bound_key.hpp"

namespace sextant::render {
namespace {

constexpr std::size_t watch_label_width = 7;
constexpr std::size_t watch_min_width = 24;
constexpr std::size_t watch_prose_width = 120;
/// From this width on, a curve has its peak beside it too.
constexpr std::size_t watch_roomy_width = 72;
constexpr double finding_is_new_s = 60;

std::size_t count_lines(std::string_view text) {
    return std::ranges::count(text, '\n');
}

std::string first_lines(const std::string& text, std::size_t count) {
    std::size_t end = 0;
    for (; count > 0 && end < text.size(); --count) end = text.find('\n', end) + 1;
    return text.substr(0, end);
}

struct WatchCurve {
    std::string label;
    table::Unit unit = table::Unit::none;
    std::vector<double> values;
    std::optional<double> now;
    std::optional<double> limit;
};

std::vector<WatchCurve> recorded_curves(const analysis::JobReport& report, const analysis::Timeline& timeline,
                                        const analysis::Latest& now) {
    using table::Unit;
    const auto& run = report.last_run;
    std::vector<WatchCurve> curves{
        {"CPUs", Unit::none, timeline["cpu_s"].mean, now["cpu_s"], run.cpus},
        {"Memory", Unit::bytes, timeline["rss_bytes"].peak, now["rss_bytes"], run.mem_alloc_bytes},
        {"GPUs", Unit::none, timeline["gpu_utilization"].mean, now["gpu_utilization"], run.gpus},
        {"Read", Unit::bytes_per_second, timeline["read_bytes"].mean, now["read_bytes"]},
        {"Write", Unit::bytes_per_second, timeline["write_bytes"].mean, now["write_bytes"]}};
    std::erase_if(curves, [](const WatchCurve& curve) {
        return curve.values.empty() || (curve.unit == Unit::bytes_per_second && largest(curve.values) == 0);
    });
    return curves;
}

/// The readings come at even intervals.
std::vector<WatchCurve> sstat_curves(const analysis::JobReport& report,
                                     const std::deque<query::SlurmReading>& readings) {
    const query::SlurmReading& last = readings.back();
    std::vector<WatchCurve> curves{
        {"CPUs", table::Unit::none, {}, last.cores, report.last_run.cpus},
        {"Memory", table::Unit::bytes, {}, last.mem_bytes, report.last_run.mem_alloc_bytes}};
    for (auto reading = readings.begin() + 1; reading != readings.end(); ++reading) {
        curves[0].values.push_back(reading->cores.value_or(NAN));
        curves[1].values.push_back(reading->mem_bytes.value_or(NAN));
    }
    return curves;
}

class WatchScreen {
public:
    WatchScreen(const query::WatchFrame& frame, FineInstant now, const Zone& zone, const Terminal& terminal)
        : frame_(frame), now_(now), zone_(zone), terminal_(terminal) {
        terminal_.width = std::max(terminal.width, watch_min_width);
    }

    [[nodiscard]] std::string render(std::optional<std::size_t> height) const {
        const std::size_t body_height = height ? *height - 1 : std::numeric_limits<std::size_t>::max();
        std::string text = prose(fmt::format("No recording has begun in {}.", frame_.subject));
        if (frame_.report) text = head(*frame_.report) + use(*frame_.report);
        const auto room = [&] { return body_height - std::min(body_height, count_lines(text)); };
        if (frame_.report) {
            // On a small screen, messages leave the tables a third of the room, and remedies two thirds.
            const auto beside_tables = [&](std::size_t thirds) {
                return room() - count_lines(watch_tables(frame_, now_, terminal_, room() / 3 * thirds));
            };
            text += findings(*frame_.report, beside_tables(1), beside_tables(2));
        }
        if (frame_.report) {
            const std::string block = waits_and_files_block(*frame_.report, terminal_, terminal_.width);
            if (count_lines(block) <= room() / 2) text += block;
        }
        text += places(room() / 2);
        const std::string notes = remarks(height.has_value());
        text += watch_tables(frame_, now_, terminal_, room() - std::min(room() / 3, count_lines(notes)));
        if (!key_to(text).empty() && body_height > 1) {
            text = first_lines(text, body_height - 1);
            text += key_to(text);
        }
        if (count_lines(notes) <= room()) text += notes;
        if (!height) return text;
        text = first_lines(text, body_height);
        return text + std::string(room(), '\n') + terminal_.paint(line(status()), Tone::faint) + '\n';
    }

private:
    [[nodiscard]] std::string line(std::string_view text) const {
        return shorten(for_terminal(text, terminal_), terminal_.width);
    }

    [[nodiscard]] std::string prose(std::string_view text, std::string_view lead = "",
                                    std::size_t indent = 0) const {
        return wrap(for_terminal(text, terminal_), lead, indent,
                    std::min(terminal_.width, watch_prose_width));
    }

    [[nodiscard]] std::string key_to(std::string_view text) const {
        const std::string key = table::BoundKey().add_from(text).words();
        return key.empty() ? key : terminal_.paint(line(key), Tone::faint) + '\n';
    }

    [[nodiscard]] std::string head(const analysis::JobReport& report) const {
        std::string state = job_outline(report, zone_).front();
        if (report.array) return prose(report.headline);
        if (const auto left = report.time_left_s()) {
            state = fmt::format("{} for {}; {} left.", state_name(report.run().state),
                                format_duration(report.run().elapsed_s.value_or(0)), format_duration(*left));
        }
        return terminal_.paint(line(job_title(report)), Tone::strong) + '\n' + prose(state);
    }

    [[nodiscard]] std::string use(const analysis::JobReport& report) const {
        if (report.profile) {
            const auto& timeline = report.profile->timeline;
            return curves(recorded_curves(report, timeline, frame_.current.job), 0, timeline.length_s);
        }
        std::string text;
        for (const Tile& tile : efficiency_tiles(report)) {
            const std::string lead = fmt::format("{:<{}}{:>8}", tile.label, watch_label_width, tile.value);
            text += terminal_.paint(lead, tile.tone) + "  " +
                    shorten(tile.detail, terminal_.width - std::min(terminal_.width, lead.size() + 2)) + '\n';
        }
        if (!text.empty()) text.insert(0, "\n");
        const auto& readings = frame_.readings;
        if (readings.size() < 2) return text;
        return text +
               curves(sstat_curves(report, readings), readings.front().elapsed_s, readings.back().elapsed_s);
    }

    /// "1.20 GiB of 4.00 GiB, max 1.31 GiB"
    [[nodiscard]] std::string legend(const WatchCurve& curve) const {
        const auto amount = [&](double value) {
            return format_quantity(
                curve.unit == table::Unit::none ? std::round(100 * value) / 100 : std::round(value),
                curve.unit);
        };
        std::string peak = "max " + amount(largest(curve.values));
        if (!curve.now) return peak;
        std::string text = amount(*curve.now);
        if (curve.limit > 0.0 && terminal_.width >= 40) text += " of " + amount(curve.limit.value_or(0));
        return terminal_.width >= watch_roomy_width ? text + ", " + peak : text;
    }

    [[nodiscard]] std::string curves(const std::vector<WatchCurve>& all, double from_s, double to_s) const {
        if (all.empty()) return {};
        // A fixed room for the figures keeps the curves still as those change.
        const std::size_t legend_width =
            terminal_.width >= watch_roomy_width ? 35 : (terminal_.width >= 40 ? 20 : 14);
        const std::size_t width = terminal_.width - watch_label_width - legend_width - 1;
        std::string text = "\n";
        for (const WatchCurve& curve : all) {
            text +=
                fmt::format("{:<{}}{} {}\n", curve.label, watch_label_width,
                            sparkline(curve.values, width, terminal_), shorten(legend(curve), legend_width));
        }
        const std::string from = format_duration(from_s);
        const std::string axis =
            fmt::format("{:{}}{} {:>{}}", "", watch_label_width, from, format_duration(std::floor(to_s)),
                        width - std::min(width - 1, from.size() + 1));
        return text + terminal_.paint(line(axis), Tone::faint) + '\n';
    }

    /// As many rows as fit.
    [[nodiscard]] std::string places(std::size_t height) const {
        if (const std::string_view missing = frame_.missing_part; !missing.empty())
            return '\n' + prose(fmt::format("So far, {}.", missing.substr(0, missing.find('\n'))));
        analysis::PlacesSummary shown = frame_.places;
        for (; !shown.places.empty(); shown.places.pop_back()) {
            const std::string block = hot_places_block(shown, terminal_);
            if (count_lines(block) < height) return '\n' + block;
        }
        return {};
    }

    /// One finding of each kind, in their order. Remedies, and then messages, go if there is no room for
    /// them.
    [[nodiscard]] std::string findings(const analysis::JobReport& report, std::size_t height,
                                       std::size_t height_with_remedies) const {
        std::vector<const analysis::Finding*> kinds;
        for (const auto& finding : report.findings) {
            if (std::ranges::find(kinds, finding.rule, &analysis::Finding::rule) == kinds.end())
                kinds.push_back(&finding);
        }
        if (kinds.empty()) return frame_.ended ? "" : "\nNo findings so far.\n";
        std::string text;
        // The worst keeps its message, and so on down for as many as fit.
        for (std::size_t detail = kinds.size() + 1; detail > 0; --detail) {
            text = "\n";
            for (std::size_t index = 0; index < kinds.size(); ++index) {
                text += finding_text(report, *kinds[index], index < detail);
                if (detail > kinds.size() && !kinds[index]->remedy.empty())
                    text += prose(kinds[index]->remedy, terminal_.unicode ? "  → " : "  > ", 4);
            }
            if (count_lines(text) <= (detail > kinds.size() ? height_with_remedies : height)) break;
        }
        return text;
    }

    [[nodiscard]] std::string finding_text(const analysis::JobReport& report,
                                           const analysis::Finding& finding, bool with_message) const {
        const bool note = finding.severity == analysis::Severity::note;
        const auto appeared = frame_.appeared_at.find(finding.rule);
        std::string words(finding.rule->title);
        if (appeared != frame_.appeared_at.end() && now_ < appeared->second + finding_is_new_s)
            words += " (new)";
        const std::size_t title_size = words.size() + 2;
        if (with_message) words += ": " + finding.message;
        const auto count = std::ranges::count(report.findings, finding.rule, &analysis::Finding::rule);
        if (with_message && count > 1) words += fmt::format(" And {} more.", count - 1);
        const std::string text = prose(words, note ? "- " : "! ", 2);
        const std::size_t painted = std::min(title_size, text.find('\n'));
        return terminal_.paint(text.substr(0, painted), note ? Tone::strong : tone_of(finding.severity)) +
               text.substr(painted);
    }

    [[nodiscard]] std::string status() const {
        std::string text = "q quits.";
        const auto age = [&](FineInstant time) {
            return format_duration(std::floor(std::max(0.0, now_ - time)));
        };
        if (const auto* recording = frame_.report ? frame_.report->recording() : nullptr)
            return text + fmt::format(" Last sample {} ago.", age(recording->period.to));
        if (frame_.slurm_answered_at)
            text += fmt::format(" Slurm was asked {} ago.", age(*frame_.slurm_answered_at));
        return text;
    }

    /// Standard error is held back while the screen is in use, so its latest message is shown there.
    [[nodiscard]] std::string remarks(bool full_screen) const {
        std::string text;
        if (full_screen && !frame_.trouble.empty()) text += prose(frame_.trouble, "! ", 2);
        if (frame_.report) {
            const auto& report = *frame_.report;
            if (frame_.ended) {
                text += prose(fmt::format("For the full report: sextant job {}", frame_.subject));
            } else if (report.array) {
                text += prose(fmt::format("To follow one task: sextant watch {}_TASK", report.id));
            } else if (const auto* recording = report.recording()) {
                if (recording->state != profile::RecordingState::open)
                    text += prose("Nothing is being recorded now.");
            } else if (report.run().started) {
                text += prose(
                    "There is no recording, so these figures are sstat's. For ranks, programs and finer "
                    "curves, start the program with \"srun sextant record --\".");
            }
        }
        return text.empty() ? text : '\n' + text;
    }

    const query::WatchFrame& frame_;
    FineInstant now_;
    const Zone& zone_;
    Terminal terminal_;
};

}  // namespace

std::string watch_screen(const query::WatchFrame& frame, FineInstant now, const Zone& zone,
                         const Terminal& terminal, std::optional<std::size_t> height) {
    return WatchScreen(frame, now, zone, terminal).render(height);
}

}  // namespace sextant::render
