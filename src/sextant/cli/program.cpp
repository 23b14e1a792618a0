#include "sextant/cli/program.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>

#include <array>
#include <filesystem>
#include <new>

#include "sextant/base/error.hpp"
#include "sextant/base/io/staged_file.hpp"
#include "sextant/cli/drop_ins.hpp"
#include "sextant/cli/help.hpp"
#include "sextant/cli/manual.hpp"
#include "sextant/cli/parser.hpp"
#include "sextant/cli/reference.hpp"
#include "sextant/cli/version.hpp"
#include "sextant/commands/command.hpp"
#include "sextant/hdf5/teardown.hpp"

namespace sextant::cli {
namespace {

constexpr int status_failed = 1;
constexpr int status_wrong_usage = 2;

int print_text(std::string_view text) {
    write_file("-", text);
    return 0;
}

int run_command(commands::Command& command, std::vector<std::string> arguments) {
    const commands::CommandInfo info = command.info();
    commands::Flags flags;
    commands::CommonFlags common;
    command.declare(flags);
    if (info.has_common_flags) common.declare(flags, info.prints_results, info.has_metrics);
    try {
        if (!parse_arguments(flags, std::move(arguments))) return print_text(command_help(info, flags));
        commands::Session session(common);
        command.run(session);
        return session.finish();
    } catch (const UsageError& error) {
        throw UsageError(fmt::format("{}\n  See 'sextant {} --help'.", error.what(), info.name));
    }
}

std::string completion_for(const std::vector<std::string>& arguments) {
    const std::string shell = arguments.size() == 1 ? arguments.front() : "";
    if (shell != "bash" && shell != "zsh") throw UsageError("usage: sextant completion bash|zsh");
    return shell == "bash" ? bash_completion() : zsh_completion();
}

int dispatch(int argc, char** argv) {
    const std::string_view path = argc > 0 ? argv[0] : "";
    std::vector<std::string> arguments(argv + std::min(argc, 2), argv + argc);
    std::string name = argc > 1 ? argv[1] : "";
    for (const DropIn& drop_in : all_drop_ins()) {
        if (drop_in.name == path.substr(path.rfind('/') + 1)) return drop_in.main(argc, argv);
    }
    for (const DropIn& drop_in : all_drop_ins()) {
        if (drop_in.name == name) return drop_in.main(argc - 1, argv + 1);
    }
    if (name == "help" && !arguments.empty() && arguments.front() != "help") {
        std::string flag = "--help";
        std::array asked{argv[0], argv[2], flag.data(), static_cast<char*>(nullptr)};
        return dispatch(3, asked.data());
    }
    for (const auto& command : commands::all_commands()) {
        if (command->info().name == name) return run_command(*command, std::move(arguments));
    }
    if (name == "-h" || name == "--help" || name == "help") return print_text(program_help());
    if (name == "-V" || name == "--version") return print_text(version_text());
    if (name == "manual" && arguments.size() == 1 && arguments.front() == "json")
        return print_text(reference_json());
    if (name == "manual") return print_text(manual_page());
    if (name == "completion") return print_text(completion_for(arguments));
    if (!name.empty()) throw UsageError(fmt::format("unknown command '{}'\n  See 'sextant --help'.", name));
    std::fputs(program_help().c_str(), stderr);
    return status_wrong_usage;
}

}  // namespace

int run_program(int argc, char** argv) {
    // For ps and the recorder: it was started under that name, and bin/sextant then became this program.
    if (argc > 0) ::prctl(PR_SET_NAME, std::filesystem::path(argv[0]).filename().c_str());
    hdf5::skip_library_teardown();
    remove_staged_files_on_signal();
    try {
        return dispatch(argc, argv);
    } catch (const UsageError& error) {
        commands::print_message(error.what());
        return status_wrong_usage;
    } catch (const std::bad_alloc&) {
        std::fputs("sextant: out of memory\n", stderr);
    } catch (const std::exception& error) {
        commands::print_message(error.what());
    }
    return status_failed;
}

}  // namespace sextant::cli
