#include "sextant/analysis/timeline/digest.hpp"

#include <algorithm>

#include "sextant/analysis/timeline/builder.hpp"
#include "sextant/model/selection.hpp"

namespace sextant::analysis {
namespace {

/// The batch step starts with the job. Without one, only accounting knows how long the job ran before its
/// steps.
Instant origin_of(const profile::Profile& profile, const accounting::Run* run) {
    std::optional<Instant> first;
    bool has_batch = false;
    for (const auto& step : profile.steps) {
        if (step.from_earlier_run || !step.start) continue;
        const auto start = static_cast<Instant>(*step.start);
        first = std::min(first.value_or(start), start);
        has_batch = has_batch || step.id.kind == StepId::Kind::batch;
    }
    if (run == nullptr || !run->start) return first.value_or(0);
    const bool within_run = first >= *run->start && first <= run->end.value_or(first.value_or(0));
    return !first || (!has_batch && within_run) ? *run->start : *first;
}

}  // namespace

ProfileDigest digest_profile(const profile::Profile& profile, const accounting::Run* run,
                             const Context& context) {
    using profile::Scope;
    const auto all = profile::select(profile);
    const auto tasks =
        std::ranges::count(all, Scope::task, [](const auto& one) { return scope_of(one.series->kind); });
    TimelineBuilder builder(origin_of(profile, run), tasks, std::ranges::any_of(all, [](const auto& one) {
                                return one.series->has_fine_clock();
                            }));
    const profile::Step* current = nullptr;
    const auto add_series = [&](const profile::SeriesRef& where, const profile::Samples& samples) {
        if (where.node->from_earlier_run || samples.size() == 0) return;
        if (current != where.step)
            builder.begin_step(where.step->id, where.step->start.value_or(samples.start));
        current = where.step;
        const Scope scope = scope_of(where.series->kind);
        if (scope == Scope::task)
            builder.add_task(where.series->rank().value_or(0), where.node->name, samples);
        if (scope == Scope::shared) builder.add_shared(where, samples);
    };
    auto summary = profile::summarise(profile, context, add_series);
    return {profile.job_id, std::move(summary), builder.finish(), profile.gaps};
}

}  // namespace sextant::analysis
