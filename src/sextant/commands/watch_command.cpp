#include <chrono>

#include "sextant/base/error.hpp"
#include "sextant/base/io/progress.hpp"
#include "sextant/commands/accounting_flags.hpp"
#include "sextant/commands/command.hpp"
#include "sextant/commands/stack_flags.hpp"
#include "sextant/commands/watch_terminal.hpp"
#include "sextant/query/watch.hpp"
#include "sextant/render/terminal/watch_screen.hpp"

namespace sextant::commands {
namespace {

constexpr std::chrono::milliseconds watch_tick{1000};
constexpr double logged_frame_gap_s = 30;

FineInstant fine_now() {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

class WatchCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"watch",
                "Show what a running job is doing, live",
                {"sextant watch", "sextant watch 1234", "sextant watch recording/ --once"},
                false};
    }

    void declare(Flags& flags) override {
        flags.positionals(
            "[ID] [DIR]", request_.arguments,
            "A job's id or name, the folder of its recording, or both (default: your latest job)");
        flags.toggle("--once", once_, "Print the screen once and exit");
        declare_stack_choice(flags, request_.stacks);
        declare_config(flags, request_.config);
    }

    void run(Session& session) override {
        Progress::enable(false);
        query::JobWatch watch(request_, session.context(), fine_now());
        const Zone& zone = session.context().zone;
        // A running job may yet gain the rank or phase.
        if ((once_ || watch.frame().ended) && !watch.frame().missing_part.empty())
            throw Error(watch.frame().missing_part);
        bool wanted = true;
        if (!once_ && !watch.frame().ended)
            wanted = Terminal::behind(STDOUT_FILENO).redraws ? redraw(watch, zone) : log_frames(watch, zone);
        if (wanted) print(watch, zone);
        for (const auto& [level, message] : watch.frame().problems)
            session.diagnostics().report(level, message);
    }

private:
    static void print(const query::JobWatch& watch, const Zone& zone) {
        write_file("-",
                   render::watch_screen(watch.frame(), fine_now(), zone, Terminal::behind(STDOUT_FILENO)));
    }

    /// This and the next return true when the job has ended, and false if the user has gone.
    static bool redraw(query::JobWatch& watch, const Zone& zone) {
        const FullScreen screen;
        while (!watch.frame().ended) {
            FullScreen::show(render::watch_screen(watch.frame(), fine_now(), zone,
                                                  Terminal::behind(STDOUT_FILENO), FullScreen::height()));
            if (!FullScreen::wait(watch_tick)) return false;
            watch.refresh(fine_now());
        }
        return true;
    }

    static bool log_frames(query::JobWatch& watch, const Zone& zone) {
        for (FineInstant printed = 0; !watch.frame().ended; watch.refresh(fine_now())) {
            if (fine_now() >= printed + logged_frame_gap_s || watch.frame().news_at > printed) {
                printed = fine_now();
                print(watch, zone);
                write_file("-", "\n");
            }
            if (!wait_while_read(watch_tick)) return false;
        }
        return true;
    }

    query::WatchRequest request_;
    bool once_ = false;
};

}  // namespace

std::unique_ptr<Command> make_watch_command() {
    return std::make_unique<WatchCommand>();
}

}  // namespace sextant::commands
