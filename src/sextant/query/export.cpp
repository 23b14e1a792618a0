#include "sextant/query/export.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/input/job_search.hpp"
#include "sextant/input/jobs.hpp"
#include "sextant/input/recognise.hpp"
#include "sextant/query/configuration.hpp"
#include "sextant/query/outputs.hpp"
#include "sextant/table/parquet.hpp"

namespace sextant::query {
namespace {

using ExportKind = store::ExportTarget::Kind;

ExportKind export_kind_of(const ExportRequest& request) {
    const std::string& output = request.output;
    if (output.empty()) throw UsageError("export needs -o DIR or -o FILE.sqlite");
    const std::string extension = to_lower(extension_of(output));
    const auto format = table::format_named(extension);
    if (output == "-" || (format && format != table::Format::parquet)) {
        throw UsageError(
            "export writes a folder of Parquet files, or FILE.sqlite\n"
            "  For one table as CSV or JSON, use 'sextant jobs' or 'sextant extract'.");
    }
    if (!request.format.empty()) return request.format == "sqlite" ? ExportKind::sqlite : ExportKind::parquet;
    if (is_present(output)) return is_folder(output) ? ExportKind::parquet : ExportKind::sqlite;
    const bool database = extension == "sqlite" || extension == "sqlite3" || extension == "db";
    check_output_name(output, database ? "SQLite" : "Parquet");
    return database ? ExportKind::sqlite : ExportKind::parquet;
}

/// The search for one job leaves its runs unnamed.
profile::JobFiles with_earlier_runs(profile::JobFiles found, const Context& context) {
    Diagnostics said_before;
    auto jobs = group_profiles(input::Inputs(found.paths), {}, said_before, nullptr, context.threads);
    std::erase_if(jobs, [&](const profile::JobFiles& job) { return !job.start || job.id != found.id; });
    if (jobs.empty() || found.is_local_run()) return found;
    jobs.back().paths = std::move(found.paths);
    jobs.back().stored = std::move(found.stored);
    return std::move(jobs.back());
}

store::ExportResult export_one_job(const ExportRequest& request, store::ExportTarget target,
                                   const accounting::ReadOptions& options, const Context& context) {
    input::FoundJob found = input::find_job(input::JobLocator::from(request.arguments), options, context);
    std::vector<std::string> paths = input::JobLocator::from(request.arguments).inputs;
    paths.insert(paths.end(), found.records.files.begin(), found.records.files.end());
    if (found.profile) paths.insert(paths.end(), found.profile->paths.begin(), found.profile->paths.end());
    target.access = [&] {
        return found.asked != nullptr ? Access() : access_of_inputs(paths).for_output(request.output);
    };
    std::vector<accounting::Run> runs;
    for (auto& batch : found.records.run_storage) {
        for (accounting::Run& run : batch) {
            if (found.job != nullptr && std::ranges::count(found.job->runs, &run) > 0)
                runs.push_back(std::move(run));
        }
    }
    accounting::JobSet records{.files = found.records.files};
    if (!runs.empty()) records.run_storage.push_back(std::move(runs));
    std::vector<profile::JobFiles> profiles;
    if (found.profile) profiles.push_back(with_earlier_runs(std::move(*found.profile), context));
    return store::Exporter(target, std::move(profiles), context).finish(std::move(records));
}

/// Carries an Error through the reading of a folder, which would take it for damage to one file.
struct ExportFailure : std::exception {
    std::nested_exception cause;
};

store::ExportResult export_all_jobs(const ExportRequest& request, store::ExportTarget target,
                                    const accounting::ReadOptions& options, const Context& context) {
    input::Inputs inputs(request.arguments);
    std::erase_if(inputs.inner_exports,
                  [&](const std::string& folder) { return same_file(folder, target.output); });
    inputs.report_skipped(context.diagnostics);
    std::vector<profile::JobFiles> profiles =
        group_profiles(inputs, {}, context.diagnostics, nullptr, context.threads);
    bool found_any = !profiles.empty() || std::ranges::any_of(inputs.others, &input::InputFile::named);
    target.access = [&] {
        InputAccess access = access_of_inputs(request.arguments);
        for (const input::InputFile& file : inputs.profiles) access.add(file.path);
        for (const input::InputFile& file : inputs.others) access.add(file.path);
        return access.for_output(request.output);
    };
    store::Exporter exporter(target, std::move(profiles), context);
    const auto take = [&](accounting::JobSet records) {
        found_any = true;
        try {
            exporter.add(std::move(records));
        } catch (const Error&) {
            throw ExportFailure();
        }
    };
    accounting::JobSet rest;
    try {
        rest = input::collect_records(inputs.others, options, context,
                                      {store::Exporter::records_per_round, take})
                   .take_records();
    } catch (const ExportFailure& failure) {
        failure.cause.rethrow_nested();
    }
    if (!found_any && rest.run_storage.empty())
        throw Error(fmt::format("{}: no job records and no profiles", fmt::join(request.arguments, ", ")));
    return exporter.finish(std::move(rest));
}

}  // namespace

store::ExportResult export_jobs(const ExportRequest& request, const Context& context) {
    if (request.arguments.empty()) throw UsageError("export needs an INPUT: job records, profiles or both");
    const store::ExportTarget target{.thresholds = site_thresholds(request.config),
                                     .output = request.output,
                                     .kind = export_kind_of(request),
                                     .shard = request.shard,
                                     .with_submit_lines = request.with_submit_lines};
    if (target.kind == ExportKind::sqlite) check_outputs_apart(request.arguments, {request.output});
    if (target.kind == ExportKind::parquet) table::require_parquet();
    for (const std::string& path : request.arguments) {
        if (same_file(path, request.output) && input::is_export(path))
            throw UsageError(path + ": an export cannot be its own input; name another after -o");
    }

    // A folder may well be named after a year.
    const std::string& first = request.arguments.front();
    const bool by_id = input::is_id(first) && !is_present(first);
    accounting::ReadOptions options = with_site_settings(request.options, target.thresholds);
    options.keep_steps = options.keep_submission = options.sizes_as_recorded = true;
    return (by_id ? export_one_job : export_all_jobs)(request, target, options, context);
}

}  // namespace sextant::query
