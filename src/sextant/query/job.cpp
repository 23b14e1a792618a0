#include "sextant/query/job.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "sextant/analysis/comparison.hpp"
#include "sextant/analysis/timeline/digest.hpp"
#include "sextant/base/error.hpp"
#include "sextant/input/open_profile.hpp"
#include "sextant/query/columns/job.hpp"
#include "sextant/query/columns/recording.hpp"
#include "sextant/query/configuration.hpp"

namespace sextant::query {
namespace {

JobResult explain_located(const input::JobLocator& locator, const JobRequest& request,
                          const Context& context) {
    const analysis::Thresholds thresholds = site_thresholds(request.config);
    input::FoundJob found = input::find_job(locator, request.options, context);
    std::vector<std::string> files = found.records.files;
    std::optional<profile::Profile> opened;
    if (found.profile) {
        files.insert(files.end(), found.profile->paths.begin(), found.profile->paths.end());
        try {
            opened = profile::open_profile(*found.profile, context);
        } catch (const Error& error) {
            // With a record there is still something to say, as while the job runs.
            if (found.job == nullptr) throw;
            context.diagnostics.damage(error.what());
        }
    }
    auto report =
        explain_job(found.job, opened ? &*opened : nullptr, thresholds, context, found.records.jobs);
    return {std::move(found.records), std::move(report), std::move(files)};
}

}  // namespace

JobResult explain_job(const JobRequest& request, const Context& context) {
    if (request.arguments.empty()) throw UsageError("name a job id, a profile or an accounting record");
    return explain_located(input::JobLocator::from(request.arguments), request, context);
}

analysis::JobReport explain_job(const accounting::Job* job, const profile::Profile* profile,
                                const analysis::Thresholds& thresholds, const Context& context,
                                std::span<const accounting::Job> neighbours) {
    std::optional<analysis::ProfileDigest> digest;
    if (profile != nullptr)
        digest = analysis::digest_profile(*profile, job != nullptr ? &job->last() : nullptr, context);
    return analysis::explain_job(job, std::move(digest), thresholds, neighbours);
}

CompareResult compare_jobs(const JobRequest& request, const Context& context) {
    const std::vector<std::string>& arguments = request.arguments;
    if (arguments.size() < 2) throw UsageError("name two jobs, by id or by file");
    const std::vector<std::string> shared(arguments.begin() + 2, arguments.end());
    if (std::ranges::count(shared, "-") > 0)
        throw UsageError("standard input cannot be searched for both jobs; save it to a file");
    const auto explain = [&](const std::string& argument) {
        input::JobLocator locator{.shared_inputs = shared};
        locator.take_id_or_input(argument);
        return explain_located(locator, request, context);
    };
    return {explain(arguments[0]), explain(arguments[1])};
}

void write_job_table(const analysis::JobReport& report, std::string_view name, const table::OpenTable& open) {
    if (name == "job") return write_table(open, report_fields(), std::span(&report, 1));
    if (name == "nodes") return write_table(open, node_report_fields(), report.nodes());
    if (name == "processes")
        return write_table(open, program_report_fields(report), recorded_programs(report));
    if (name == "ranks") return write_table(open, rank_report_fields(), recorded_ranks(report));
    if (name == "findings") return write_table(open, analysis::finding_fields(), report.findings);
    if (name == "advice") return write_table(open, advice_fields(), report.advice.requests);
    write_table(open, step_report_fields(), report.steps);
}

void write_comparison(const CompareResult& result, const table::OpenTable& open) {
    write_table(open, compared_fields(), analysis::compare_jobs(result.a.report, result.b.report).figures);
}

}  // namespace sextant::query
