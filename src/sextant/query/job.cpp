#include "sextant/query/job.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "sextant/analysis/report/whole_job.hpp"
#include "sextant/analysis/timeline/digest.hpp"
#include "sextant/base/error.hpp"
#include "sextant/input/open_profile.hpp"
#include "sextant/input/output_search.hpp"
#include "sextant/input/site.hpp"
#include "sextant/query/columns/array.hpp"
#include "sextant/query/columns/job.hpp"
#include "sextant/query/columns/marks.hpp"
#include "sextant/query/columns/recording.hpp"
#include "sextant/query/configuration.hpp"
#include "sextant/query/measured_jobs.hpp"

namespace sextant::query {
namespace {

/// Reads what a job that was found still lacks: its profile, its use so far, its output.
class JobExplainer {
public:
    JobExplainer(const input::JobLocator& locator, const JobRequest& request, const Context& context)
        : request_(request),
          context_(context),
          thresholds_(site_thresholds(request.config)),
          whole_(locator.whole) {
        accounting::ReadOptions options = with_site_settings(request.options, thresholds_);
        options.keep_submission = whole_;
        found_ = input::find_job(locator, options, context);
        files_ = found_.records.files;
        outputs_.emplace(found_.output_files, found_.records.files);
    }

    JobResult explain() && {
        analysis::JobReport report;
        if (found_.members.empty()) {
            report = std::move(explain_each({found_.job}, {found_.profile}).front());
        } else if (found_.part_profiles.empty()) {
            ask_use_so_far(found_.members);
            measure_tasks();
            report =
                analysis::explain_array(found_.members, thresholds_,
                                        [this](const accounting::Job& task, analysis::OutputDepth depth) {
                                            return job_context_of(task, depth == analysis::OutputDepth::brief
                                                                            ? input::brief_output_bytes
                                                                            : input::full_output_bytes);
                                        });
        } else {
            std::vector<const accounting::Job*> parts;
            parts.reserve(found_.members.size());
            for (const accounting::Job& part : found_.members) parts.push_back(&part);
            report = analysis::explain_het_job(explain_each(parts, found_.part_profiles));
        }
        return {std::move(found_.records), std::move(report), std::move(files_)};
    }

private:
    std::vector<analysis::JobReport> explain_each(
        const std::vector<const accounting::Job*>& jobs,
        const std::vector<std::optional<profile::JobFiles>>& profiles) {
        std::vector<std::optional<profile::Profile>> opened;
        std::vector<accounting::Job> unsampled;
        for (std::size_t index = 0; index < jobs.size(); ++index) {
            const auto& files = profiles[index];
            opened.push_back(files && !request_.skip_profile ? open(*files, jobs[index]) : std::nullopt);
            if (!opened.back() && jobs[index] != nullptr) unsampled.push_back(*jobs[index]);
        }
        ask_use_so_far(unsampled);
        std::vector<analysis::JobReport> reports;
        for (std::size_t index = 0; index < jobs.size(); ++index) {
            const accounting::Job* job = jobs[index];
            const auto& profile = opened[index];
            analysis::JobContext job_context;
            if (job != nullptr) {
                job_context = job_context_of(*job, input::full_output_bytes);
            } else if (!request_.log.empty()) {
                job_context.printed = output_of({}, input::full_output_bytes);
            }
            reports.push_back(explain_job(job, profile ? &*profile : nullptr, thresholds_, context_,
                                          std::move(job_context)));
        }
        return reports;
    }

    void measure_tasks() {
        if (request_.skip_profile) return;
        measure_jobs(found_.records, found_.task_profiles, thresholds_, context_);
        for (const auto& [files, run] : found_.task_profiles)
            files_.insert(files_.end(), files.paths.begin(), files.paths.end());
    }

    std::optional<profile::Profile> open(const profile::JobFiles& files, const accounting::Job* job) {
        files_.insert(files_.end(), files.paths.begin(), files.paths.end());
        // Slurm keeps a running step's file locked, and those of ended steps are only a part of the job.
        const bool runs_now = found_.asked != nullptr && job != nullptr && is_active(job->last().state);
        Diagnostics unheard;
        const Context context{runs_now ? unheard : context_.diagnostics, context_.threads, context_.zone};
        try {
            profile::Profile profile = profile::open_profile(files, context);
            if (!runs_now || profile.recording) return profile;
        } catch (const Error& error) {
            // With a record there is still something to say.
            if (job == nullptr) throw;
            context.diagnostics.damage(error.what());
        }
        return std::nullopt;
    }

    void ask_use_so_far(std::span<const accounting::Job> jobs) {
        if (found_.asked != nullptr && found_.asked->client.ask_use_so_far != nullptr && whole_ &&
            !request_.skip_sstat)
            found_.asked->client.ask_use_so_far(found_.records, jobs, request_.options, context_);
    }

