#include "sextant/cli/command.hpp"
#include "sextant/compat/nu_stat.hpp"
#include "sextant/compat/sacct.hpp"
#include "sextant/compat/sh5util.hpp"

namespace sextant::cli {

// Each is defined in its own NAME_command.cpp.

// Jobs
std::unique_ptr<Command> make_job_command();
std::unique_ptr<Command> make_compare_command();

// Profiles
std::unique_ptr<Command> make_extract_command();
std::unique_ptr<Command> make_list_command();
std::unique_ptr<Command> make_merge_command();

// Accounting
std::unique_ptr<Command> make_usage_command();
std::unique_ptr<Command> make_advise_command();
std::unique_ptr<Command> make_jobs_command();

// Export
std::unique_ptr<Command> make_export_command();

// Data files
std::unique_ptr<Command> make_stat_command();

std::vector<std::unique_ptr<Command>> all_commands() {
    std::vector<std::unique_ptr<Command>> commands;
    // Jobs
    commands.push_back(make_job_command());
    commands.push_back(make_compare_command());

    // Profiles
    commands.push_back(make_extract_command());
    commands.push_back(make_list_command());
    commands.push_back(make_merge_command());

    // Accounting
    commands.push_back(make_jobs_command());
    commands.push_back(make_usage_command());
    commands.push_back(make_advise_command());

    // Export
    commands.push_back(make_export_command());

    // Data files
    commands.push_back(make_stat_command());

    return commands;
}

std::vector<DropIn> all_drop_ins() {
    return {
        // Slurm profiles
        {"sh5util", "Merge and extract profiles as Slurm's sh5util does", compat::sh5util_main},

        // Slurm accounting
        {"sacct", "List a text accounting log, as sacct 1.2 did", compat::sacct_main},

        // Neutrino files
        {"nu_stat", "Stand in for ph5concat's nu_stat", compat::nu_stat_main},
    };
}

}  // namespace sextant::cli
