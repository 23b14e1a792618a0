#include "sextant/analysis/timeline/phases.hpp"

#include <array>

#include "sextant/analysis/robust.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

/// A change that lasts fewer samples is noise.
constexpr double min_phase_samples = 3;
/// The level of "when computing" is taken near the top, as a job may compute for little of its time.
constexpr double computing_quantile = 0.9;

/// All ranks of a step in one interval. A rank that has ended counts as waiting.
struct Moment {
    bool sampled = false;
    double top_cores = 0;
    double second_cores = 0;
    double mean_cores = 0;
    double others_cores = 0;    ///< The mean of all but the busiest.
    double spinning_cores = 0;  ///< The mean rank's, in MPI or the OpenMP runtime.
    double queued_threads = 0;  ///< The mean rank's, waiting for a CPU.
    double read_rate = 0;       ///< Of the mean rank.
    double write_rate = 0;
};

std::vector<Moment> moments_of(const StepTimeline& step) {
    std::vector<Moment> moments(step.grid.count);
    const auto ranks = static_cast<double>(step.ranks.size());
    for (const auto& track : step.ranks) {
        const std::vector<float>& work = track.work();
        for (std::size_t index = 0; index < moments.size(); ++index) {
            const double cores = work[index];
            if (std::isnan(cores)) continue;
            auto& moment = moments[index];
            moment.sampled = true;
            moment.second_cores = std::max(moment.second_cores, std::min(moment.top_cores, cores));
            moment.top_cores = std::max(moment.top_cores, cores);
            moment.mean_cores += cores / ranks;
            if (!track.queued.empty()) moment.queued_threads += known_or_zero(track.queued[index]) / ranks;
            moment.spinning_cores += (track["cpu_s"][index] - cores) / ranks;
            moment.read_rate += known_or_zero(track["read_bytes"][index]) / ranks;
            moment.write_rate += known_or_zero(track["write_bytes"][index]) / ranks;
        }
    }
    for (auto& moment : moments) {
        if (ranks > 1) moment.others_cores = (moment.mean_cores * ranks - moment.top_cores) / (ranks - 1);
    }
    return moments;
}

bool moves_data(const Moment& moment, const Thresholds& thresholds) {
    return moment.read_rate + moment.write_rate >= thresholds.io_mib_per_s * mib;
}

/// The mean rank's cores when the step computes, or 0 if it does nothing but I/O.
double computing_cores(const std::vector<Moment>& moments, const Thresholds& thresholds) {
    std::vector<double> all;
    std::size_t without_io = 0;
    for (const auto& moment : moments) {
        if (!moment.sampled) continue;
        all.push_back(moment.mean_cores);
        without_io += moves_data(moment, thresholds) ? 0 : 1;
    }
    return without_io * 10 > all.size() ? lower_quantile(all, computing_quantile) : 0;
}

struct StepContext {
    const Thresholds& thresholds;
    double computing_cores = 0;
    std::size_t ranks = 0;
};

Activity activity_of(const Moment& moment, double network_rate, const StepContext& step) {
    const auto& limits = step.thresholds;
    // What waits for a CPU does not wait for data.
    const bool slowed =
        moment.mean_cores + moment.queued_threads <= limits.io_cpu_share * step.computing_cores;
    if (slowed && moves_data(moment, limits)) {
        return moment.read_rate > moment.write_rate ? Activity::read : Activity::write;
    }
    // Ranks that work at their usual pace beside a much busier one are an imbalance, not a wait.
    const bool others_stopped =
        moment.others_cores <= std::max(limits.idle_cores, step.computing_cores / 4) ||
        moment.others_cores <= limits.waiting_share * moment.top_cores / 4;
    if (step.ranks > 1 && moment.top_cores >= limits.busy_cores && others_stopped &&
        moment.others_cores <= limits.waiting_share * moment.top_cores &&
        moment.second_cores <= moment.top_cores / 3) {
        return Activity::serial;
    }
    if (slowed && step.ranks > 1 &&
        network_rate >= limits.io_mib_per_s * mib * static_cast<double>(step.ranks) / 2) {
        return Activity::exchange;
    }
    if (step.ranks > 1 && moment.spinning_cores > std::max(limits.busy_cores, 3 * moment.top_cores))
        return Activity::exchange;
    return moment.top_cores <= limits.idle_cores ? Activity::idle : Activity::compute;
}

/// Joins equal neighbours, and gives a stretch that is too short to the phase before it.
std::vector<Phase> join_stretches(const std::vector<Activity>& activities, const StepTimeline& step) {
    const auto shortest =
        static_cast<std::size_t>(std::ceil(min_phase_samples * step.interval_s / step.grid.width));
    std::vector<Phase> phases;
    for (std::size_t first = 0, last = 0; first < activities.size(); first = last) {
        while (last < activities.size() && activities[last] == activities[first]) ++last;
        const bool brief = last - first < shortest;
        if (!phases.empty() && (brief || phases.back().activity == activities[first])) {
            phases.back().last = last;
        } else if (!brief) {
            phases.push_back({activities[first], phases.empty() ? 0 : first, last, {}});
        }
    }
    for (auto& phase : phases) {
        phase.span = {step.grid.edge(phase.first), std::min(step.span.to, step.grid.edge(phase.last))};
    }
    return phases;
}

}  // namespace

std::string_view activity_name(Activity activity) {
    constexpr std::array<std::string_view, 6> names{"compute", "read", "write", "exchange", "serial", "idle"};
    return names.at(static_cast<std::size_t>(activity));
}

void find_phases(Timeline& timeline, const Thresholds& thresholds) {
    // A step that only moves data is measured against the rest of the job, or else against one core.
    double job_cores = 0;
    for (const auto& step : timeline.steps) {
        job_cores = std::max(job_cores, computing_cores(moments_of(step), thresholds));
    }
    if (job_cores < thresholds.busy_cores) job_cores = 1;

    for (auto& step : timeline.steps) {
        if (step.ranks.empty()) continue;
        const auto moments = moments_of(step);
        const double own_cores = computing_cores(moments, thresholds);
        const StepContext context{thresholds, own_cores > 0 ? own_cores : job_cores,
                                  step.tracks == Tracks::recorded_commands ? 1 : step.ranks.size()};
        const auto& network = timeline["network_out_bytes"].mean;
        std::vector<Activity> activities;
        for (std::size_t index = 0; index < moments.size(); ++index) {
            const double middle = step.grid.edge(index) + step.grid.width / 2;
            const double sent = network.empty() ? 0 : network[timeline.grid.index_of(middle)];
            activities.push_back(activity_of(moments[index], sent, context));
        }
        step.phases = join_stretches(activities, step);
    }
}

std::vector<JobPhase> job_phases(const Timeline& timeline) {
    const bool any_launched = std::any_of(timeline.steps.begin(), timeline.steps.end(),
                                          [](const StepTimeline& step) { return step.launched(); });
    std::vector<JobPhase> phases;
    for (const auto& step : timeline.steps) {
        if (step.id.kind == StepId::Kind::external) continue;
        for (const auto& phase : step.phases) {
            // A batch script that waits for srun is not idle in any useful sense.
            if (step.launched() || !any_launched || phase.activity != Activity::idle) {
                phases.push_back({step.id, phase.activity, phase.span});
            }
        }
    }
    std::stable_sort(phases.begin(), phases.end(), [](const JobPhase& first, const JobPhase& second) {
        return first.span.from < second.span.from;
    });
    return phases;
}

}  // namespace sextant::analysis
