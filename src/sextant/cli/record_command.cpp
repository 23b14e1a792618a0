#include "sextant/cli/record_command.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "sextant/base/error.hpp"
#include "sextant/cli/command.hpp"

namespace sextant::cli {
namespace {

/// Gives the help, the man page and completion. src/recorder/options.cpp parses the flags.
class RecordCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {.name = "record",
                .summary = "Run a command, and record what it uses for job and watch",
                .examples = {"srun sextant record -- ./app", "sextant record -o run1 -- python train.py",
                             "eval \"$(sextant record --steps)\""},
                .prints_results = false,
                .has_common_flags = false};
    }

    void declare(Flags& flags) override {
        const auto ignore = [](const std::string&) {};
        flags.positionals("-- COMMAND...", command_,
                          "The program and its arguments. Its exit status becomes ours");
        flags.custom(
            "-o,--output", "DIR", ignore,
            "Put the recording in DIR (default: below ~/.local/state/sextant/recordings, where job ID "
            "and watch ID find it)");
        flags.custom("--interval", "SECONDS", ignore,
                     "Time between samples (default: 1, rising to 60 as the job ages)");
        flags.toggle("--steps", steps_,
                     "Print the shell settings that record every later srun step of this script");
    }

    void run(Session& /*session*/) override { throw UsageError("give a command to record, after --"); }

private:
    std::vector<std::string> command_;
    bool steps_ = false;
};

}  // namespace

void become_recorder_if_asked(int argc, char** argv) {
    if (argc < 3 || std::string_view(argv[1]) != "record") return;
    if (std::string_view(argv[2]) == "--help" || std::string_view(argv[2]) == "-h") return;
    std::error_code ignored;
    std::string recorder =
        std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / "sextant-record";
    argv[1] = recorder.data();
    if (!ignored) ::execv(argv[1], argv + 1);

    // A broken installation must not cost the job its run.
    std::fprintf(stderr, "sextant record: nothing is recorded: cannot run %s: %s\n", argv[1],
                 std::strerror(errno));
    char** const dashes = std::find(argv + 2, argv + argc, std::string_view("--"));
    if (argv + argc - dashes < 2) ::_exit(1);
    ::execvp(dashes[1], dashes + 1);
    const int error = errno;
    std::fprintf(stderr, "sextant record: cannot run %s: %s\n", dashes[1], std::strerror(error));
    ::_exit(error == ENOENT ? 127 : 126);
}

std::unique_ptr<Command> make_record_command() {
    return std::make_unique<RecordCommand>();
}

}  // namespace sextant::cli
