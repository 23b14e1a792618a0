#include <fmt/format.h>

#include "sextant/base/error.hpp"
#include "sextant/commands/command.hpp"
#include "sextant/import/records/filter.hpp"
#include "sextant/import/records/values.hpp"
#include "sextant/query/prune.hpp"

namespace sextant::commands {
namespace {

class PruneCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"prune",
                "Delete old recordings, your own or the site's",
                {"sextant prune --older-than 30d", "sextant prune --older-than 30d --max-size 1G --yes",
                 "sextant prune --older-than 30d --export lake --yes",
                 "sextant prune --remove-user alice --export lake"}};
    }

    void declare(Flags& flags) override {
        flags.positionals(
            "[DIR]", folders_,
            "A folder of recordings (default: yours; with --export or --remove-user, the site's store)");
        flags.text("--older-than", "AGE", age_, "Select recordings older than this: 30d, 12h, 2026-03-01");
        flags.text("--max-size", "SIZE", size_,
                   "Select the oldest until the rest fit in this size: 500M, 1G");
        flags.custom(
            "--export", "FILE", [this](const std::string& path) { request_.exports.push_back(path); },
            "In the site's store, select only jobs that this export holds");
        flags.custom(
            "--remove-user", "NAME",
            [this](const std::string& name) {
                if (name.empty() || !request_.user.empty()) throw UsageError("name one user");
                request_.user = name;
            },
            "Select all of this user's jobs, in the store and in each --export");
        flags.toggle("--yes", request_.deletes, "Delete what is selected, instead of listing it");
    }

    void run(Session& session) override {
        if (folders_.size() > 1) throw UsageError("name one folder");
        if (!folders_.empty()) request_.folder = folders_.front();
        if (!folders_.empty() && request_.folder.empty()) throw UsageError("the folder's name is empty");
        if (!age_.empty()) {
            request_.written_before = accounting::parse_moment(age_, session.context().zone);
            // A bare number would be taken for a year.
            if (!request_.written_before || age_.find_first_not_of("0123456789") == std::string::npos)
                throw UsageError(
                    fmt::format("--older-than: '{}' is not an age such as 30d, or a date", age_));
            // To sacct, and so to --since, 6m is minutes.
            if (age_.ends_with('m'))
                throw UsageError(
                    fmt::format("--older-than: '{}' may be minutes or months; write min, or days", age_));
        }
        if (!size_.empty()) {
            request_.max_bytes = accounting::parse_scaled(size_).get();
            if (!request_.max_bytes)
                throw UsageError(fmt::format("--max-size: '{}' is not a size such as 500M", size_));
        }
        session.plan_outputs(request_.exports);
        session.protect({query::prune(request_, session.context(), session.tables())});
    }

private:
    store::PruneRequest request_;
    std::vector<std::string> folders_;
    std::string age_;
    std::string size_;
};

}  // namespace

std::unique_ptr<Command> make_prune_command() {
    return std::make_unique<PruneCommand>();
}

}  // namespace sextant::commands