    /// In an array, one file is taken for the first failed task's, and tasks that went well may have none.
    bool is_for_named_log(const accounting::Run& run) {
        const bool is_pattern = request_.log.find('%') != std::string::npos;
        if (!found_.members.empty() && found_.part_profiles.empty()) {
            // A pattern that fits no file at all is a slip, and is reported for the first failed task.
            const bool went_well = analysis::need_of(run).ran_to_end;
            if (is_pattern && (went_well || run_of_log_ != nullptr))
                return input::has_named_output(request_.log, run);
            if (went_well) return false;
        }
        if (run_of_log_ == nullptr) run_of_log_ = &run;
        return is_pattern || run_of_log_ == &run;
    }

    std::vector<accounting::JobOutput> output_of(const accounting::Run& run, std::size_t most_bytes) {
        // The parts of a heterogeneous job write to the leader's file.
        if (!whole_ || request_.skip_log || (!found_.part_profiles.empty() && &run != &found_.job->last()))
            return {};
        std::vector<accounting::JobOutput> printed;
        if (request_.log.empty()) {
            if (run.started && !is_active(run.state)) printed = outputs_.value().find(run, most_bytes);
        } else if (is_for_named_log(run)) {
            printed.push_back(input::read_named_output(request_.log, run, most_bytes));
        }
        for (const accounting::JobOutput& file : printed) files_.push_back(file.path);
        return printed;
    }

    analysis::JobContext job_context_of(const accounting::Job& job, std::size_t output_bytes) {
        analysis::JobContext job_context;
        if (job.last().state != accounting::State::pending)
            job_context.printed = output_of(job.last(), output_bytes);
        if (found_.asked == nullptr) return job_context;
        job_context.now = now();
        job_context.site_has_profiles = input::site_has_profiles();
        return job_context;
    }

    const JobRequest& request_;
    const Context& context_;
    analysis::Thresholds thresholds_;
    bool whole_;
    input::FoundJob found_;
    std::vector<std::string> files_;
    std::optional<input::OutputFinder> outputs_;
    const accounting::Run* run_of_log_ = nullptr;
};

analysis::TableRows first_columns(analysis::TableRows table, std::size_t count) {
    if (count >= table.schema.size()) return table;
    table.schema.resize(count);
    table::Batch rows(table.schema);
    for (std::size_t index = 0; index < count; ++index)
        rows.column(index) = std::move(table.rows.column(index));
    return {std::move(table.schema), std::move(rows)};
}

}  // namespace

JobResult explain_job(const JobRequest& request, const Context& context) {
    return explain_job(input::JobLocator::for_whole(request.arguments), request, context);
}

JobResult explain_job(const input::JobLocator& locator, const JobRequest& request, const Context& context) {
    return JobExplainer(locator, request, context).explain();
}

analysis::JobReport explain_job(const accounting::Job* job, const profile::Profile* profile,
                                const analysis::Thresholds& thresholds, const Context& context,
                                analysis::JobContext job_context) {
    std::optional<analysis::ProfileDigest> digest;
    if (profile != nullptr)
        digest = analysis::digest_profile(*profile, job != nullptr ? &job->last() : nullptr, context);
    return analysis::explain_job(job, std::move(digest), thresholds, std::move(job_context));
}

std::vector<std::string> job_table_names() {
    std::vector<std::string> names{"job", "steps", "nodes", "tasks", "phases", "findings", "advice"};
    for (const analysis::RecordingTable& table : analysis::recording_tables) names.emplace_back(table.name);
    return names;
}

void write_job_table(const analysis::JobReport& report, std::string_view name,
                     const analysis::StackChoice& choice, bool as_text, const table::OpenTable& open) {
    const analysis::ChosenStacks stacks = analysis::choose_stacks(report, choice);
    const auto write = [&](const analysis::TableRows& table) { open(table.schema).write(table.rows); };
    for (const analysis::RecordingTable& table : analysis::recording_tables) {
        if (name != table.name) continue;
        return write(
            first_columns(table.make(report, stacks), as_text ? table.most_columns_as_text : SIZE_MAX));
    }
    const auto shown = [&](const auto& fields) { return as_text ? for_people(fields) : fields; };
    if (name == "job") return write_table(open, report_fields(), std::span(&report, 1));
    if (name == "nodes") return write_table(open, shown(node_report_fields()), report.nodes());
    if (name == "phases") return write(phase_rows(report));
    if (name == "tasks") {
        return write_table(
            open, shown(task_fields()),
            report.array ? std::span(report.array->tasks) : std::span<const analysis::TaskFigures>());
    }
    if (name == "findings") return write_table(open, analysis::finding_fields(), report.findings);
    if (name == "advice") return write_table(open, advice_fields(), report.advice.requests);
    write_table(open, shown(step_report_fields()), report.steps);
}

}  // namespace sextant::query
