#include "sextant/jobs.hpp"

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/api/call.hpp"
#include "sextant/query/job.hpp"
#include "sextant/query/records.hpp"

namespace sextant::api {

struct Job::Record {
    std::shared_ptr<const accounting::JobSet> set;  ///< Keeps `job` alive.
    const accounting::Job* job;
};

namespace {

Job public_job(const std::shared_ptr<const accounting::JobSet>& set, const accounting::Job& job) {
    const analysis::JobRow row = analysis::row_of(job);
    const analysis::Figures& figures = row.figures;
    const accounting::Run& run = job.last();
    return {.id = row.id(),
            .raw_id = run.raw_id ? std::to_string(*run.raw_id) : "",
            .name = std::string(run.name.view()),
            .user = std::string(run.user.view()),
            .account = std::string(run.account.view()),
            .partition = std::string(run.partition.view()),
            .state = std::string(state_name(row.state)),
            .submit = row.submit,
            .start = row.start,
            .end = row.end,
            .elapsed_s = figures.elapsed_s,
            .wait_s = figures.wait_s,
            .cpus = figures.cpus,
            .gpus = figures.gpus,
            .cpu_s = figures.cpu_s,
            .cpu_efficiency = figures.cpu_efficiency,
            .time_efficiency = figures.time_efficiency,
            .gpu_utilization = figures.gpu_utilization,
            .mem_peak_bytes = figures.mem_peak_bytes,
            .mem_alloc_bytes = figures.mem_alloc_bytes,
            .mem_efficiency = figures.mem_efficiency,
            .mem_source = std::string(source_name(figures.mem_source)),
            .record = std::make_shared<const Job::Record>(Job::Record{set, &job})};
}

std::vector<Finding> findings_of(const Job* job, const Profile* profile) {
    if (job != nullptr && !job->record) throw Error("findings need a Job from read_jobs");
    const accounting::Job* record = job != nullptr ? job->record->job : nullptr;
    std::vector<Finding> found;
    run_call(profile != nullptr ? profile->state().options : Options(), [&](const Context& context) {
        const profile::Profile* sampled = profile != nullptr ? &profile->state().profile : nullptr;
        for (const analysis::Finding& one : query::explain_job(record, sampled, {}, context).findings) {
            found.push_back({std::string(one.rule->code), std::string(severity_name(one.severity)),
                             one.message, one.remedy, one.step, one.node, one.rank, one.from_s, one.to_s});
        }
    });
    return found;
}

}  // namespace

std::vector<Job> read_jobs(const std::vector<std::string>& inputs, const Options& options,
                           const DumpFormat& format) {
    std::vector<Job> jobs;
    if (inputs.empty()) return jobs;  // The library never runs sacct.
    run_call(options, [&](const Context& context) {
        const accounting::ReadOptions how{
            .columns = format.columns, .delimiter = format.delimiter, .keep_steps = true};
        const auto set =
            std::make_shared<const accounting::JobSet>(query::read_records({inputs, how}, context));
        jobs.reserve(set->jobs.size());
        for (const accounting::Job& job : set->jobs) jobs.push_back(public_job(set, job));
    });
    return jobs;
}

std::vector<Finding> findings(const Job& job, const Profile& profile) {
    return findings_of(&job, &profile);
}
std::vector<Finding> findings(const Job& job) {
    return findings_of(&job, nullptr);
}
std::vector<Finding> findings(const Profile& profile) {
    return findings_of(nullptr, &profile);
}

}  // namespace sextant::api
