#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/cli/command.hpp"
#include "sextant/cli/profile_arguments.hpp"
#include "sextant/import/slurm_profile/gather_conf.hpp"
#include "sextant/input/profile_folder.hpp"
#include "sextant/input/profiles.hpp"
#include "sextant/store/merge/merge.hpp"

namespace sextant::cli {
namespace {

class MergeCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"merge",
                "Merge a job's node-step files into one job file",
                {"sextant merge 1025", "sextant merge 1025 -p /var/spool/slurm/profile --compress --remove",
                 "sextant merge old/job_501.h5 --tz Europe/Berlin -o job_501.h5"},
                false};
    }

    void declare(Flags& flags) override {
        flags.positionals("[ID[.STEP]] [INPUT...]", inputs_, "A raw job id, and profile folders or files");
        flags.text("-p,--profile-dir,--profiledir", "DIR", folder_,
                   "The folder of node-step files, or of users' folders (default: ProfileHDF5Dir, else .)");
        flags.text("-u,--user", "USER", user_, "Look only in this user's folder");
        flags.text("-o,--output", "FILE", request_.output,
                   "The job file to write or add to (default: job_ID.h5)");
        flags.toggle("--remove", request_.remove_sources,
                     "Delete each node-step file once its copy is checked");
        flags.toggle("--compress", request_.compress, "Store tables in large compressed chunks");
    }

    void run(Session& session) override {
        take_job_id();
        if (!folder_.empty() || inputs_.empty()) inputs_.push_back(profile_folder());
        for (std::string& input : inputs_) narrow_to_user(input);
        if (request_.job_id.empty())
            request_.job_id = profile::find_job(inputs_, {}, session.diagnostics()).id;
        if (request_.output.empty() && request_.job_id.empty())
            throw UsageError("give a job id, or an output with -o");
        if (request_.output.empty()) request_.output = fmt::format("job_{}.h5", request_.job_id);
        if (request_.output == "-") throw UsageError("a job file cannot be written to standard output");
        for (const std::string& input : inputs_) add_sources(input);

        if (request_.sources.empty() && !is_present(request_.output)) {
            throw Error(
                fmt::format("no node-step files of job {} in {}", job_as_typed(), fmt::join(inputs_, ", ")));
        }
        report(profile::merge(request_, session.context()), session.diagnostics());
    }

private:
    void take_job_id() {
        if (inputs_.empty()) throw UsageError("give a job id");
        const auto job = TypedJob::parse(inputs_.front());
        if (!job) return;
        request_.job_id = job->id;
        request_.step = job->step;
        inputs_.erase(inputs_.begin());
    }

    [[nodiscard]] std::string profile_folder() const {
        return folder_.empty() ? profile::configured_profile_folder().value_or(".") : folder_;
    }

    void narrow_to_user(std::string& input) const {
        if (user_.empty() || !is_folder(input)) return;
        const bool is_theirs = same_file(input, input + "/../" + user_);
        if (!is_theirs || is_folder(input + "/" + user_)) input += "/" + user_;
    }

    [[nodiscard]] std::string job_as_typed() const {
        return request_.step ? request_.job_id + "." + request_.step->name() : request_.job_id;
    }

    void add_sources(const std::string& input) {
        if (!is_present(input)) throw_system_error(input, "open");
        if (is_folder(input)) {
            const auto paths = profile::search_node_step_files(input, request_.job_id, request_.step);
            request_.sources.insert(request_.sources.end(), paths.begin(), paths.end());
        } else if (const std::string job = profile::job_in_name(input);
                   !job.empty() && job != request_.job_id) {
            throw UsageError(fmt::format("{} belongs to job {}, not {}", input, job, request_.job_id));
        } else {
            request_.sources.push_back(input);
        }
    }

    void report(const profile::MergeResult& result, Diagnostics& diagnostics) const {
        std::string text = fmt::format("{}: added {}", request_.output, count_of(result.added, "node-step"));
        if (result.upgraded) text += ", upgraded from the legacy layout";
        if (result.already_present > 0) text += fmt::format(", already had {}", result.already_present);
        if (request_.remove_sources)
            text += fmt::format(", removed {}", count_of(result.removed, "source file"));
        diagnostics.note(text);
    }

    std::vector<std::string> inputs_;
    std::string folder_;
    std::string user_;
    profile::MergeRequest request_;
};

}  // namespace

std::unique_ptr<Command> make_merge_command() {
    return std::make_unique<MergeCommand>();
}

}  // namespace sextant::cli
