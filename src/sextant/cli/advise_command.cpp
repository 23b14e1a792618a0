#include <fmt/format.h>

#include "sextant/base/error.hpp"
#include "sextant/cli/accounting_flags.hpp"
#include "sextant/cli/command.hpp"
#include "sextant/query/advise.hpp"
#include "sextant/render/settings/settings.hpp"

namespace sextant::cli {
namespace {

class AdviseCommand : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"advise",
                "Say what each recurring job should request",
                {"sextant advise jobs.txt --emit sbatch", "sextant advise jobs.txt --replay"}};
    }

    void declare(Flags& flags) override {
        records_.declare(flags);
        flags.list("--group-by", "KEYS", request_.group_by,
                   "What makes jobs alike: user, group, account, partition, qos, name (default: user,name)");
        flags.integer("--min-runs", "N", min_runs_, 1, 1'000'000,
                      "Give no advice from fewer runs (default: 5)");
        flags.choice("--emit", {"table", "sbatch", "snakemake", "nextflow"}, emit_,
                     "Print settings to paste");
        flags.toggle("--replay", request_.replay,
                     "Test the rule: judge each run on advice from the runs before it");
        declare_config(flags, request_.config);
    }

    void run(Session& session) override {
        if (emit_ != "table" && (request_.replay || !session.for_screen()))
            throw UsageError(fmt::format("--emit {} goes with neither --replay nor a table format", emit_));
        request_.records = records_.request(session.context().zone);
        request_.min_runs = min_runs_;
        request_.for_screen = session.for_screen();
        session.plan_outputs(request_.records.inputs);
        session.protect({request_.config});

        const query::AdviseResult result = query::advise(request_, session.context());
        session.protect(result.records.files);
        if (emit_ == "table") {
            query::write_advice(result, request_, session.tables());
        } else if (emit_ == "sbatch") {
            session.output().write(render::sbatch_settings(result.advice));
        } else {
            session.output().write(emit_ == "snakemake" ? render::snakemake_settings(result.advice)
                                                        : render::nextflow_settings(result.advice));
        }
    }

private:
    AccountingFlags records_;
    query::AdviseRequest request_;
    std::optional<std::int64_t> min_runs_;
    std::string emit_ = "table";
};

}  // namespace

std::unique_ptr<Command> make_advise_command() {
    return std::make_unique<AdviseCommand>();
}

}  // namespace sextant::cli
