#include "sextant/commands/accounting_flags.hpp"
#include "sextant/commands/command.hpp"
#include "sextant/query/jobs.hpp"

namespace sextant::commands {
namespace {

class JobsCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"jobs",
                "List jobs with their CPU, memory, time and GPU efficiency",
                {"sextant jobs --since 7d", "sextant jobs dump.txt --user alice --sort cpu_efficiency",
                 "sextant jobs 2026-*.txt.gz --state FAILED,OOM --steps -o failed.csv"}};
    }

    void declare(Flags& flags) override {
        accounting_.declare(flags);
        flags.toggle("--steps", request_.steps, "Add a row for each step");
        flags.toggle("--runs", request_.runs, "One row for each run of a requeued job");
        flags.toggle("--tasks", request_.tasks,
                     "One row for each array task or heterogeneous part (default except in text)");
        flags.toggle("--fold", request_.fold,
                     "One row for a whole array or heterogeneous job (default in text)");
        flags.list("--fields", "NAME,...", request_.fields, "The columns to print, or all");
        flags.list("--sort", "NAME,...", request_.sort,
                   "Sort by these columns; -NAME or NAME:desc puts the largest first");
    }

    void run(Session& session) override {
        request_.records = accounting_.request(session.context().zone);
        request_.for_screen = session.for_screen();
        session.plan_outputs(request_.records.inputs);
        session.protect(query::list_jobs(request_, session.context(), session.tables()));
    }

private:
    AccountingFlags accounting_;
    query::JobsRequest request_;
};

}  // namespace

std::unique_ptr<Command> make_jobs_command() {
    return std::make_unique<JobsCommand>();
}

}  // namespace sextant::commands
