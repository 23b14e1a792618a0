#include "sextant/base/parallel/loops.hpp"
#include "sextant/cli/accounting_flags.hpp"
#include "sextant/cli/command.hpp"
#include "sextant/query/columns/usage.hpp"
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
        flags.list("--by", "KEYS", by_,
                   "One row for each user (the default), group, account, partition, qos, state, name, node, "
                   "gpu_type, "
                   "day, week or month, or each combination");
        flags.integer("--top", "N", top_, 1, 1'000'000'000, "Only the N rows with the most idle core-hours");
        flags.text("--html", "FILE", html_, "Also write a self-contained page with charts");
    }

    void run(Session& session) override {
        if (by_.empty()) by_ = {"user"};
        const auto keys = analysis::usage_keys_named(by_);
        auto set = records_.load(session, html_);
        const auto& filter = records_.options.filter;
        const analysis::UsageQuery query{keys, filter.since, filter.until, session.context().zone};
        auto rows = analysis::total_usage(set.jobs, query, session.context().threads);
        if (!html_.empty())
            write_file(html_, render::usage_page(set.jobs, query, rows, session.context().threads));
        if (top_) analysis::keep_most_wasteful(rows, static_cast<std::size_t>(*top_));
        if (top_ && !rows.empty() && !rows.front().cpu.measured.ratio()) {
            session.diagnostics().note(
                "no CPU time is recorded, so rows are ranked by hours lost to failures and requeues");
        }
        // Freeing millions of runs takes a while, so the threads share it.
        parallel_for(set.run_storage.size(), session.context().threads,
                     [&](std::size_t index, unsigned /*worker*/) { set.run_storage[index].clear(); });
        const bool for_people = session.format() == table::Format::text;
        session.print_table(
            for_people ? analysis::brief_usage_fields(keys, rows) : analysis::usage_fields(keys), rows);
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
