#include "sextant/analysis/report/job_report.hpp"

#include <algorithm>
#include <utility>

#include "sextant/analysis/figures/judge.hpp"
#include "sextant/analysis/figures/measure.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/report/blind_spots.hpp"
#include "sextant/analysis/report/headline.hpp"
#include "sextant/analysis/timeline/phases.hpp"
#include "sextant/model/recorded_job.hpp"

namespace sextant::analysis {
namespace {

/// A profile's step is left from the last run that had one of its number.
const accounting::Step* earlier_record_of(const accounting::Job& job, StepId id) {
    const accounting::Step* found = nullptr;
    for (const accounting::Run* run : job.runs.first(job.runs.size() - 1)) {
        const auto steps = run->steps();
        if (const auto step = std::ranges::find(steps, id, &accounting::Step::id); step != steps.end())
            found = &*step;
    }
    return found;
}

void add_step_figures(JobReport& report) {
    static const accounting::Step no_record{};
    const MemoryNeed& memory = report.need.memory;
    for (StepReport& step : report.steps) {
        const accounting::Step* record = step.record != nullptr ? step.record : &no_record;
        if (report.profile && step.sampled) {
            accounting::Step sized = *record;
            if (const auto cpus = step.sampled->cpus; cpus && *cpus < INT32_MAX)
                sized.cpus.fill(static_cast<std::int32_t>(*cpus));
            const auto measured = measure_step({report.run(), *report.profile, report.steps}, step);
            step.figures = figures_of(sized, report.run(), &measured);
        } else {
            step.figures = figures_of(*record, report.run());
        }
        if (report.job && step.from_earlier_run())
            step.earlier_record = earlier_record_of(*report.job, step.id);
        if (memory.shared_pages && step.figures.mem_peak_bytes > memory.limit)
            step.figures.mem_bound = Bound::upper;
    }
}

void add_figures(JobReport& report) {
    const accounting::Run& run = report.run();
    const Sources sources{report.measured.get()};
    JudgedRun judged = judge_run(run, sources);
    report.output =
        diagnose(std::exchange(report.job_context.printed, {}), run, judged.need, sources.measured);
    if (report.output && report.output->cause != nullptr)
        judged = judge_run(run, report.output->added_to(sources));
    report.last_run = judged.figures;
    report.need = std::move(judged.need);
    if (report.job) {
        report.row = row_of(*report.job, report.last_run);
        add_earlier_runs(report.need, *report.job);
    } else {
        report.row.figures = report.last_run;
    }
    if (report.profile && !report.row.start) report.row.start = report.profile->summary.usage.start();
    if (report.profile && !report.job) report.row.end = report.profile->summary.usage.end();
    add_step_figures(report);
    if (!report.need.cpu.usable) report.need.cpu.usable = report.least_cpus();
}

}  // namespace

std::optional<double> JobReport::least_cpus() const {
    std::optional<double> cpus = last_run.cpus;
    if (cpus) return cpus;
    for (const auto& step : steps) cpus = std::max(cpus, step.figures.cpus);
    return cpus;
}

std::optional<double> JobReport::time_left_s() const {
    const auto used_s = run().time_needed_s();
    const bool ticking = row.state == accounting::State::running || row.state == accounting::State::suspended;
    if (!ticking || array || !used_s || !need.time.limit) return std::nullopt;
    return std::max(0.0, *need.time.limit - *used_s);
}

bool JobReport::shows_work(const StepTimeline& step) const {
    return step.tracks == Tracks::recorded_ranks || !need.cpu.launcher ||
           std::ranges::none_of(run().steps(), [&](const accounting::Step& record) {
               return is_launcher(record) && record.id.whole() == step.id;
           });
}

bool JobReport::has_hung() const {
    const Finding* hang = finding("hang");
    return hang != nullptr && !hang->is_guess;
}

const Finding* JobReport::finding(std::string_view code) const {
    const auto found = std::ranges::find(findings, &rule_named(code), &Finding::rule);
    return found == findings.end() ? nullptr : &*found;
}

JobReport judge_job(const accounting::Job* job, std::optional<ProfileDigest> profile,
                    const Thresholds& thresholds, JobContext job_context) {
    static const accounting::Run blank_run{};
    JobReport report;
    report.profile = std::move(profile);
    report.job_context = std::move(job_context);
    report.row.run = &blank_run;
    if (job == nullptr && report.recording() != nullptr) {
        report.own_record =
            std::make_shared<accounting::JobSet>(accounting::job_of_recording(*report.recording()));
        job = &report.own_record->jobs.front();
    }
    if (job != nullptr) {
        report.job = *job;
        const accounting::Run& run = job->last();
        report.row.run = &run;
        if (run.detail) report.measured = run.detail->measured;
        if (run.is_scheduled()) report.id = run.id_text();
    } else if (report.profile) {
        report.id = report.profile->job_id;
    }
    report.steps = join_steps(report.run(), report.profile ? &*report.profile : nullptr);
    std::shared_ptr<accounting::Measured> measured;
    if (report.profile) {
        const auto is_whole = [&] { return report.recording() == nullptr || report.recording()->is_whole(); };
        const bool was_whole = is_whole();
        report.measured = measured =
            std::make_shared<accounting::Measured>(measure_run(report.run(), *report.profile, report.steps));
        if (!is_whole())
            report.missing_part = was_whole ? MissingPart::outside_recording : MissingPart::inside_recording;
    }
    add_figures(report);
    if (report.profile) find_phases(report.profile->timeline, thresholds);
    apply_rules(report, thresholds);
    if (measured) measured->hung = report.need.time.timed_out && report.has_hung();
    return report;
}

std::shared_ptr<const accounting::Measured> measure_profile(const accounting::Run& run,
                                                            const profile::Profile& profile,
                                                            const Context& context) {
    ProfileDigest digest = digest_for_figures(profile, &run, context);
    return std::make_shared<accounting::Measured>(measure_run(run, digest, join_steps(run, &digest)));
}

std::shared_ptr<const accounting::Measured> measure_whole_profile(const accounting::Run& run,
                                                                  const profile::Profile& profile,
                                                                  const Thresholds& thresholds,
                                                                  const Context& context) {
    const accounting::Run* const only = &run;
    const accounting::Job job{{&only, 1}};
    return judge_job(&job, digest_profile(profile, &run, context), thresholds).measured;
}

JobReport explain_job(const accounting::Job* job, std::optional<ProfileDigest> profile,
                      const Thresholds& thresholds, JobContext job_context) {
    JobReport report = judge_job(job, std::move(profile), thresholds, std::move(job_context));
    report.advice = advise_job(report, thresholds);
    add_blind_spots(report, thresholds);
    report.headline = headline_of(report);
    return report;
}

}  // namespace sextant::analysis
