#include "sextant/render/html/flame_graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "sextant/base/text/unicode.hpp"
#include "sextant/render/html/call_tree.hpp"
#include "sextant/render/html/chart_json.hpp"
#include "sextant/table/json.hpp"

namespace sextant::render {
namespace {

using profile::Period;
using profile::StackWindow;

constexpr std::size_t most_flame_calls = 3000;
constexpr std::size_t least_flame_calls = 100;
constexpr std::size_t most_flame_values = 80'000;
constexpr std::size_t most_slices = 96;
constexpr std::size_t most_flame_ranks = 32;
constexpr std::size_t longest_flame_name = 200;

/// The whole job or one rank, in slices of time that follow its windows.
struct FlameSeries {
    std::string label;
    std::vector<const StackWindow*> windows;
    std::vector<FineInstant> edges;

    void cut(std::size_t slices) {
        std::vector<FineInstant> all;
        for (const StackWindow* window : windows)
            all.insert(all.end(), {window->period.from, window->period.to});
        std::ranges::sort(all);
        // Ranks end their windows at almost the same moments.
        constexpr double same_s = 0.25;
        std::vector<FineInstant> apart;
        for (const FineInstant edge : all) {
            if (apart.empty() || edge >= apart.back() + same_s) apart.push_back(edge);
        }
        if (apart.size() > 1) apart.pop_back();
        const std::size_t count = std::min(slices, apart.size());
        for (std::size_t index = 0; index < count; ++index)
            edges.push_back(apart[index * apart.size() / count]);
        edges.push_back(std::max(all.back(), edges.back() + same_s));
    }

    [[nodiscard]] std::size_t nearest_edge(FineInstant time) const {
        const auto after = std::lower_bound(edges.begin() + 1, edges.end() - 1, time);
        return static_cast<std::size_t>(after - edges.begin()) - (time - after[-1] < *after - time ? 1 : 0);
    }

