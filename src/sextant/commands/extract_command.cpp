#include "sextant/commands/command.hpp"
#include "sextant/query/extract.hpp"

namespace sextant::commands {
namespace {

class ExtractCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"extract",
                "Print the samples or totals of a profile or recording as a table",
                {"sextant extract job_1025.h5 --level totals",
                 "sextant extract 1025 profile/ --series Energy -o power.csv",
                 "sextant extract 1025 profile/ --step 1 --node 'node[01-02]' --item RSS"}};
    }

    void declare(Flags& flags) override {
        using Text = const std::string&;
        flags.positionals("[ID] [INPUT...]", request_.arguments,
                          "A raw job id, to choose one job; then profiles, recordings or folders (default: "
                          "Slurm's profile folder)");
        flags.text("-s,--series", "NAME", request_.selection.series,
                   "Tasks (default), Energy, Network, Filesystem, Processes, GPUs or all");
        flags.choice("-l,--level", {"samples", "totals"}, level_,
                     "A row for each sample (default), or for each task or node. With --item, totals gives "
                     "only each step's peak");
        flags.text("--item", "FIELD", request_.item,
                   "Compare one field across tasks or nodes, moment by moment");
        flags.custom(
            "--step", "STEPS", [this](Text steps) { request_.selection.add_steps(steps); },
            "Only these steps: 0,2-4,batch");
        flags.custom(
            "-N,--node,--nodes", "HOSTS",
            [this](Text hosts) { request_.selection.nodes.emplace_back(hosts); },
            "Only these nodes: node[01-04]");
        flags.custom(
            "--rank", "RANKS", [this](Text ranks) { request_.selection.ranks.add(ranks); },
            "Only these tasks: 0-3,8");
    }

    void run(Session& session) override {
        request_.totals = level_ == "totals";
        session.plan_outputs(request_.arguments);
        session.protect(query::extract(request_, session.context(), session.tables()));
    }

private:
    query::ExtractRequest request_;
    std::string level_;
};

}  // namespace

std::unique_ptr<Command> make_extract_command() {
    return std::make_unique<ExtractCommand>();
}

}  // namespace sextant::commands
