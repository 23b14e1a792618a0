#include "sextant/analysis/report/compared_runs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "sextant/analysis/figures/measure.hpp"
#include "sextant/analysis/report/headline.hpp"
#include "sextant/analysis/robust.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

/// Threads that ran or waited to, in each interval.
std::vector<double> demand_of(const RankTrack& track) {
    std::vector<double> demand;
    demand.reserve(track["cpu_s"].size());
    for (std::size_t index = 0; index < track["cpu_s"].size(); ++index) {
        demand.push_back(known_or_zero(track["cpu_s"][index]) +
                         (index < track.queued.size() ? known_or_zero(track.queued[index]) : 0));
    }
    return demand;
}

double sum_of_all(const std::vector<double>& values) {
    double sum = 0;
    for (const double value : values) sum += value;
    return sum;
}

/// As many as it had for the busiest quarter of its work, which a serial part does not lower.
double working_threads(const RankTrack& track) {
    std::vector<double> demand = demand_of(track);
    std::ranges::sort(demand, std::greater());
    double left = sum_of_all(demand) / 4;
    for (const double threads : demand) {
        left -= threads;
        if (left <= 0) return std::max(1.0, std::round(threads));
    }
    return 1;
}

/// Threads that sleep at a barrier lower the demand, but still belong to their team.
double team_threads(const profile::Recording& recording, double cpu_s) {
    std::vector<double> sizes;
    double teams_cpu_s = 0;
    for (const profile::ThreadTeam& team : recording.teams) {
        sizes.push_back(static_cast<double>(team.threads.size()));
        // A library may start threads that never get any work.
        double useful_s = 0;
        for (const auto& thread : team.threads) useful_s += thread.useful_cpu_s;
        if (team.threads.front().useful_cpu_s < 0.95 * useful_s) teams_cpu_s += useful_s;
    }
    return teams_cpu_s > cpu_s / 4 ? lower_quantile(sizes, 0.5) : 1;
}

/// Those of the step that did most of the work.
void count_ranks_and_threads(ComparedRun& run) {
    const JobReport& report = *run.report;
    for (const JobReport& part : report.parts) {
        ComparedRun of_part{.report = &part};
        count_ranks_and_threads(of_part);
        add_known(run.ranks, of_part.ranks);
    }
    if (!report.parts.empty()) return;
    const StepTimeline* main = nullptr;
    double most = 0;
    for (const StepTimeline& step : report.step_timelines()) {
        double work = 0;
        for (const RankTrack& track : step.ranks) work += sum_of_all(demand_of(track)) * step.grid.width;
        if (work <= most) continue;
        most = work;
        main = &step;
    }
    if (main == nullptr || !report.shows_work(*main)) {
        run.ranks = report.need.cpu.ranks;
        if (report.recording() != nullptr) run.ranks = run.threads = 1;
        return;
    }
    std::vector<double> threads;
    threads.reserve(main->ranks.size());
    for (const RankTrack& track : main->ranks) threads.push_back(working_threads(track));
    // Slurm's samples of a script do not show whether its processes are ranks.
    if (!main->launched() && report.recording() == nullptr) return;
    run.ranks = main->launched() ? static_cast<double>(threads.size()) : 1;
    double each = main->launched() ? lower_quantile(threads, 0.5) : sum_of_all(threads);
    if (report.recording() != nullptr)
        each = std::max(each, team_threads(*report.recording(), report.last_run.cpu_s.value_or(0)));
    run.threads = each;
}

std::optional<double> share_in_mpi(const profile::Recording& recording) {
    Ratio time;
    for (const profile::RecordedRank& rank : recording.ranks) {
        if (rank.mpi_share) time += {*rank.mpi_share * rank.cpu_s, rank.cpu_s};
    }
    return time.ratio();
}

std::optional<double> size_that_ran(const ComparedRun& run) {
    if (run.report->recording() == nullptr || !run.ranks || !run.threads) return std::nullopt;
    return *run.ranks * *run.threads;
}