    /// Calls `visit` with each window, each slice that it lies in, and its share there.
    template <typename Visit>
    void spread(Visit visit) const {
        for (const StackWindow* window : windows) {
            std::size_t first = nearest_edge(window->period.from);
            std::size_t last = nearest_edge(window->period.to);
            if (first >= last) {
                const FineInstant middle = window->period.from + (window->period.length() / 2);
                last = std::upper_bound(edges.begin() + 1, edges.end() - 1, middle) - edges.begin();
                first = last - 1;
            }
            for (std::size_t slice = first; slice < last; ++slice)
                visit(*window, slice, (edges[slice + 1] - edges[slice]) / (edges[last] - edges[first]));
        }
    }
};

double window_total(const StackWindow& window) {
    double total = 0;
    for (const auto& value : window.values) total += value.value;
    return total;
}

struct FlameChoices {
    std::vector<FlameSeries> series;  ///< The whole job first.
    bool lacks_ranks = false;
};

FlameChoices flame_choices(const profile::Stacks& stacks, const std::vector<std::int64_t>& wanted) {
    FlameChoices choices{{{"Whole job"}}};
    for (const StackWindow& window : stacks.of_all()) {
        if (window_total(window) > 0) choices.series.front().windows.push_back(&window);
    }
    if (choices.series.front().windows.empty()) return {};
    choices.series.front().cut(most_slices);

    std::map<std::int64_t, std::vector<const StackWindow*>> by_rank;
    for (const StackWindow& window : stacks.windows) {
        const auto rank = stacks.owners[window.owner].rank;
        if (rank && window_total(window) > 0) by_rank[*rank].push_back(&window);
    }
    if (by_rank.size() < 2) return choices;
    choices.lacks_ranks = by_rank.size() > most_flame_ranks;
    const std::size_t room = choices.lacks_ranks ? most_flame_ranks / 4 : by_rank.size();
    std::set<std::int64_t> ranks;
    for (const std::int64_t rank : wanted) {
        if (ranks.size() + 1 < room && by_rank.contains(rank)) ranks.insert(rank);
    }
    for (auto entry = by_rank.begin(); ranks.size() < room; ++entry) ranks.insert(entry->first);
    for (const std::int64_t rank : ranks) {
        choices.series.push_back({fmt::format("Rank {}", rank), std::move(by_rank[rank])});
        choices.series.back().cut(std::min(most_slices, 4 * most_slices / ranks.size()));
    }
    return choices;
}

/// What is small in the whole job may be large in one rank, or at one time, so each of those has a say.
std::vector<double> flame_weights(const profile::Stacks& stacks, const std::vector<FlameSeries>& all) {
    std::vector<double> weights(stacks.stacks.size());
    for (const FlameSeries& series : all) {
        std::vector<double> totals(series.edges.size() - 1);
        double total = 0;
        series.spread([&](const StackWindow& window, std::size_t slice, double share) {
            const double value = share * window_total(window);
            totals[slice] += value;
            total += value;
        });
        const double say = &series == all.data() ? 1 : 1 / static_cast<double>(all.size());
        series.spread([&](const StackWindow& window, std::size_t slice, double share) {
            const double scale =
                say * share * (1 / total + 1 / (totals[slice] * static_cast<double>(totals.size())));
            for (const auto& value : window.values) weights[value.stack] += scale * value.value;
        });
    }
    return weights;
}

struct FlameValue {
    double cpu_s = 0;
    double samples = 0;
};

struct FlameSlice {
    std::vector<FlameValue> values;  ///< For each line of the tree.
    double cpu_s = 0;
    Period summed;  ///< Its windows' ends, times their CPU time.
};

std::vector<FlameSlice> slices_of(const FlameSeries& series, const CallTree& tree, FineInstant origin) {
    std::vector<FlameSlice> slices(series.edges.size() - 1, {std::vector<FlameValue>(tree.lines.size())});
    series.spread([&](const StackWindow& window, std::size_t index, double share) {
        FlameSlice& slice = slices[index];
        double cpu_s = 0;
        for (const auto& value : window.values) {
            if (!(value.value > 0)) continue;
            FlameValue& sum = slice.values[tree.line_of_stack[value.stack]];
            sum.cpu_s += share * value.value;
            sum.samples += share * value.samples;
            cpu_s += share * value.value;
        }
        slice.cpu_s += cpu_s;
        slice.summed.from += cpu_s * (window.period.from - origin);
        slice.summed.to += cpu_s * (window.period.to - origin);
    });
    return slices;
}

const char* flame_kind(const profile::Frame* frame) {
    using profile::FrameKind;
    using profile::FrameOrigin;
    if (frame == nullptr || frame->kind == FrameKind::program || frame->kind == FrameKind::omitted)
        return "other";
    if (frame->kind == FrameKind::kernel) return "kernel";
    if (frame->origin == FrameOrigin::mpi || frame->origin == FrameOrigin::openmp) return "runtime";
    return frame->origin == FrameOrigin::own ? "own" : "library";
}

/// The end of a path says most.
std::string flame_path(const std::string& path) {
    const std::size_t cut = path.size() - std::min(path.size(), longest_flame_name);
    return (cut > 0 ? "..." : "") + printable(std::string_view(path).substr(cut));
}

void add_call_tree(table::JsonBuilder& json, const CallTree& tree) {
    std::map<const profile::Frame*, std::size_t> places;
    json.key("functions").begin_array();
    for (const Call& call : tree.calls) {
        if (!places.try_emplace(call.frame, places.size()).second) continue;
        static const profile::Frame rest{.function = "(smaller calls)"};
        const profile::Frame& frame = call.frame != nullptr ? *call.frame : rest;
        json.begin_array().value(shorten(printable(frame.function), longest_flame_name));
        json.value(flame_path(frame.file)).value(flame_path(frame.library));
        json.value(flame_kind(call.frame)).end_array();
    }
    json.end_array().key("calls").begin_array();
    for (const Call& call : tree.calls)
        json.begin_array().value(call.caller).value(places[call.frame]).value(call.called_from).end_array();
    json.end_array().key("lines").begin_array();
    for (const CallLine& line : tree.lines) json.begin_array().value(line.call).value(line.line).end_array();
    json.end_array();
}

/// Returns the number of values.
std::size_t add_flame_series(table::JsonBuilder& json, const FlameSeries& series, const CallTree& tree,
                             FineInstant origin) {
    const auto in_ms = [](double seconds) { return std::round(1000 * seconds) / 1000; };
    const std::vector<FlameSlice> slices = slices_of(series, tree, origin);
    std::size_t count = 0;
    json.begin_object().member("label", series.label).key("slices").begin_array();
    for (std::size_t index = 0; index < slices.size(); ++index) {
        const FlameSlice& slice = slices[index];
        if (!(slice.cpu_s > 0)) continue;
        const Period own{series.edges[index] - origin, series.edges[index + 1] - origin};
        json.begin_object().member("from", in_ms(own.from)).member("to", in_ms(own.to));
        json.member("countedFrom", in_ms(std::min(own.from, slice.summed.from / slice.cpu_s)));
        json.member("countedTo", in_ms(std::max(own.to, slice.summed.to / slice.cpu_s)));
        json.key("values").begin_array();
        for (std::size_t line = 0; line < slice.values.size(); ++line) {
            const FlameValue& value = slice.values[line];
            if (!(value.cpu_s > 0)) continue;
            json.value(line).value(rounded_for_screen(value.cpu_s)).value(rounded_for_screen(value.samples));
            ++count;
        }
        json.end_array().end_object();
    }
    json.end_array().end_object();
    return count;
}

}  // namespace

std::string flame_json(const profile::Stacks& stacks, FineInstant origin,
                       const std::vector<std::int64_t>& wanted_ranks) {
    const FlameChoices choices = flame_choices(stacks, wanted_ranks);
    if (choices.series.empty()) return {};
    const std::vector<double> weights = flame_weights(stacks, choices.series);
    for (std::size_t calls = most_flame_calls;;) {
        const CallTree tree = prune_stacks(stacks, weights, calls);
        table::JsonBuilder json(Zone::utc(), false);
        json.begin_object().key("lacksRanks").value(choices.lacks_ranks, table::Type::boolean);
        add_call_tree(json, tree);
        std::size_t values = 0;
        json.key("series").begin_array();
        for (const FlameSeries& series : choices.series)
            values += add_flame_series(json, series, tree, origin);
        json.end_array().end_object();
        if (values <= most_flame_values || calls == least_flame_calls) return for_script(json.finish());
        const std::size_t fitting = std::min(calls, tree.calls.size()) * most_flame_values / values;
        calls = std::max(least_flame_calls, fitting * 3 / 4);
    }
}

}  // namespace sextant::render
