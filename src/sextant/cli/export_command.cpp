#include <fmt/format.h>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/cli/accounting_flags.hpp"
#include "sextant/cli/command.hpp"
#include "sextant/query/configuration.hpp"
#include "sextant/store/export/export.hpp"

namespace sextant::cli {
namespace {

using ExportKind = store::ExportRequest::Kind;

ExportKind export_kind_of(const std::string& output) {
    const std::string extension = to_lower(extension_of(output));
    const auto format = table::format_named(extension);
    if (output == "-" || (format && format != table::Format::parquet)) {
        throw UsageError(
            "export writes a folder of Parquet files, or FILE.sqlite\n"
            "  For one table as CSV or JSON, use 'sextant jobs' or 'sextant extract'.");
    }
    if (is_present(output)) return is_folder(output) ? ExportKind::parquet : ExportKind::sqlite;
    const bool database = extension == "sqlite" || extension == "sqlite3" || extension == "db";
    return database ? ExportKind::sqlite : ExportKind::parquet;
}

class ExportCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"export",
                "Write jobs, steps, samples and findings for SQL, pandas or Spark",
                {"sextant export sacct.txt profiles/ -o jobs.sqlite",
                 "srun -n 64 sextant export archive/ -o lake/ --shard auto"},
                /*prints_results=*/false};
    }

    void declare(Flags& flags) override {
        flags.positionals("INPUT", request_.inputs, "Job records and profiles: files, folders or -");
        flags.text("-o,--output", "DIR|FILE", request_.output,
                   "A folder of Parquet files, or FILE.sqlite; an earlier export there is extended");
        flags.choice("--format", {"parquet", "sqlite"}, format_,
                     "Kind of export (default: from the name of -o)");
        flags.text(
            "--shard", "I/N|auto", shard_,
            "Export one of N shares of the jobs, counted from 0; auto takes it from srun or a job array");
        accounting_.declare_format(flags);
    }

    void run(Session& session) override {
        if (request_.inputs.empty()) throw UsageError("export needs an INPUT: job records, profiles or both");
        if (request_.output.empty()) throw UsageError("export needs -o DIR or -o FILE.sqlite");
        request_.kind = export_kind_of(request_.output);
        if (!format_.empty()) request_.kind = format_ == "sqlite" ? ExportKind::sqlite : ExportKind::parquet;
        if (!shard_.empty()) request_.shard = store::Shard::parse(shard_);
        request_.reading = accounting_.options;
        request_.thresholds = query::site_thresholds();
        if (request_.kind == ExportKind::sqlite) session.protect(request_.inputs, {request_.output});

        const store::ExportResult result = store::export_jobs(request_, session.context());
        session.diagnostics().note(fmt::format("{}{}: {} added, {} updated, {} unchanged", request_.output,
                                               shard_.empty() ? "" : ", shard " + request_.shard.text(),
                                               count_of(result.added, "job"), format_count(result.updated),
                                               format_count(result.unchanged)));
    }

private:
    store::ExportRequest request_;
    AccountingFlags accounting_;
    std::string format_;
    std::string shard_;
};

}  // namespace

std::unique_ptr<Command> make_export_command() {
    return std::make_unique<ExportCommand>();
}

}  // namespace sextant::cli
