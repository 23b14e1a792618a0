#include <fmt/format.h>

#include <chrono>

#include "sextant/base/error.hpp"
#include "sextant/base/io/progress.hpp"
#include "sextant/commands/accounting_flags.hpp"
#include "sextant/commands/command.hpp"
#include "sextant/commands/watch_terminal.hpp"
#include "sextant/query/columns/top.hpp"
#include "sextant/query/metrics.hpp"
#include "sextant/render/terminal/top_screen.hpp"

namespace sextant::commands {
namespace {

constexpr std::chrono::milliseconds top_tick{1000};
/// Spares the controller, which lists every job for each of us.
constexpr Instant top_refresh_s = 30;

class TopCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {.name = "top",
                .summary = "List running jobs, the most wasteful first",
                .examples = {"sextant top", "sextant top --once --by account",
                             "sextant top --idle gpu=1h --format csv"},
                .has_metrics = true};
    }

    void declare(Flags& flags) override {
        flags.toggle("--once", once_, "Print the list once and exit (the default in a pipe or file)");
        flags.list(
            "--by", "KEYS", request_.by,
            "Group by one or more of job (default), user, account, partition, qos, cluster, name, node");
        flags.text("--idle", "WHAT=AGE", request_.idle,
                   "Only jobs with a GPU, or all their CPUs, idle for this long: gpu=1h, cpu=30m");
        flags.integer("--top", "N", top_, 1, 1'000'000'000, "Only the first N rows");
        input::RunningFilter& filter = request_.filter;
        flags.list("-u,--user", "NAME,...", filter.users, "Only jobs of these users");
        flags.toggle("-a,--all-users", filter.all_users, "Show everyone's jobs (the default for staff)");
        flags.list("-A,--account", "NAME,...", filter.accounts, "Only jobs of these accounts");
        flags.list("-r,--partition", "NAME,...", filter.partitions, "Only jobs in these partitions");
        declare_config(flags, request_.config);
    }

    void run(Session& session) override {
        request_.top = top_;
        if (session.for_metrics() && request_.by.empty()) request_.by = query::usual_metric_keys();
        session.plan_outputs({});
        query::TopResult result = query::find_top(request_, session.context());
        if (session.for_metrics()) return session.output().write(query::metrics_of(result));
        if (session.for_screen() && !once_ && session.writer_options().terminal.redraws)
            return redraw(std::move(result), session.context());
        session.diagnostics().note(result.summary);
        // A cron job that finds nothing then sends no mail.
        if (session.for_screen() && result.rows.empty()) return;
        table::write_table(session.tables(), query::top_fields(result, session.for_screen()), result.rows);
    }

private:
    void redraw(query::TopResult result, const Context& context) const {
        Progress::enable(false);
        const FullScreen screen;
        std::string trouble;
        Instant answered = now();
        for (Instant asked = answered;;) {
            const std::string footer =
                fmt::format("As of {}. q ends. {}", context.zone.format(answered, "%H:%M:%S"), trouble);
            FullScreen::show(render::top_screen(
                result, footer, {.zone = context.zone, .terminal = Terminal::behind(STDOUT_FILENO)},
                FullScreen::height()));
            if (!FullScreen::wait(top_tick)) return;
            if (now() < asked + top_refresh_s) continue;
            trouble.clear();
            Diagnostics in_footer([&](Diagnostics::Level level, std::string_view message) {
                if (level != Diagnostics::Level::detail) trouble = message;
            });
            try {
                result = query::find_top(request_, {in_footer, context.threads, context.zone});
                answered = now();
            } catch (const Error& error) {
                trouble = error.what();
            }
            asked = now();
        }
    }

    query::TopRequest request_;
    std::optional<std::int64_t> top_;
    bool once_ = false;
};

}  // namespace

std::unique_ptr<Command> make_top_command() {
    return std::make_unique<TopCommand>();
}

}  // namespace sextant::commands
