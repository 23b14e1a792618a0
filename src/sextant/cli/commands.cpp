#include "sextant/cli/command.hpp"

namespace sextant::cli {

// Each is defined in its own NAME_command.cpp.

// Jobs

// Profiles
std::unique_ptr<Command> make_extract_command();
std::unique_ptr<Command> make_list_command();

// Accounting
std::unique_ptr<Command> make_jobs_command();

// Export

// Data files

std::vector<std::unique_ptr<Command>> all_commands() {
    std::vector<std::unique_ptr<Command>> commands;
    // Jobs

    // Profiles
    commands.push_back(make_extract_command());
    commands.push_back(make_list_command());

    // Accounting
    commands.push_back(make_jobs_command());

    // Export

    // Data files

    return commands;
}

std::vector<DropIn> all_drop_ins() {
    return {
        // Slurm profiles

        // Slurm accounting

        // Neutrino files
    };
}

}  // namespace sextant::cli
