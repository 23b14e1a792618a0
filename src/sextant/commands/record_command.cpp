#include "sextant/base/error.hpp"
#include "sextant/commands/command.hpp"

namespace sextant::commands {
namespace {

/// Gives the help, the man page and completion. src/front/ starts the recorder, which parses the flags.
class RecordCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {.name = "record",
                .summary = "Run a command, and record its CPU, memory, I/O, GPU use and call stacks",
                .examples = {"srun sextant record -- ./app", "sextant record -o run1 -- python train.py",
                             "eval \"$(sextant record --steps)\"", "sextant record --job 1234 --for 60"},
                .prints_results = false,
                .has_common_flags = false};
    }

    void declare(Flags& flags) override {
        const auto ignore = [](const std::string&) {};
        flags.positionals("-- COMMAND...", command_,
                          "The program and its arguments; its exit status is passed on");
        flags.custom(
            "-o,--output", "DIR", ignore,
            "Put the recording in DIR (default: under ~/.local/state/sextant/recordings, where other "
            "commands find it)");
        flags.custom("--interval", "SECONDS", ignore,
                     "Time between samples (default: 1, rising to 60 as the job ages)");
        flags.custom("--pid", "PID", ignore, "Record a process that is already running, and its descendants");
        flags.custom("--job", "ID", ignore, "Record a job that is already running, on all its nodes");
        flags.custom("--for", "SECONDS", ignore,
                     "With --pid or --job: stop recording after this long (default: at its end, or Ctrl-C)");
        flags.toggle("--steps", steps_,
                     "Print the shell settings that record every later srun step of this script");
    }

    void run(Session& /*session*/) override { throw UsageError("give a command to record, after --"); }

private:
    std::vector<std::string> command_;
    bool steps_ = false;
};

}  // namespace

std::unique_ptr<Command> make_record_command() {
    return std::make_unique<RecordCommand>();
}

}  // namespace sextant::commands
