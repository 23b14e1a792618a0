#include <fmt/format.h>

#include "sextant/base/text/strings.hpp"
#include "sextant/commands/command.hpp"
#include "sextant/query/merge.hpp"

namespace sextant::commands {
namespace {

class MergeCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"merge",
                "Merge Slurm's profile files of a job into one HDF5 file",
                {"sextant merge 1025", "sextant merge 1025 -p /var/spool/slurm/profile --compress --remove",
                 "sextant merge old/job_501.h5 --tz Europe/Berlin -o job_501.h5"},
                false};
    }

    void declare(Flags& flags) override {
        flags.positionals("[ID[.STEP]] [INPUT...]", request_.arguments,
                          "A raw job id, and profile folders or files");
        flags.text("-p,--profile-dir,--profiledir", "DIR", request_.folder,
                   "The folder to search (default: ProfileHDF5Dir, else the current one)");
        flags.text("-u,--user", "USER", request_.user, "Search only this user's folder");
        flags.text("-o,--output", "FILE", request_.output,
                   "The job file to write or add to (default: job_ID.h5)");
        flags.toggle("--remove", request_.remove_sources, "Delete each source file once its copy is checked");
        flags.toggle("--compress", request_.compress, "Compress the output");
    }

    void run(Session& session) override {
        const query::MergeResult result = query::merge(request_, session.context());
        std::string text = fmt::format("{}: added {}", result.output, count_of(result.added, "node-step"));
        if (result.upgraded) text += ", upgraded from the legacy layout";
        if (result.already_present > 0) text += fmt::format(", already had {}", result.already_present);
        if (request_.remove_sources)
            text += fmt::format(", removed {}", count_of(result.removed, "source file"));
        session.diagnostics().note(text);
    }

private:
    query::MergeRequest request_;
};

}  // namespace

std::unique_ptr<Command> make_merge_command() {
    return std::make_unique<MergeCommand>();
}

}  // namespace sextant::commands
