#include "sextant/analysis/usage_split.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "sextant/base/error.hpp"
#include "sextant/base/hostlist.hpp"

namespace sextant::analysis {
namespace {

using accounting::Run;
constexpr Instant usage_day_s = 86400;

HeldSpan within_window(HeldSpan span, const UsageQuery& query) {
    return {std::max(span.from, query.since.value_or(span.from)),
            std::min(span.to, query.until.value_or(span.to))};
}

/// Adds `level` over a span to the mean of each interval, kept as differences from one interval to the next.
void add_to_load(std::vector<double>& changes, const Load& load, HeldSpan span, double level) {
    changes.resize(load.edges.size() + 1);
    const Instant width = load.edges[1] - load.edges[0];
    for (const auto& [instant, change] : {std::pair{span.from, level}, {span.to, -level}}) {
        const auto index = static_cast<std::size_t>((instant - load.edges[0]) / width);
        const double before = static_cast<double>(instant - load.edges[index]) / static_cast<double>(width);
        changes[index] += change * (1 - before);
        changes[index + 1] += change * before;
    }
}

}  // namespace

std::optional<HeldSpan> held_span(const Run& run) {
    if (!run.started) return std::nullopt;
    const Instant length = Instant{run.elapsed_s.value_or(0)} + run.suspended_s.value_or(0);
    if (run.start)
        return HeldSpan{*run.start, run.end && *run.end > *run.start ? *run.end : *run.start + length};
    return run.end ? std::optional(HeldSpan{*run.end - length, *run.end}) : std::nullopt;
}

RunSplitter::RunSplitter(const UsageQuery& query) : query_(query), chosen_(query.by.size()) {
    for (const UsageKey key : query.by) used_ |= 1U << static_cast<unsigned>(key);
}

const RunSplitter::Day& RunSplitter::day_at(Instant instant) {
    if (const auto after = days_.upper_bound(instant); after != days_.begin()) {
        if (const Day& day = std::prev(after)->second; instant < day.end) return day;
    }
    const Zone& zone = query_.zone;
    const CivilTime clock = zone.clock_at(instant);
    const std::int64_t midnight = to_seconds({clock.year, clock.month, clock.day});
    Instant end = zone.instant_of(midnight + usage_day_s);
    if (end <= instant)
        end = zone.instant_of(midnight + usage_day_s, true);  // The clock went back over midnight.
    if (end <= instant) end = instant + usage_day_s;
    const Instant start = std::min(instant, zone.instant_of(midnight));
    return days_[start] = {end,
                           {zone.format(instant, "%Y-%m-%d"), zone.format(instant, "%G-W%V"),
                            zone.format(instant, "%Y-%m")}};
}

void RunSplitter::split(const Run& run, const Visitor& visit) {
    for (const UsageKey key : query_.by) set(key, key_text(run, key));
    const bool by_period = uses(UsageKey::day) || uses(UsageKey::week) || uses(UsageKey::month);
    std::optional<HeldSpan> whole = held_span(run);
    if (!whole && !run.started && (run.submit || run.end)) {
        const Instant waited_from = run.submit ? *run.submit : *run.end;
        const Instant instant = std::max(waited_from, query_.since.value_or(waited_from));
        if (run.end && *run.end < instant && *run.end >= waited_from) return;
        whole = HeldSpan{instant, instant};
    }
    if (!whole) {
        split_by_gpu_type(run, {{}, 1, true}, visit);
        return;
    }

    const HeldSpan span = within_window(*whole, query_);
    const bool is_instant = whole->from == whole->to;
    if (is_instant ? span.from != span.to || span.from == query_.until : span.from >= span.to) return;
    if (by_period && span.to - span.from > longest_run_years * 366 * usage_day_s) {
        throw Error(fmt::format(
            "job {}: cannot split a run of over {} years into periods; narrow it with --since and --until",
            run.id_text(), longest_run_years));
    }
    for (Instant from = span.from, to = span.to;; from = to) {
        if (by_period) {
            const Day& day = day_at(from);
            to = std::min(span.to, day.end);
            std::copy(day.labels.begin(), day.labels.end(), keys_.begin() + static_cast<int>(UsageKey::day));
        }
        const double weight =
            is_instant ? 1 : static_cast<double>(to - from) / static_cast<double>(whole->to - whole->from);
        split_by_gpu_type(run, {{}, weight, from == whole->from}, visit);
        if (to == span.to) break;
    }
}

void RunSplitter::split_by_gpu_type(const Run& run, RunPiece piece, const Visitor& visit) {
    if (!uses(UsageKey::gpu_type) || run.gpus.value_or(0) <= 0) {
        set(UsageKey::gpu_type, run.gpus ? "none" : "");
        split_by_node(run, piece, visit);
        return;
    }
    for (const auto& [type, count] : accounting::gpus_by_type(run)) {
        set(UsageKey::gpu_type, type.empty() ? "untyped" : type);
        split_by_node(run, {{}, piece.weight * count / *run.gpus, piece.holds_start}, visit);
    }
}

void RunSplitter::split_by_node(const Run& run, RunPiece piece, const Visitor& visit) {
    std::vector<std::string> hosts;
    try {
        if (uses(UsageKey::node) && !run.node_list.empty()) hosts = HostList(run.node_list.view()).expand();
    } catch (const Error&) {
        hosts.emplace_back(
            run.node_list.view());  // A list that cannot be expanded gets a row as it is written.
    }
    if (hosts.empty()) {
        set(UsageKey::node, "");
        emit(piece, visit);
    }
    for (const auto& host : hosts) {
        set(UsageKey::node, host);
        emit({{}, piece.weight / static_cast<double>(hosts.size()), piece.holds_start}, visit);
    }
}

void RunSplitter::emit(RunPiece piece, const Visitor& visit) {
    std::transform(query_.by.begin(), query_.by.end(), chosen_.begin(),
                   [this](UsageKey key) { return keys_[static_cast<std::size_t>(key)]; });
    piece.keys = chosen_;
    visit(piece);
}

Load load_over_time(std::span<const accounting::Job> jobs, const UsageQuery& query,
                    std::size_t most_intervals) {
    const auto for_each_span = [&](const auto& visit) {
        for (const auto& job : jobs) {
            for (const Run* run : job.runs) {
                const HeldSpan whole = held_span(*run).value_or(HeldSpan{});
                if (const HeldSpan span = within_window(whole, query); span.from < span.to)
                    visit(*run, whole, span);
            }
        }
    };
    std::optional<HeldSpan> all;
    for_each_span([&](const Run&, HeldSpan, HeldSpan span) {
        all = all ? HeldSpan{std::min(all->from, span.from), std::max(all->to, span.to)} : span;
    });
    Load load;
    if (!all) return load;
    const Instant width = ((all->to - all->from - 1) / static_cast<Instant>(most_intervals)) + 1;
    for (Instant edge = all->from; edge < all->to + width; edge += width) load.edges.push_back(edge);

    for_each_span([&](const Run& run, HeldSpan whole, HeldSpan span) {
        const Figures figures = figures_of(run);
        const auto length = static_cast<double>(whole.to - whole.from);
        if (figures.core_s) add_to_load(load.allocated_cpus, load, span, *figures.core_s / length);
        if (figures.cpu.allocated > 0) add_to_load(load.used_cpus, load, span, figures.cpu.used / length);
        if (const double gpu_s = figures.gpu_s.value_or(0); gpu_s > 0)
            add_to_load(load.allocated_gpus, load, span, gpu_s / length);
    });
    for (auto* curve : {&load.allocated_cpus, &load.used_cpus, &load.allocated_gpus}) {
        std::partial_sum(curve->begin(), curve->end(), curve->begin());
        if (!curve->empty()) curve->resize(load.edges.size() - 1);
        for (double& level : *curve)
            level = level < 1e-9 ? 0 : level;  // Rounding leaves specks where nothing ran.
    }
    return load;
}

}  // namespace sextant::analysis
