#include "sextant/analysis/timeline/partial_totals.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>

namespace sextant::profile {
namespace {

/// A step that is too brief to matter often lacks a series.
bool is_material(double missing_s, const Usage& usage) {
    return missing_s > 0.05 * usage.elapsed_s().value_or(0);
}

bool has_values(std::span<const double> values) {
    return std::ranges::any_of(values, [](double value) { return !std::isnan(value); });
}

}  // namespace

void PartialTotals::add(const SeriesRef& where, const Samples& samples) {
    if (stays_.empty() || stays_.back().node != where.node)
        stays_.push_back({where.step, where.node, {samples.start, samples.time.back()}});
    Stay& stay = stays_.back();
    stay.span = {std::min(stay.span.first, samples.start), std::max(stay.span.second, samples.time.back())};
    const Scope scope = scope_of(where.series->kind);
    if (scope == Scope::detail) return;
    for (const FieldId id : totalled_fields()) {
        if (!has_values(samples[id]) && !(id == "energy_j" && has_values(samples["power_w"]))) continue;
        stay.recorded[id] = true;
        shared_[id] = shared_[id] || scope == Scope::shared;
    }
}

void PartialTotals::mark_field(FieldId id, const Profile& profile, Summary& summary) const {
    if (std::ranges::all_of(stays_, [&](const Stay& stay) { return stay.recorded[id]; })) return;
    // Any step on a node may record what the node does. Only a task's own step records the task.
    std::map<std::string_view, SpanSet> covered;
    for (const Stay& stay : stays_) {
        if (shared_[id] && stay.recorded[id] && !stay.step->from_earlier_run)
            covered[stay.node->name].add(stay.span);
    }
    std::map<std::string_view, double> missing_s;
    for (const Stay& stay : stays_) {
        if (stay.recorded[id]) continue;
        summary.steps[stay.step - profile.steps.data()].usage.partial[id] = true;
        if (stay.step->from_earlier_run || stay.step->id.kind == StepId::Kind::external) continue;
        SpanSet& seen = covered[stay.node->name];
        missing_s[stay.node->name] += seen.ratio_missing(stay.span) * (stay.span.second - stay.span.first);
        seen.add(stay.span);
    }
    for (NodeSummary& node : summary.nodes) {
        node.usage.partial[id] = is_material(missing_s[node.name], node.usage);
        if (is_material(missing_s[node.name], summary.usage)) summary.usage.partial[id] = true;
    }
}

void PartialTotals::mark(const Profile& profile, Summary& summary) const {
    for (const FieldId id : totalled_fields()) {
        if (!summary.usage[id]) continue;
        mark_field(id, profile, summary);
        for (const Gap& gap : profile.gaps) {
            summary.usage.partial[id] = true;
            const auto step = std::ranges::find(summary.steps, gap.step.value_or(StepId()), &StepSummary::id);
            if (step != summary.steps.end()) step->usage.partial[id] = true;
        }
    }
}

}  // namespace sextant::profile
