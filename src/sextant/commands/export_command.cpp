#include <fmt/format.h>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/commands/accounting_flags.hpp"
#include "sextant/commands/command.hpp"
#include "sextant/query/export.hpp"

namespace sextant::commands {
namespace {

class ExportCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"export",
                "Write jobs, runs, steps, samples and findings for SQL, pandas or Spark",
                {"sextant export sacct.txt profiles/ -o jobs.sqlite",
                 "srun -n 64 sextant export dumps/ -o lake/ --shard auto"},
                /*prints_results=*/false};
    }

    void declare(Flags& flags) override {
        flags.positionals("[ID] [INPUT...]", request_.arguments,
                          "A job's id, to export only that job; then the scheduler's records, recordings, "
                          "profiles or folders");
        flags.text("-o,--output", "DIR|FILE", request_.output,
                   "A folder of Parquet files, or FILE.sqlite; an existing export is added to");
        flags.choice("--format", {"parquet", "sqlite"}, request_.format,
                     "Kind of export (default: from the name of -o)");
        flags.text("--shard", "I/N|auto", shard_,
                   "Export share I of N, counted from 0; auto takes both from srun or a job array");
        flags.toggle("--submit-lines", request_.with_submit_lines,
                     "Also store each job's submit line and comment, which may hold secrets");
        declare_config(flags, request_.config);
        accounting_.declare_cluster(flags);
        accounting_.declare_format(flags);
    }

    void run(Session& session) override {
        if (!shard_.empty()) request_.shard = store::Shard::parse(shard_);
        request_.options = accounting_.options;
        const store::ExportResult result = query::export_jobs(request_, session.context());
        session.diagnostics().note(fmt::format("{}{}: {} added, {} updated, {} unchanged", request_.output,
                                               shard_.empty() ? "" : ", shard " + request_.shard.text(),
                                               count_of(result.added, "job"), format_count(result.updated),
                                               format_count(result.unchanged)));
    }

private:
    query::ExportRequest request_;
    AccountingFlags accounting_;
    std::string shard_;
};

}  // namespace

std::unique_ptr<Command> make_export_command() {
    return std::make_unique<ExportCommand>();
}

}  // namespace sextant::commands
