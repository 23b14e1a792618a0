#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/commands/command.hpp"
#include "sextant/input/site_check.hpp"
#include "sextant/query/job.hpp"
#include "sextant/render/terminal/verdict.hpp"

namespace sextant::commands {
namespace {

/// src/front/ gives the hooks to the recorder, which starts much sooner than this program.
class SiteCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {.name = "site",
                .summary = "Record every job of a Slurm cluster, and check that set-up",
                .examples = {"sextant site check", "sextant site verdict 1025"},
                .prints_results = false};
    }

    void declare(Flags& flags) override {
        flags.positionals("ACTION...", words_,
                          "check tests this machine's set-up; verdict ID [INPUT...] sums up a job in ten "
                          "lines; Slurm runs prolog, task-prolog, task-epilog and epilog");
        flags.toggle("--ended", has_ended_,
                     "With verdict, wait a few seconds for accounting to record the job's end");
    }

    void run(Session& session) override {
        if (words_.size() == 1 && words_.front() == "check") return check(session);
        if (words_.size() < 2 || words_.front() != "verdict") throw UsageError("say check, or verdict ID");
        verdict(session);
    }

private:
    /// A node's epilog can run before the controller has told the database that the job has ended.
    void verdict(Session& session) const {
        using namespace std::chrono_literals;
        for (auto pause = 400ms;; pause *= 2) {
            const query::JobResult result =
                query::explain_job({.arguments = {words_.begin() + 1, words_.end()}}, session.context());
            if (!has_ended_ || !accounting::is_active(result.report.row.state))
                return session.output().write(render::verdict_text(result.report));
            if (pause > 4s) throw Error("Slurm has not yet recorded the end of job " + words_.at(1));
            std::this_thread::sleep_for(pause);
        }
    }

    static void check(Session& session) {
        std::size_t faults = 0;
        for (const auto& [name, is_sound, detail] : input::check_site()) {
            session.output().write(
                fmt::format("{:<5} {:<11} {}\n", is_sound ? "ok" : "FIX", name, printable(detail)));
            faults += is_sound ? 0 : 1;
        }
        if (faults == 0) return;
        session.finish();
        throw Error(count_of(faults, "problem") + " to fix");
    }

    std::vector<std::string> words_;
    bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<Command> make_site_command() {
    return std::make_unique<SiteCommand>();
}

}  // namespace sextant::commands
