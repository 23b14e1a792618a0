#include "sextant/render/job_view.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "sextant/analysis/figures/measure.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/report/recording_hints.hpp"
#include "sextant/analysis/timeline/phases.hpp"
#include "sextant/base/text/lists.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/query/columns/job.hpp"
#include "sextant/query/columns/marks.hpp"

namespace sextant::render {
namespace {

using analysis::JobReport;
using analysis::Resource;

/// A figure is coloured by the findings about it, so that the two never disagree.
Tone tone_from_findings(const JobReport& report, Resource resource, std::optional<double> ratio) {
    constexpr double good_ratio = 0.6;
    for (const auto& finding : report.findings) {
        if (finding.rule->about == resource)
            return finding.severity == analysis::Severity::critical ? Tone::bad : Tone::caution;
    }
    return ratio >= good_ratio ? Tone::good : Tone::plain;
}

std::string waiting_words(const accounting::Run& run, const Zone& zone) {
    std::string text = run.submit ? " since " + zone.format_clock(*run.submit) : ", not started";
    if (const auto expected = run.submission().expected_start)
        return text + ", expected to start at " + zone.format_clock(*expected);
    if (run.submit && run.held_s.value_or(0) > 0)
        text += ", eligible from " + zone.format_clock(*run.submit + *run.held_s);
    return text;
}

std::string array_period_sentence(const JobReport& report, const Zone& zone) {
    const auto& row = report.row;
    if (!row.start) return row.submit ? "Submitted " + zone.format_clock(*row.submit) + "." : "";
    return fmt::format("From {}{}.", zone.format_clock(*row.start),
                       row.end ? " to " + zone.format_clock(*row.end) : "");
}

/// The scheduler's own word, and outside one a plain one.
std::string state_words(const JobReport& report) {
    using accounting::State;
    const State state = report.row.state;
    if (report.is_scheduled() || state == State::unknown) return std::string(state_name(state));
    return is_active(state) ? "Running" : state == State::completed ? "Finished" : "Failed";
}

std::string outcome_sentence(const JobReport& report, const Zone& zone) {
    const auto& run = report.run();
    const auto elapsed = report.last_run.elapsed_s;
    std::string text = state_words(report);
    if (report.array) return array_period_sentence(report, zone);
    if (report.job && !run.started)
        return text + (accounting::is_active(run.state) ? waiting_words(run, zone) : ", never started") + ".";
    const bool runs_on = analysis::was_left_running(report);
    if (text.empty()) text = runs_on ? "Last seen" : report.job ? "Ran" : "Profiled";
    const bool ended = run.state != accounting::State::unknown && !accounting::is_active(run.state);
    if (elapsed) text += (ended || runs_on ? " after " : " for ") + format_duration(*elapsed);
    const auto start = run.start ? run.start.get() : report.row.start;
    if (start) text += ", from " + zone.format_clock(*start);
    if (report.last_run.wait_s > 0.0)
        text += ", having waited " + format_duration(report.last_run.wait_s.value());
    const auto queued = report.last_run.eligible_wait_s;
    if (queued && *queued + 1 < report.last_run.wait_s)
        text += " (" + format_duration(*queued) + " once eligible)";
    return text + ".";
}

std::string allocation_sentence(const JobReport& report) {
    const auto& run = report.run();
    std::vector<std::string> parts;
    if (!report.parts.empty()) {
        for (const JobReport& part : report.parts)
            parts.push_back(fmt::format("Part {}: {}", part.run().id.index, allocation_sentence(part)));
        return fmt::format("{}", fmt::join(parts, " "));
    }
    if (run.nodes)
        parts.push_back(
            count_of(*run.nodes, run.exclusive == accounting::Exclusive::yes ? "whole node" : "node"));
    if (!run.nodes && report.profile) parts.push_back(count_of(report.profile->summary.nodes.size(), "node"));
    if (run.nodes && !run.node_list.empty() && !report.array)
        parts.back() += " (" + shorten_list(printable(run.node_list.view()), 40) + ")";
    if (run.cpus) parts.push_back(count_of(*run.cpus, "CPU"));
    if (run.gpus.value_or(0) > 0) parts.push_back(count_of(*run.gpus, "GPU"));
    if (run.shares_gpu) parts.emplace_back("a share of a GPU");
    if (run.mem_alloc_bytes) parts.push_back(format_bytes(*run.mem_alloc_bytes));
    if (run.limit_s && (report.array || !run.started)) parts.push_back(format_duration(*run.limit_s));
    if (!run.partition.empty())
        parts.push_back(fmt::format("{} {}", reworded(run, "queue", "queue"), run.partition.view()));
    if (!run.user.empty()) parts.push_back(fmt::format("user {}", run.user.view()));
    return parts.empty() ? ""
                         : fmt::format("{}{}.", report.array ? "Each task: " : "", fmt::join(parts, ", "));
}

const char* memory_wording(const analysis::Figures& figures, const analysis::MemoryVerdict& verdict) {
    using accounting::MemorySource;
    if (verdict.shared_pages) return "with shared pages";
    if (verdict.may_be_cache) return "with any file cache";
    if (figures.mem_source == MemorySource::limit) return "(its limit)";
    if (figures.mem_source == MemorySource::profile || figures.mem_source == MemorySource::recording)
        return "at once";
    if (figures.mem_source == MemorySource::max_rss) return "in the largest task";
    if (figures.mem_source == MemorySource::largest_process) return "in the largest process";
    if (!may_be_lower(figures.mem_bound)) return "at its peak";
    if (figures.mem_source == MemorySource::max_rss_times_tasks) return "by the largest task";
    const bool by_node =
        figures.mem_source == MemorySource::jobstats || figures.mem_source == MemorySource::node_peaks;
    return by_node ? "in summed node peaks" : "in summed task peaks";
}

std::string marked_bytes(analysis::Bound bound, double bytes) {
    return format_quantity(bytes, table::Unit::bytes, bound_mark(bound));
}

/// Shows the ratio if it is known, and otherwise the amount.
Tile ratio_tile(const char* label, std::optional<double> ratio, analysis::Bound bound,
                const std::string& amount, const std::string& whole, std::string remark, Tone tone) {
    if (tone == Tone::good && may_be_lower(bound)) tone = Tone::plain;
    if (!ratio) return {label, amount, std::move(remark), {}, tone};
    return {label, format_quantity(*ratio, table::Unit::fraction, bound_mark(bound)),
            std::string(trim(fmt::format("{} of {} {}", amount, whole, remark))), ratio, tone};
}

/// Slurm's total can leave out the time outside srun's steps, which the batch step has.
Tile energy_tile(const JobReport& report, double joules) {
    Tile tile{"Energy", format_metric(joules, "J"), format_metric(joules / 3600, "Wh") + " (whole nodes)"};
    const auto larger = std::ranges::find_if(report.steps, [&](const analysis::StepReport& step) {
        return !step.from_earlier_run() && step.figures.energy_j > 1.005 * joules;
    });
    if (larger != report.steps.end()) {
        tile.detail = fmt::format("in all, yet step {} alone has {} (whole nodes)", larger->id.name(),
                                  format_metric(larger->figures.energy_j.value_or(0), "J"));
    }
    if (larger != report.steps.end() || may_be_higher(report.last_run.energy_bound))
        tile.value = format_quantity(joules, table::Unit::joules, bound_mark(analysis::Bound::lower));
    return tile;
}

/// "On a cluster, ask for: 1 CPU, 250M of memory, 10m00s."
std::string needs_sentence(const analysis::Advice& advice) {
    std::vector<std::string> needs;
    for (const analysis::Request& request : advice.requests) {
        if (request.of != analysis::Request::Of::tasks) needs.push_back(in_plain_words(request, false));
    }
    return fmt::format("On a cluster, ask for: {}.", fmt::join(needs, ", "));
}

}  // namespace

std::string job_title(const JobReport& report) {
    std::string title = report.id.empty() ? "Job" : (report.array ? "Array " : "Job ") + report.id;
    if (!report.run().name.empty()) title += ": " + shorten(printable(report.run().name.view()), 56);
    return title;
}

std::vector<std::string> job_outline(const JobReport& report, const Zone& zone) {
    std::vector<std::string> sentences{outcome_sentence(report, zone), allocation_sentence(report)};
    std::erase(sentences, "");
    return sentences;
}

std::vector<Tile> efficiency_tiles(const JobReport& report) {
    const auto& run = report.last_run;
    std::vector<Tile> tiles;
    if (run.cpu_s && run.elapsed_s > 0.0 && (!report.array || run.cpu_efficiency)) {
        // An array's CPU time is that of all its tasks, and its elapsed time their mean.
        const double cores = report.array ? run.cpu_efficiency.value_or(0) * run.cpus.value_or(0)
                                          : *run.cpu_s / run.elapsed_s.value();
        const std::string_view mark = run.cpu_efficiency ? "" : bound_mark(run.cpu_bound);
        tiles.push_back(ratio_tile(
            "CPU", run.cpu_efficiency, run.cpu_bound,
            cores < 0.01 && mark.empty() ? "under 0.01" : format_quantity(cores, table::Unit::none, mark),
            count_of(static_cast<std::uint64_t>(run.cpus.value_or(0)), "CPU"),
            run.cpu_efficiency ? "busy on average" : "CPUs busy on average",
            tone_from_findings(report, Resource::cpu, run.cpu_efficiency)));
    }
    if (run.mem_peak_bytes) {
        tiles.push_back(ratio_tile(
            "Memory", run.mem_efficiency, run.mem_bound, marked_bytes(run.mem_bound, *run.mem_peak_bytes),
            format_bytes(run.mem_alloc_bytes.value_or(0)), memory_wording(run, report.need.memory),
            tone_from_findings(report, Resource::memory, run.mem_efficiency)));
    }
    if (const accounting::OwnRequest request = report.run().request();
        request.virtual_limit_bytes && request.virtual_peak_bytes && !report.array) {
        const double ratio = *request.virtual_peak_bytes / *request.virtual_limit_bytes;
        const auto bound = report.need.memory.partial || request.virtual_peak_may_be_resident
                               ? analysis::Bound::lower
                               : analysis::Bound::exact;
        tiles.push_back(ratio_tile("Virtual", ratio, bound, marked_bytes(bound, *request.virtual_peak_bytes),
                                   format_bytes(*request.virtual_limit_bytes), "of address space",
                                   tone_from_findings(report, Resource::memory, ratio)));
    }
    if (run.time_efficiency && run.elapsed_s) {
        tiles.push_back(
            ratio_tile("Time", run.time_efficiency,
                       analysis::was_left_running(report) ? analysis::Bound::lower : analysis::Bound::exact,
                       format_duration(*run.elapsed_s + (report.array ? 0 : report.run().earlier_sizes_s)),
                       format_duration(report.run().limit_s.value_or(0)), report.array ? "on average" : "",
                       tone_from_findings(report, Resource::time, run.time_efficiency)));
    }
    if (const auto left_s = report.time_left_s()) {
        const double limit_s = report.need.time.limit.value_or(1);
        tiles.push_back(ratio_tile("Time", 1 - (*left_s / limit_s), analysis::Bound::exact,
                                   format_duration(limit_s - *left_s), format_duration(limit_s),
                                   "(" + format_duration(*left_s) + " left)",
                                   tone_from_findings(report, Resource::time, std::nullopt)));
    }
    if (run.gpu_utilization && run.gpus > 0.0) {
        tiles.push_back(ratio_tile(
            "GPU", run.gpu_utilization, run.gpu_bound, format_number(*run.gpu_utilization * run.gpus.value()),
            count_of(static_cast<std::uint64_t>(run.gpus.value()), "GPU"),
            run.gpu_source == analysis::Source::accounting ? "busy at the peak" : "busy on average",
            tone_from_findings(report, Resource::gpu, run.gpu_utilization)));
    }
    return tiles;
}

std::optional<Tile> kernel_tile(const JobReport& report) {
    constexpr double notable_share = 0.5;
    const accounting::Run& run = report.run();
    const analysis::KernelTime time =
        report.recording() != nullptr
            ? analysis::kernel_time(report.recording()->nodes)
            : analysis::KernelTime{run.cpu_s.value_or(0), run.system_cpu_s.value_or(0)};
    // The kernel tells its share only to within a tick.
    const bool is_told = report.recording() != nullptr
                             ? time.system_s >= std::max(0.1, 0.1 * time.cpu_s) || time.blocked_s >= 1.0
                             : time.cpu_s >= 10 && time.system_s >= notable_share * time.cpu_s;
    if (!is_told || report.array) return std::nullopt;
    std::string detail = "of the CPU time";
    if (time.blocked_s)
        detail += *time.blocked_s >= 0.5 ? fmt::format("; blocked on I/O for about {}",
                                                       format_duration(std::round(*time.blocked_s)))
                                         : "; not blocked on I/O";
    return Tile{"Kernel", format_percent(std::min(1.0, time.system_s / std::max(time.cpu_s, 0.01))), detail};
}

std::vector<Tile> amount_tiles(const JobReport& report) {
    const auto& run = report.last_run;
    std::vector<Tile> tiles;
    if (run.read_bytes && run.written_bytes) {
        tiles.push_back({"I/O", marked_bytes(run.io_bound, *run.read_bytes + *run.written_bytes),
                         fmt::format("{} read, {} written", format_bytes(*run.read_bytes),
                                     format_bytes(*run.written_bytes))});
    }
    if (report.profile) {
        const auto& usage = report.profile->summary.usage;
        if (usage["network_out_bytes"] && usage["network_in_bytes"]) {
            tiles.push_back({"Network",
                             marked_bytes(usage.partial["network_out_bytes"] ? analysis::Bound::lower
                                                                             : analysis::Bound::exact,
                                          usage["network_out_bytes"].value()),
                             fmt::format("sent, {} received (whole nodes)",
                                         format_bytes(usage["network_in_bytes"].value()))});
        }
    }
    if (run.energy_j > 0.0) tiles.push_back(energy_tile(report, run.energy_j.value()));
    return tiles;
}

Tone tone_of(analysis::Severity severity) {
    if (severity == analysis::Severity::critical) return Tone::bad;
    return severity == analysis::Severity::warning ? Tone::caution : Tone::faint;
}

std::vector<std::string> request_lines(const analysis::Advice& advice) {
    if (!advice.is_for_a_script && !advice.requests.empty()) return {needs_sentence(advice)};
    std::size_t widest = 0;
    for (const auto& request : advice.requests) widest = std::max(widest, request.line.size());
    std::vector<std::string> lines;
    lines.reserve(advice.requests.size());
    std::int64_t part = 0;
    for (auto next = advice.requests.begin(); next != advice.requests.end();) {
        analysis::Request request = *next;
        for (++next;
             next != advice.requests.end() && next->line == request.line && next->part == request.part;
             ++next)
            request.basis += "; " + next->basis;
        for (; part < request.part.value_or(0); ++part) lines.emplace_back(advice.scheduler->between_parts);
        constexpr std::size_t line_width = 80;
        if (std::string line = fmt::format("{:<{}}  # {}", request.line, widest, request.basis);
            advice.scheduler->directive_takes_comment && line.size() <= line_width) {
            lines.push_back(std::move(line));
        } else {
            lines.insert(lines.end(), {"# " + request.basis, request.line});
        }
    }
    return lines;
}

std::vector<Span> phase_spans(const analysis::Timeline& timeline) {
    using analysis::Activity;
    std::vector<Span> spans;
    for (const auto& phase : analysis::job_phases(timeline)) {
        Tone tone = Tone::plain;
        if (phase.activity == Activity::compute) tone = Tone::good;
        if (phase.activity == Activity::serial) tone = Tone::caution;
        if (phase.activity == Activity::idle) tone = Tone::faint;
        spans.push_back({std::string(activity_name(phase.activity)), phase.span.from, phase.span.to, tone});
    }
    return spans;
}

table::Fields<analysis::StepReport> step_columns(std::initializer_list<std::string_view> names) {
    table::Fields<analysis::StepReport> chosen;
    for (const auto name : names) {
        for (const auto& field : query::step_report_fields()) {
            if (field.column.name == name) chosen.push_back(field);
        }
    }
    return query::for_people(chosen);
}

}  // namespace sextant::render
