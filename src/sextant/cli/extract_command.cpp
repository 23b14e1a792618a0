#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "sextant/base/text/strings.hpp"
#include "sextant/cli/command.hpp"
#include "sextant/cli/profile_arguments.hpp"
#include "sextant/input/open_profile.hpp"
#include "sextant/model/selection.hpp"
#include "sextant/query/extract_tables.hpp"

namespace sextant::cli {
namespace {

// Without --series: the tasks, or what there is instead.
void keep_main_series(std::vector<profile::SeriesRef>& series, Diagnostics& diagnostics) {
    const auto kind_of = [](const profile::SeriesRef& one) { return one.series->kind; };
    const std::string_view kept = std::ranges::min_element(series, {}, kind_of)->series->label();
    std::set<std::string_view> others;
    std::erase_if(series, [&](const profile::SeriesRef& one) {
        if (one.series->label() != kept) others.insert(one.series->label());
        return one.series->label() != kept;
    });
    if (!others.empty())
        diagnostics.note(
            fmt::format("showing {}; --series also takes {}, all", kept, fmt::join(others, ", ")));
}

void note_steps_without_series(const profile::Profile& profile, profile::Selection selection,
                               const std::vector<profile::SeriesRef>& chosen, Diagnostics& diagnostics) {
    if (!selection.ranks.empty()) return;
    selection.series.clear();
    std::set<StepId> lacking;
    for (const profile::SeriesRef& one : select(profile, selection)) lacking.insert(one.step->id);
    for (const profile::SeriesRef& one : chosen) lacking.erase(one.step->id);
    std::vector<std::string> names;
    names.reserve(lacking.size());
    for (const StepId& step : lacking) names.push_back(step.name());
    if (names.empty()) return;
    diagnostics.note(fmt::format("no {} samples in step {}: too short, or not profiled",
                                 chosen.front().series->label(), fmt::join(names, ", ")));
}

class ExtractCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"extract",
                "Give a profile's samples or totals as a table",
                {"sextant extract job_1025.h5 --level totals",
                 "sextant extract 1025 profile/ --series Energy -o power.csv",
                 "sextant extract 1025 profile/ --step 1 --node 'node[01-02]' --item RSS"}};
    }

    void declare(Flags& flags) override {
        using Text = const std::string&;
        flags.positionals(
            "[ID] INPUT...", arguments_,
            "Merged files, node-step files or folders, after the raw job id if they hold several jobs");
        flags.text("-s,--series", "NAME", selection_.series,
                   "Tasks (default), Energy, Network, Filesystem or all");
        flags.choice("-l,--level", {"samples", "totals"}, level_,
                     "A row for each sample (default), or for each task or node. With --item, totals gives "
                     "only each step's peak");
        flags.text("--item", "FIELD", item_, "Compare one field across tasks or nodes, moment by moment");
        flags.custom(
            "--step", "STEPS", [this](Text steps) { selection_.add_steps(steps); },
            "Only these steps: 0,2-4,batch");
        flags.custom(
            "-N,--node,--nodes", "HOSTS", [this](Text hosts) { selection_.nodes.emplace_back(hosts); },
            "Only these nodes: node[01-04]");
        flags.custom(
            "--rank", "RANKS", [this](Text ranks) { selection_.ranks.add(ranks); },
            "Only these tasks: 0-3,8");
    }

    void run(Session& session) override {
        const auto arguments = ProfileArguments::from(arguments_);
        if (arguments.step) selection_.add_steps(arguments.step->name());
        const bool every_series = equal_ignoring_case(selection_.series, "all");
        if (every_series) selection_.series.clear();

        const Context& context = session.context();
        const profile::JobFiles files =
            profile::find_job(arguments.inputs, arguments.job_id, context.diagnostics);
        session.protect(files.paths);
        const profile::Profile profile = open_profile(files, context);
        report_gaps_and_runs(profile, context.diagnostics);
        std::vector<profile::SeriesRef> series = select(profile, selection_);
        if (series.empty()) {
            throw Error((files.id.empty() ? files.paths.front() : "job " + files.id) + ": " +
                        explain_empty_selection(profile, selection_));
        }
        if (selection_.series.empty() && !every_series && item_.empty())
            keep_main_series(series, context.diagnostics);
        note_steps_without_series(profile, selection_, series, context.diagnostics);

        const auto open = [&](const table::Schema& schema) -> table::Writer& {
            return session.open_table(schema);
        };
        if (!item_.empty()) {
            extract_item(profile, series, item_,
                         level_ == "totals" ? profile::Moments::peak : profile::Moments::all, context, open);
        } else if (level_ == "totals") {
            extract_totals(profile, series, context, open);
        } else {
            extract_samples(profile, series, context, open);
        }
    }

private:
    std::vector<std::string> arguments_;
    profile::Selection selection_;
    std::string level_;
    std::string item_;
};

}  // namespace

std::unique_ptr<Command> make_extract_command() {
    return std::make_unique<ExtractCommand>();
}

}  // namespace sextant::cli
