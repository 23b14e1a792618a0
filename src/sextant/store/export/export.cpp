#include "sextant/store/export/export.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sextant/analysis/timeline/digest.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/io/progress.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/input/open_profile.hpp"
#include "sextant/store/export/plan.hpp"
#include "sextant/store/export/report_rows.hpp"
#include "sextant/store/export/sample_rows.hpp"

namespace sextant::store {
namespace {

/// One job between being read, on any thread, and being written, in order.
class JobExport {
public:
    JobExport(Change change, const ExportTarget& target, const Context& outer)
        : change_(std::move(change)),
          diagnostics_([this, &outer](Diagnostics::Level level, std::string_view message) {
              // Lesser remarks would be repeated for thousands of jobs; those that matter become findings.
              outer.diagnostics.report(
                  level == Diagnostics::Level::damage ? level : Diagnostics::Level::detail,
                  fmt::format("job {}: {}", change_.entry.id, message));
          }),
          context_{diagnostics_, 1, outer.zone} {
        report_ = analysis::explain_job(change_.job, read_profile(), target.thresholds);
    }

    void write_to(Store& store) {
        Entry& entry = change_.entry;
        const auto replaces = [&](Table table) { return change_.replaced[index_of(table)]; };
        store.begin_job(entry, change_.replaced);
        if (replaces(Table::samples)) entry.samples = add_samples(store, entry, profile_.value(), context_);
        entry.damaged = entry.damaged || diagnostics_.damage_count() > 0;
        if (replaces(Table::jobs)) add_job(store, entry, report_);
        if (replaces(Table::steps)) add_steps(store, entry, report_);
        if (replaces(Table::findings)) add_findings(store, entry, report_);
        store.end_job(entry);
    }

private:
    std::optional<analysis::ProfileDigest> read_profile() {
        if (change_.files == nullptr) return std::nullopt;
        try {
            profile_ = profile::open_profile(*change_.files, context_);
            return analysis::digest_profile(
                *profile_, change_.job == nullptr ? nullptr : &change_.job->last(), context_);
        } catch (const Error& error) {
            diagnostics_.damage(error.what());
            change_.replaced.reset(index_of(Table::samples));
            return std::nullopt;
        }
    }

    Change change_;
    Diagnostics diagnostics_;
    Context context_;
    std::optional<profile::Profile> profile_;
    analysis::JobReport report_;
};

/// Where each batch starts, and then the end. A batch is one profiled job, or many without a
/// profile.
std::vector<std::size_t> divide_into_batches(const Plan& plan) {
    constexpr std::size_t max_jobs_per_batch = 256;
    std::vector<std::size_t> starts;
    for (std::size_t index = 0; index < plan.size(); ++index) {
        if (index == 0 || plan.reads_profile(index - 1) || index - starts.back() == max_jobs_per_batch) {
            starts.push_back(index);
        }
    }
    starts.push_back(plan.size());
    return starts;
}

void apply_changes(const Plan& plan, Store& store, const ExportTarget& target, const Context& context) {
    const std::vector<std::size_t> starts = divide_into_batches(plan);
    std::vector<std::vector<std::unique_ptr<JobExport>>> waiting(context.threads);
    Progress progress("Exporting jobs", plan.size());
    const auto read = [&](std::size_t batch, unsigned worker) {
        waiting[worker].clear();
        for (std::size_t index = starts[batch]; index < starts[batch + 1]; ++index) {
            waiting[worker].push_back(std::make_unique<JobExport>(plan.change(index), target, context));
        }
    };
    const auto write = [&](std::size_t /*batch*/, unsigned worker) {
        for (const auto& job : waiting[worker]) job->write_to(store);
        progress.advance(waiting[worker].size());
    };
    parallel_ordered(starts.size() - 1, context.threads, read, write);
    store.commit();
}

}  // namespace

ExportResult export_jobs(const accounting::JobSet& jobs, const std::vector<profile::JobFiles>& profiles,
                         const ExportTarget& target, const Context& context) {
    const bool parquet = target.kind == ExportTarget::Kind::parquet;
    const auto store =
        parquet ? open_parquet_store(target.output, target.shard) : open_sqlite_store(target.output);
    const Entries stored = store->read_ledger();
    const Plan plan(jobs, profiles, stored, target.shard, context);
    apply_changes(plan, *store, target, context);
    return {plan.added(), plan.size() - plan.added(), plan.unchanged()};
}

}  // namespace sextant::store
