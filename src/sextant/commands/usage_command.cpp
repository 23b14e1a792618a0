#include <fmt/format.h>

#include <utility>

#include "sextant/base/text/strings.hpp"
#include "sextant/commands/accounting_flags.hpp"
#include "sextant/commands/command.hpp"
#include "sextant/query/metrics.hpp"
#include "sextant/query/usage.hpp"
#include "sextant/render/html/usage_page.hpp"
#include "sextant/render/stale_reports.hpp"
#include "sextant/render/usage_reports.hpp"

namespace sextant::commands {
namespace {

class UsageCommand : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {.name = "usage",
                .summary = "Report who used and wasted what",
                .examples = {"sextant usage jobs.txt --by partition,month",
                             "sextant usage jobs.txt --top 10 --html usage.html",
                             "sextant usage lake --month last --by account --rate 0.02 --reports reports"},
                .has_metrics = true};
    }

    void declare(Flags& flags) override {
        records_.declare(flags);
        flags.text("--month", "MONTH", request_.month, "Only this month: 2026-03, this or last");
        flags.list("--by", "KEYS", request_.by,
                   "Group by one or more of user (default), group, account, partition, qos, cluster, state, "
                   "name, node, gpu_type, day, week, month");
        flags.list("--sort", "NAME,...", request_.sort,
                   "Sort by these columns or by waste, largest first; NAME:asc reverses");
        flags.integer("--top", "N", top_, 1, 1'000'000'000,
                      "Only the first N rows; without --sort, those that waste most");
        flags.custom(
            "--rate", "PRICES", [this](const std::string& text) { request_.rates.push_back(text); },
            "Add the cost: the price of a billing hour, or a list such as partition=gpu,cpu=0.02,gpu=1.5");
        flags.custom(
            "--capacity", "AMOUNTS", [this](const std::string& text) { request_.capacity.push_back(text); },
            "Add utilisation of this capacity: sinfo, a number of CPUs, or a list such as "
            "partition=gpu,cpu=64,gpu=8,mem=1T");
        flags.text("--html", "FILE", html_, "Also write the report as a web page");
        flags.text("--reports", "DIR", request_.reports,
                   "Also write a page and a text for each user, group or account");
        declare_config(flags, request_.config);
    }

    void run(Session& session) override {
        const Context& context = session.context();
        request_.records = records_.request(context.zone);
        request_.top = top_;
        if (session.for_metrics() && request_.by.empty()) request_.by = query::usual_metric_keys();
        request_.for_screen = session.for_screen();
        request_.for_page = !html_.empty();
        session.plan_outputs(request_.records.inputs, html_);
        const query::UsageResult result = query::total_usage(request_, context);
        session.protect(result.files);
        session.keep_apart(result.reports.paths());
        const render::Sources sources = sources_of(result, session);
        // The page may go into it.
        if (!request_.reports.empty()) session.access_for(request_.reports).make_folder(request_.reports);
        if (request_.for_page) session.write_page(html_, render::usage_page(result, sources));
        if (!request_.reports.empty()) {
            const std::string& folder = request_.reports;
            const auto of_others = query::access_of_reports_in(folder);
            render::write_usage_reports(result, sources,
                                        of_others ? *of_others : session.access_for(folder + "/report"));
            context.diagnostics.note(fmt::format("wrote {} in {}, each as a page and a text",
                                                 count_of(result.reports.owners.size(), "report"),
                                                 request_.reports));
            render::remove_stale_reports(folder, result, context.diagnostics);
        }
        // After the page, which says so beside each table.
        if (const std::string top = result.table.describe_top(); request_.for_screen && !top.empty())
            context.diagnostics.note("these are " + top);
        if (session.for_metrics()) return session.output().write(query::metrics_of(result.table));
        query::write_usage(result, request_, session.tables());
    }

private:
    [[nodiscard]] render::Sources sources_of(const query::UsageResult& result, const Session& session) const {
        auto sources = session.sources(result.files, result.options.filter);
        if (!request_.records.inputs.empty()) return sources;
        sources.inputs = {"sacct"};
        for (auto& phrase : query::describe_sacct_defaults(result.options))
            sources.filters.push_back(std::move(phrase));
        return sources;
    }

    AccountingFlags records_;
    query::UsageRequest request_;
    std::optional<std::int64_t> top_;
    std::string html_;
};

}  // namespace

std::unique_ptr<Command> make_usage_command() {
    return std::make_unique<UsageCommand>();
}

}  // namespace sextant::commands
