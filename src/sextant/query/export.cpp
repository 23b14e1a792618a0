#include "sextant/query/export.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/input/job_search.hpp"
#include "sextant/input/jobs.hpp"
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

struct ExportSources {
    accounting::JobSet records;
    std::vector<profile::JobFiles> profiles;
};

ExportSources one_job_to_export(const ExportRequest& request, const Context& context) {
    input::FoundJob found =
        input::find_job(input::JobLocator::from(request.arguments), request.options, context);
    found.records.jobs = found.job != nullptr ? std::vector{*found.job} : std::vector<accounting::Job>();
    ExportSources sources{std::move(found.records)};
    if (found.profile) sources.profiles.push_back(std::move(*found.profile));
    return sources;
}

ExportSources all_jobs_to_export(const ExportRequest& request, const Context& context) {
    input::Inputs inputs(request.arguments);
    inputs.report_skipped(context.diagnostics);
    accounting::ReadOptions options = request.options;
    options.keep_steps = true;
    ExportSources sources{input::read_jobs(inputs.others, options, context),
                          group_profiles(inputs, {}, context.diagnostics)};
    if (sources.records.jobs.empty() && sources.profiles.empty() &&
        std::ranges::none_of(inputs.others, &input::InputFile::named))
        throw Error(fmt::format("{}: no job records and no profiles", fmt::join(request.arguments, ", ")));
    return sources;
}

}  // namespace

store::ExportResult export_jobs(const ExportRequest& request, const Context& context) {
    if (request.arguments.empty()) throw UsageError("export needs an INPUT: job records, profiles or both");
    const store::ExportTarget target{.thresholds = site_thresholds(request.config),
                                     .output = request.output,
                                     .kind = export_kind_of(request),
                                     .shard = request.shard};
    if (target.kind == ExportKind::sqlite) check_outputs_apart(request.arguments, {request.output});
    if (target.kind == ExportKind::parquet) table::require_parquet();

    // A folder may well be named after a year.
    const std::string& first = request.arguments.front();
    const bool by_id = accounting::parse_job_id(first) && !is_present(first);
    const ExportSources sources =
        by_id ? one_job_to_export(request, context) : all_jobs_to_export(request, context);
    return store::export_jobs(sources.records, sources.profiles, target, context);
}

}  // namespace sextant::query
