#include "sextant/analysis/timeline/digest.hpp"

#include <algorithm>

#include "sextant/analysis/timeline/builder.hpp"

namespace sextant::analysis {
namespace {

using analysis::TimelineBuilder;

/// The batch step starts with the job. Without one, only accounting knows how long the job ran before its
/// steps.
Instant origin_of(const profile::Profile& profile, const accounting::Run* run) {
    std::optional<Instant> first;
    bool has_batch = false;
    for (const auto& step : profile.steps) {
        if (step.from_earlier_run || !step.start) continue;
        first = std::min(first.value_or(*step.start), *step.start);
        has_batch = has_batch || step.id.kind == StepId::Kind::batch;
    }
    if (run == nullptr || !run->start) return first.value_or(0);
    const bool within_run = first >= *run->start && first <= run->end.value_or(first.value_or(0));
    return !first || (!has_batch && within_run) ? *run->start : *first;
}

std::size_t count_task_series(const profile::Profile& profile) {
    std::size_t count = 0;
    for (const auto& step : profile.steps) {
        for (const auto& node : step.nodes) {
            for (const auto& series : node.series) count += series.kind == profile::SeriesKind::tasks ? 1 : 0;
        }
    }
    return count;
}

void add_series(TimelineBuilder& builder, const profile::SeriesRef& where, const profile::Samples& samples) {
    using NodeSeries = TimelineBuilder::NodeSeries;
    const auto& node = where.node->name;
    if (where.series->kind == profile::SeriesKind::tasks) {
        builder.add_task({where.series->rank.value_or(0), node, samples.time, samples.column("cpu_s"),
                          samples.column("rss_bytes"), samples.column("read_bytes"),
                          samples.column("write_bytes"), samples.column("gpu_utilization")});
    } else if (where.series->kind == profile::SeriesKind::energy) {
        builder.add_node_series(NodeSeries::power, node, samples.time, samples.node_power());
    } else if (where.series->kind == profile::SeriesKind::network) {
        builder.add_node_series(NodeSeries::network, node, samples.time, samples.column("out_bytes"));
    }
}

}  // namespace

analysis::ProfileDigest digest_profile(const profile::Profile& profile, const accounting::Run* run,
                                       const Context& context) {
    TimelineBuilder builder(origin_of(profile, run), count_task_series(profile));
    const profile::Step* current = nullptr;
    auto summary =
        profile::summarise(profile, context, [&](const auto& where, const profile::Samples& samples) {
            const auto& step = *where.step;
            if (where.node->from_earlier_run || samples.size() == 0) return;
            if (current != &step) {
                current = &step;
                builder.begin_step(step.id.name(), step.id.kind == StepId::Kind::numbered,
                                   step.start.value_or(samples.start));
            }
            add_series(builder, where, samples);
        });
    return {profile.job_id, std::move(summary), builder.finish(), profile.gaps};
}

}  // namespace sextant::analysis
