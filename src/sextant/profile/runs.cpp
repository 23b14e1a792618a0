#include "sextant/profile/runs.hpp"

#include "sextant/profile/samples.hpp"
#include "sextant/profile/scan.hpp"

namespace sextant::profile {
namespace {

// Allows for clocks that differ between nodes. A requeued job waits longer than this to start again.
constexpr Instant clock_slack_s = 10;

}  // namespace

std::optional<Instant> start_of(const Profile& profile, const Node& node) {
    // Whatever is wrong with the table is reported when it is scanned.
    Diagnostics silent;
    for (const Series& series : node.series) {
        try {
            hdf5::File file(profile.sources[node.source].path, silent);
            RawTable raw;
            read_series(file, series, raw, 1);
            Samples samples;
            clean({nullptr, &node, &series}, raw, Repeats::keep, samples);
            if (samples.size() > 0) return samples.start;
        } catch (const Error&) {
            continue;
        }
    }
    return std::nullopt;
}

void mark_earlier_runs(Profile& profile) {
    // Within one run the batch step starts first, and numbered steps start in order.
    std::optional<Instant> run_start;
    for (Step& step : profile.steps) {
        for (auto node = step.nodes.begin(); !step.start && node != step.nodes.end(); ++node) {
            step.start = start_of(profile, *node);
        }
        if (!step.start || step.id.role == StepId::Role::external) continue;
        if (!run_start) run_start = step.start;
        step.from_earlier_run = *step.start < *run_start - clock_slack_s;
    }
}

}  // namespace sextant::profile
