#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "sextant/base/text/strings.hpp"
#include "sextant/import/script/directives.hpp"
#include "sextant/model/request.hpp"
#include "sextant/scheduler/slurm/sbatch.hpp"

namespace sextant::slurm {
namespace {

using batch::Option, batch::Script;

/// Unlike #SBATCH, these lines may follow commands.
std::vector<Option> foreign_options(Script script, std::string_view directive, std::string_view toggles,
                                    std::string_view source) {
    constexpr std::size_t most_commands = 100;
    return lettered_options(read_directives(script, {directive}, most_commands, source), toggles);
}

// Values keep the spelling of the scheduler that the line was written for.
void add_amount(Script& script, Option option, std::string (*spell)(double)) {
    option.amount =
        option.name == "time" ? batch::parse_time_s(option.value) : batch::parse_memory_bytes(option.value);
    option.spell = spell;
    script.options.push_back(std::move(option));
}

std::string spell_for_pbs(double bytes) {
    return to_lower(accounting::spell_memory(bytes)) + 'b';
}

/// From "walltime=1:00:00,nodes=2:ppn=8" or "select=1:ncpus=8:mem=4gb".
void add_pbs_resources(Script& script, const Option& list) {
    double nodes = 1;
    double cpus = 0;
    double ranks = 0;
    for (const std::string_view group : split(list.value, ",")) {
        const bool is_time =
            group.starts_with("walltime=") || group.starts_with("cput=") || group.starts_with("pcput=");
        for (const std::string_view item : is_time ? std::vector{group} : split(group, ":")) {
            const std::string_view key = item.substr(0, item.find('='));
            const std::string_view value = item.substr(std::min(key.size() + 1, item.size()));
            const auto count = static_cast<double>(parse_integer(value).value_or(0));
            if (is_time || item.starts_with("mem="))
                add_amount(script, option_in_list(script, list, value, is_time ? "time" : "mem"),
                           is_time ? batch::spell_clock : spell_for_pbs);
            if ((key == "nodes" || key == "select") && count > 0) {
                nodes = count;
                add_implied(script, list, "nodes", nodes);
            }
            if (key == "ppn") add_implied(script, list, "ntasks", nodes * count);
            if (key == "ncpus") cpus = count;
            if (key == "mpiprocs") ranks = count;
        }
    }
    if (ranks <= 0) return;
    add_implied(script, list, "ntasks-per-node", ranks);
    if (cpus > ranks) add_implied(script, list, "cpus-per-task", std::floor(cpus / ranks));
}

}  // namespace

void add_foreign_options(batch::Script& script, std::string_view source) {
    std::vector<Option> options = foreign_options(script, "#BSUB", "x", source);
    for (Option& option : options) {
        if (option.name == "J") add_renamed(script, option, "job-name");
        if (option.name == "M") {
            option.name = "mem-per-cpu";
            add_amount(script, option, [](double bytes) { return accounting::spell_memory(bytes) + 'B'; });
            // Releases differ on whether a bare number is KiB or MiB.
            if (parse_integer(option.value)) script.options.back().amount.reset();
        }
        if (option.name == "W") {
            option.name = "time";
            add_amount(script, option,
                       [](double seconds) { return fmt::format("{:.0f}", std::ceil(seconds / 60)); });
        }
        if (option.name == "x") add_renamed(script, option, "exclusive");
        if (option.name != "n") continue;
        option.value.erase(0, option.value.find(',') + 1);  // The most of "4,8".
        add_renamed(script, option, "ntasks");
    }
    if (!options.empty()) return;
    for (const Option& option : foreign_options(script, "#PBS", "hIVz", source)) {
        if (option.name == "N") add_renamed(script, option, "job-name");
        if (option.name == "l") add_pbs_resources(script, option);
    }
}

}  // namespace sextant::slurm
