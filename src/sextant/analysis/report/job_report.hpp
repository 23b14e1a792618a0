#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sextant/analysis/causes/diagnosis.hpp"
#include "sextant/analysis/figures/job_row.hpp"
#include "sextant/analysis/figures/need.hpp"
#include "sextant/analysis/figures/unrecorded.hpp"
#include "sextant/analysis/findings/finding.hpp"
#include "sextant/analysis/report/array_report.hpp"
#include "sextant/analysis/thresholds.hpp"
#include "sextant/model/job_output.hpp"
#include "sextant/model/scheduler.hpp"

namespace sextant::analysis {

using accounting::Request;

struct Advice {
    std::vector<Request> requests;
    std::vector<std::string> notes;
    /// Where the record does not show the tasks, there is no option for the CPUs, only a note.
    std::optional<double> cpus_in_all;
    bool is_for_a_script = true;  ///< Not for a run outside a scheduler, which has none to edit.
    const accounting::Scheduler* scheduler = accounting::all_schedulers.front();  ///< Whose lines they are.
};

/// What is known of a job beside its record and its profile.
struct JobContext {
    std::vector<accounting::JobOutput> printed;
    std::optional<Instant> now;             ///< Known if the record is of this moment, and not from a dump.
    std::optional<bool> site_has_profiles;  ///< Slurm's HDF5 plugin is set up.
};

/// Which part of a job its recording lacks.
enum class MissingPart {
    none,
    outside_recording,  ///< It is whole, but the job did more than was recorded.
    inside_recording,
};

/// What a job, a whole array or a heterogeneous job did, what was wrong and what to request next; `row.kind`
/// says which. It points into the JobSet it was made from.
struct JobReport {
    std::string id;  ///< Empty if nothing gives it.
    std::optional<accounting::Job> job;
    std::shared_ptr<const accounting::JobSet> own_record;  ///< Holds `job` if only a recording tells of it.
    std::optional<ProfileDigest> profile;
    std::shared_ptr<const accounting::Measured> measured;  ///< Known also where the profile was not kept.
    JobRow row;        ///< The whole job, with the profile's figures where they are better.
    Figures last_run;  ///< The same for its last run, which is what findings and advice judge.
    Need need;
    std::vector<StepReport> steps;
    std::vector<Finding> findings;  ///< As rank_findings() orders them.
    Advice advice;
    std::vector<std::string> hints;  ///< What could not be told, and how to find out.
    std::string verdict;             ///< What to say if there are no findings.
    std::string headline;            ///< The outcome, what matters most, and its cost.
    MissingPart missing_part = MissingPart::none;
    JobContext job_context;
    std::optional<Diagnosis> output;
    std::optional<ArrayReport> array;
    std::vector<JobReport> parts;  ///< Of a heterogeneous job.

    /// The last run; a blank one without accounting.
    [[nodiscard]] const accounting::Run& run() const { return *row.run; }
    /// Empty without a profile.
    [[nodiscard]] std::span<const profile::NodeSummary> nodes() const {
        return profile ? std::span(profile->summary.nodes) : std::span<const profile::NodeSummary>();
    }
    /// Likewise.
    [[nodiscard]] std::span<const StepTimeline> step_timelines() const {
        return profile ? std::span(profile->timeline.steps) : std::span<const StepTimeline>();
    }
    /// Until a running job reaches its limit.
    [[nodiscard]] std::optional<double> time_left_s() const;
    /// Null if the job was not recorded.
    [[nodiscard]] const profile::Recording* recording() const {
        return profile && profile->recording ? &*profile->recording : nullptr;
    }
    /// It was recorded, but not whole or not yet to its end.
    [[nodiscard]] bool lacks_part_of_recording() const { return missing_part != MissingPart::none; }
    [[nodiscard]] bool is_scheduled() const { return run().is_scheduled(); }
    /// False if its tasks are only mpirun's daemons.
    [[nodiscard]] bool shows_work(const StepTimeline& step) const;
    /// The CPUs allocated; failing that those of the widest step, which may be fewer.
    [[nodiscard]] std::optional<double> least_cpus() const;
    /// Its samples show that it hung. A record alone gives only a guess.
    [[nodiscard]] bool has_hung() const;
    /// The first with this code; null if there is none.
    [[nodiscard]] const Finding* finding(std::string_view code) const;
};

/// Joins a job's record and profile; either may be absent, and without a profile what the record has of one
/// is used. Read the job with ReadOptions::keep_steps.
JobReport explain_job(const accounting::Job* job, std::optional<ProfileDigest> profile,
                      const Thresholds& thresholds = {}, JobContext job_context = {});
/// The same as far as the figures and findings, which is much quicker.
JobReport judge_job(const accounting::Job* job, std::optional<ProfileDigest> profile,
                    const Thresholds& thresholds = {}, JobContext job_context = {});

/// What judge_job() would take from a run's profile, at a fraction of the cost. It does not look for a hang.
std::shared_ptr<const accounting::Measured> measure_profile(const accounting::Run& run,
                                                            const profile::Profile& profile,
                                                            const Context& context);
/// This does.
std::shared_ptr<const accounting::Measured> measure_whole_profile(const accounting::Run& run,
                                                                  const profile::Profile& profile,
                                                                  const Thresholds& thresholds,
                                                                  const Context& context);

/// The words of the wanted requests, each once: "--mem=4G --time=01:00:00".
std::string words_of(std::span<const Request> requests, const std::function<bool(const Request&)>& is_wanted);

/// Needs the findings.
Advice advise_job(const JobReport& report, const Thresholds& thresholds);

}  // namespace sextant::analysis
