#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sextant/base/error.hpp"
#include "sextant/commands/accounting_flags.hpp"
#include "sextant/commands/command.hpp"
#include "sextant/query/advise.hpp"
#include "sextant/render/settings/script.hpp"
#include "sextant/render/settings/settings.hpp"

namespace sextant::commands {
namespace {

class AdviseCommand : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"advise",
                "Say how much time, memory and CPU a recurring job should request",
                {"sextant advise --script job.sh --diff", "sextant advise trace.txt --emit nextflow",
                 "sextant advise jobs.txt --replay"}};
    }

    void declare(Flags& flags) override {
        records_.declare(flags);
        flags.list("--group-by", "KEYS", request_.group_by,
                   "Treat jobs as the same if these match: user, group, account, partition, qos, name "
                   "(default: user,name)");
        flags.integer("--min-runs", "N", min_runs_, 1, 1'000'000,
                      "Give no advice from fewer runs (default: 5)");
        flags.choice("--emit", {"table", "directives", "sbatch", "snakemake", "nextflow"}, emit_,
                     "Print settings to paste");
        flags.toggle("--replay", request_.replay,
                     "Test the advice: check each run against what earlier runs would have advised");
        flags.toggle("--runs", request_.each_run, "With --replay, list the advice for each completed run");
        flags.list("--without", "NAMES", request_.without,
                   fmt::format("With --replay, turn off these adjustments: {}",
                               fmt::join(analysis::adjustment_names(), ", ")));
        flags.text("--script", "FILE", request_.script,
                   "Print this batch script with its #SBATCH, #PBS, #BSUB or #$ lines corrected");
        flags.toggle("--diff", diff_, "With --script, print only the change, as a unified diff");
        declare_config(flags, request_.config);
    }

    void run(Session& session) override {
        if (emit_ != "table" && (request_.replay || !session.takes_text()))
            throw UsageError(fmt::format("--emit {} goes with neither --replay nor a table format", emit_));
        const bool for_script = !request_.script.empty();
        if (for_script && (emit_ != "table" || request_.replay || !session.takes_text()))
            throw UsageError("--script goes with neither --emit, --replay nor a table format");
        if (diff_ && !for_script) throw UsageError("--diff needs --script");
        if (request_.each_run && !request_.replay) throw UsageError("--runs needs --replay");
        if (!request_.without.empty() && !request_.replay) throw UsageError("--without needs --replay");
        request_.records = records_.request(session.context().zone);
        request_.min_runs = min_runs_;
        request_.for_screen = session.for_screen();
        session.plan_outputs(request_.records.inputs);
        session.protect({request_.config, request_.script});

        const query::AdviseResult result = query::advise(request_, session.context());
        session.protect(result.records.files);
        session.protect(result.output_files);
        if (for_script) {
            session.output().write(
                diff_ ? render::script_diff(result.script, result.script_changes, request_.script)
                      : render::corrected_script(result.script, result.script_changes));
        } else if (emit_ == "table") {
            query::write_advice(result, request_, session.tables());
        } else if (emit_ == "directives" || emit_ == "sbatch") {
            session.output().write(render::script_settings(
                result.advice, emit_ == "sbatch" ? accounting::all_schedulers.front() : nullptr));
        } else if (emit_ == "snakemake") {
            session.output().write(render::snakemake_settings(result.advice, session.diagnostics()));
        } else {
            session.output().write(render::nextflow_settings(result.advice, session.diagnostics()));
        }
    }

private:
    AccountingFlags records_;
    query::AdviseRequest request_;
    std::optional<std::int64_t> min_runs_;
    std::string emit_ = "table";
    bool diff_ = false;
};

}  // namespace

std::unique_ptr<Command> make_advise_command() {
    return std::make_unique<AdviseCommand>();
}

}  // namespace sextant::commands
