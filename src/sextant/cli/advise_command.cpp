#include <fmt/format.h>

#include <algorithm>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/cli/accounting_flags.hpp"
#include "sextant/cli/command.hpp"
#include "sextant/query/columns/advise.hpp"
#include "sextant/query/configuration.hpp"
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
        flags.list("--group-by", "KEYS", group_by_,
                   "What makes jobs alike: user, group, account, partition, qos, name (default: user,name)");
        flags.integer("--min-runs", "N", fewest_runs_, 1, 1'000'000,
                      "Give no advice from fewer runs (default: 5)");
        flags.choice("--emit", {"table", "sbatch", "snakemake", "nextflow"}, emit_,
                     "Print settings to paste");
        flags.toggle("--replay", replay_, "Test the rule: judge each run on advice from the runs before it");
    }

    void run(Session& session) override {
        const analysis::HistoryQuery query = make_query();
        if (emit_ != "table" && (replay_ || session.format() != table::Format::text)) {
            throw UsageError(fmt::format("--emit {} goes with neither --replay nor a table format", emit_));
        }
        records_.options.keep_steps = true;
        const auto set = records_.load(session);
        const auto recurring = analysis::find_recurring_jobs(set.jobs, query);
        if (replay_) {
            session.print_table(analysis::replay_fields(), analysis::replay_history(recurring, query));
            return;
        }
        const auto advice = analysis::advise_from_history(recurring, query);
        if (advice.size() < recurring.size()) {
            session.diagnostics().note(fmt::format(
                "no advice for {} with under {} to learn from; see --min-runs",
                count_of(recurring.size() - advice.size(), "job group"), count_of(query.fewest_runs, "run")));
        }
        if (emit_ == "table") {
            session.print_table(analysis::history_fields(query, session.format() == table::Format::text),
                                advice);
        } else if (emit_ == "sbatch") {
            session.output().write(render::sbatch_settings(advice));
        } else {
            session.output().write(emit_ == "snakemake" ? render::snakemake_settings(advice)
                                                        : render::nextflow_settings(advice));
        }
    }

private:
    [[nodiscard]] analysis::HistoryQuery make_query() const {
        using analysis::UsageKey;
        analysis::HistoryQuery query{.thresholds = sextant::query::site_thresholds()};
        if (fewest_runs_) query.fewest_runs = static_cast<std::size_t>(*fewest_runs_);
        if (!group_by_.empty()) query.group_by = analysis::usage_keys_named(group_by_);
        if (std::any_of(query.group_by.begin(), query.group_by.end(),
                        [](UsageKey key) { return key > UsageKey::name || key == UsageKey::state; })) {
            throw UsageError("--group-by takes user, group, account, partition, qos and name");
        }
        return query;
    }

    AccountingFlags records_;
    std::vector<std::string> group_by_;
    std::optional<std::int64_t> fewest_runs_;
    std::string emit_ = "table";
    bool replay_ = false;
};

}  // namespace

std::unique_ptr<Command> make_advise_command() {
    return std::make_unique<AdviseCommand>();
}

}  // namespace sextant::cli