void find_doubt(ComparedRun& run, bool rests_on_recording) {
    const JobReport& report = *run.report;
    const auto state = report.row.state;
    const auto doubt = [&](RunDoubt kind, std::string remark) {
        run.doubt = kind;
        run.remark = std::move(remark);
    };
    constexpr const char* not_whole = "so its time is not that of a complete run";
    if (report.job && state != accounting::State::completed && state != accounting::State::unknown)
        return doubt(RunDoubt::unfinished,
                     fmt::format("{} {}, {}.", run.letter, outcome_verb(state), not_whole));
    if (rests_on_recording && run.lacks_part)
        return doubt(RunDoubt::partial, fmt::format("{} was recorded only in part.", run.letter));
    if (report.job && !report.need.ran_to_end)
        return doubt(RunDoubt::unfinished,
                     fmt::format("Part of {} failed or was cut short, {}.", run.letter, not_whole));
    if (!report.job && !report.need.seen_whole)
        return doubt(RunDoubt::partial, fmt::format("{} was profiled only in part.", run.letter));

    // Less than this changes a time no more than it varies anyway.
    constexpr double least_queued_share = 0.1;
    const double threads = size_that_ran(run).value_or(0);
    const double cpus = report.least_cpus().value_or(threads);
    const std::string crowd =
        threads > cpus ? fmt::format("{:.0f} threads on {}", threads, count_of(std::llround(cpus), "CPU"))
                       : "";
    if (run.queued_share >= least_queued_share) {
        doubt(RunDoubt::waited, fmt::format("{} waited for its CPUs {} of the time{}{}.", run.letter,
                                            format_percent(run.queued_share.value_or(0)),
                                            crowd.empty() ? "" : ", with ", crowd));
    } else if (!crowd.empty()) {
        doubt(RunDoubt::waited, fmt::format("{} had {}, so they waited for each other.", run.letter, crowd));
    }
}

template <typename Get>
bool known_and_differ(const std::vector<ComparedRun>& runs, Get get) {
    return std::ranges::all_of(runs, [&](const ComparedRun& run) { return get(run) > 0.0; }) &&
           std::ranges::any_of(runs, [&](const ComparedRun& run) { return get(run) != get(runs.front()); });
}

/// Several recordings made in one allocation.
bool shares_its_job(const ComparedRun& run, const std::vector<ComparedRun>& runs) {
    const profile::Recording* own = run.report->recording();
    return own != nullptr && !own->job.id.empty() && std::ranges::any_of(runs, [&](const ComparedRun& other) {
               const profile::Recording* theirs = other.report->recording();
               return theirs != nullptr && theirs->job.id == own->job.id &&
                      theirs->job.start == own->job.start && theirs->period.from != own->period.from;
           });
}

}  // namespace

std::string_view doubt_name(RunDoubt doubt) {
    return std::array{"", "unfinished", "partial", "waited"}.at(static_cast<std::size_t>(doubt));
}

ComparedRuns size_up(std::span<const JobReport* const> reports, std::span<const std::string> inputs) {
    constexpr std::size_t letters = 26;
    ComparedRuns all;
    for (std::size_t index = 0; index < reports.size(); ++index) {
        const JobReport& report = *reports[index];
        ComparedRun run{.report = &report,
                        .letter = std::string(1, static_cast<char>('A' + (index % letters))),
                        .input = inputs[index],
                        .cpus = report.least_cpus(),
                        .elapsed_s = report.last_run.elapsed_s,
                        .core_s = report.last_run.core_s};
        if (index >= letters) run.letter += std::to_string(1 + (index / letters));
        count_ranks_and_threads(run);
        if (const profile::Recording* recording = report.recording()) {
            run.mpi_share = share_in_mpi(*recording);
            run.queued_share = queued_share(recording->nodes);
        }
        all.runs.push_back(std::move(run));
    }

    const auto gpus_of = [](const ComparedRun& run) { return run.report->last_run.gpus; };
    const bool by_gpus = known_and_differ(all.runs, gpus_of);
    const bool same_allocation = all.runs.size() > 2 && !by_gpus &&
                                 known_and_differ(all.runs, size_that_ran) &&
                                 !known_and_differ(all.runs, [](const auto& run) { return run.cpus; });
    if (by_gpus) all.unit = "GPU";
    bool counts_fewer_cpus = false;
    for (ComparedRun& run : all.runs) {
        const profile::Recording* recording = run.report->recording();
        const bool is_local = recording != nullptr && recording->job.id.empty();
        const bool shares_job = shares_its_job(run, all.runs);
        const bool by_what_ran = is_local || shares_job || same_allocation;
        // One of several recordings is not meant to hold the rest of its job.
        run.lacks_part = shares_job ? run.report->missing_part == MissingPart::inside_recording
                                    : run.report->lacks_part_of_recording();
        if (shares_job) run.elapsed_s = recording->period.length();
        run.size = by_what_ran ? size_that_ran(run) : run.cpus;
        if (by_what_ran && run.size && run.elapsed_s) {
            counts_fewer_cpus |= run.size < run.cpus;
            run.cpus = std::min(*run.size, run.cpus.value_or(*run.size));
            run.core_s = *run.cpus * *run.elapsed_s;
        }
        if (by_gpus) run.size = gpus_of(run);
        find_doubt(run, by_what_ran || run.report->run().only_recorded);
        if (!run.report->job) {
            all.notes.push_back(fmt::format(
                "{} has no accounting record, so its size is that of its widest step.", run.letter));
        }
    }
    if (counts_fewer_cpus)
        all.notes.emplace_back(
            "CPUs here are those that a run's threads could keep busy, not all that it had.");
    return all;
}

}  // namespace sextant::analysis
