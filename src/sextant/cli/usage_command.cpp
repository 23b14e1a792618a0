#include <utility>

#include "sextant/cli/accounting_flags.hpp"
#include "sextant/cli/command.hpp"
#include "sextant/query/usage.hpp"
#include "sextant/render/html/usage_page.hpp"

namespace sextant::cli {
namespace {

class UsageCommand : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"usage",
                "Total who used and wasted what",
                {"sextant usage jobs.txt --by partition,month",
                 "sextant usage jobs.txt --top 10 --html usage.html"}};
    }

    void declare(Flags& flags) override {
        records_.declare(flags);
        flags.list(
            "--by", "KEYS", by_,
            "One row for each user (the default), group, account, partition, qos, cluster, state, name, "
            "node, gpu_type, day, week or month, or each combination");
        flags.integer("--top", "N", top_, 1, 1'000'000'000, "Only the N rows with the most idle core-hours");
        flags.text("--html", "FILE", html_, "Also write a self-contained page with charts");
    }

    void run(Session& session) override {
        const Context& context = session.context();
        const query::UsageRequest request{records_.request(context.zone), by_, top_, session.for_screen(),
                                          !html_.empty()};
        session.plan_outputs(request.records.inputs, html_);
        query::UsageResult result = query::total_usage(request, context);
        session.protect(result.files);
        if (!html_.empty()) {
            const accounting::ReadOptions& options = request.records.options;
            auto sources = session.sources(result.files, options.filter);
            if (request.records.inputs.empty()) {
                sources.inputs = {"sacct"};
                for (auto& phrase : render::describe_sacct_defaults(options))
                    sources.filters.push_back(std::move(phrase));
            }
            write_file(html_, render::usage_page(result.records.jobs, result.query, result.rows,
                                                 context.threads, sources));
        }
        query::write_usage(std::move(result), request, context, session.tables());
    }

private:
    AccountingFlags records_;
    std::vector<std::string> by_;
    std::optional<std::int64_t> top_;
    std::string html_;
};

}  // namespace

std::unique_ptr<Command> make_usage_command() {
    return std::make_unique<UsageCommand>();
}

}  // namespace sextant::cli
