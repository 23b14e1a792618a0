// #PBS lines, as qsub reads them.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/import/script/directives.hpp"
#include "sextant/scheduler/pbs/pbs.hpp"

namespace sextant::pbs {
namespace {

using batch::Option, batch::Script;

constexpr std::array cpu_variables{"NCPUS", "OMP_NUM_THREADS", "PBS_NUM_PPN", "PBS_NP"};

/// `value` points into that of `list`.
Option& add_option(Script& script, const Option& list, std::string_view value, std::string name,
                   std::string_view title) {
    Option option = option_in_list(script, list, value, std::move(name));
    option.title = title;
    // Of two, PBS Pro takes the first and Torque the last.
    if (script.find(option.name) != nullptr) option.fixed_by = "the script gives it twice";
    return script.options.emplace_back(std::move(option));
}

/// For a size that is shared among `nodes`.
void add_size(Script& script, const Option& list, std::string_view value, std::string name,
              std::string_view title, double nodes = 1) {
    Option& option = add_option(script, list, value, std::move(name), title);
    if (const Maybe<double> bytes = parse_size(value)) option.amount = *bytes / nodes;
    option.spell = [nodes](double bytes) { return spell_size(std::ceil(bytes * nodes / mib) * mib); };
}

/// "2:ncpus=8:mpiprocs=8:mem=4gb", or Torque's "2:ppn=8".
void add_chunks(Script& script, const Option& list, std::string_view chunks) {
    const bool are_alike = chunks.find('+') == std::string_view::npos;
    double count = 0;
    for (const std::string_view chunk : split(chunks, "+"))
        count += static_cast<double>(std::clamp<std::int64_t>(
            parse_integer(chunk.substr(0, chunk.find(':'))).value_or(1), 1, INT32_MAX));
    add_implied(script, list, "nodes", count);
    script.counts_chunks = count > 1;
    if (!are_alike) return;

    const auto ranks = static_cast<double>(
        std::max<std::int64_t>(1, parse_integer(item_of(chunks, "mpiprocs")).value_or(1)));
    add_implied(script, list, "ntasks-per-node", ranks);
    for (const std::string_view key : {"ncpus", "ppn"}) {
        const std::string_view cpus = item_of(chunks, key);
        if (cpus.empty()) continue;
        if (ranks > 1) {
            add_implied(
                script, list, "cpus-per-task",
                std::max(1.0, std::floor(static_cast<double>(parse_integer(cpus).value_or(1)) / ranks)));
            continue;
        }
        Option& option = add_option(script, list, cpus, "cpus-per-task", key);
        if (!item_of(chunks, "ompthreads").empty()) option.fixed_by = "ompthreads fixes the threads";
    }
    if (const std::string_view size = item_of(chunks, "mem"); !size.empty())
        add_size(script, list, size, "mem", "mem");
    if (const std::string_view size = item_of(chunks, "vmem"); !size.empty())
        add_size(script, list, size, "virtual-mem", "vmem");
}

void add_resource(Script& script, const Option& list, std::string_view key, std::string_view value) {
    const double nodes = std::max(1.0, option_count(script, "nodes").value_or(1));
    if (key == "walltime") {
        Option& option = add_option(script, list, value, "time", key);
        option.amount = parse_clock(value).get();
        option.spell = batch::spell_clock;
    }
    if (key == "ncpus" && nodes == 1) add_option(script, list, value, "cpus-per-task", key);
    if (key == "mem") add_size(script, list, value, "mem", key, nodes);
    if (key == "vmem") add_size(script, list, value, "virtual-mem", key, nodes);
    if (key == "pmem") add_size(script, list, value, "mem-per-cpu", key);
    // It binds each process, of which the records say nothing.
    if (key == "pvmem") add_implied(script, list, "virtual-mem-per-cpu", 0);
    if (key == "place" && value.find("excl") != std::string_view::npos)
        add_implied(script, list, "exclusive", 1);
}

}  // namespace

Script parse_script(std::string_view text, std::string_view source,
                    const accounting::SiteSettings& /*settings*/) {
    Script script = batch::script_of(text);
    script.cpu_variables = cpu_variables;
    const std::vector<batch::DirectiveWord> words = read_directives(script, {"#PBS"}, 0, source);
    const std::vector<Option> options = lettered_options(words, "fGhInVxXz");
    // The nodes come first, as the job's memory is shared among them.
    for (const bool is_for_nodes : {true, false}) {
        for (const Option& option : options) {
            if (option.name == "N" && is_for_nodes) add_renamed(script, option, "job-name");
            if (option.name != "l") continue;
            for (const std::string_view resource : split(option.value, ",")) {
                const std::string_view key = resource.substr(0, resource.find('='));
                const std::string_view value = resource.substr(std::min(key.size() + 1, resource.size()));
                if (!is_for_nodes) {
                    add_resource(script, option, key, value);
                } else if (key == "select" || key == "nodes") {
                    add_chunks(script, option, value);
                }
            }
        }
    }
    // A directive that a backslash continues may set what seems to be missing.
    if (!words.empty() &&
        std::ranges::none_of(words, [](const auto& word) { return word.text.ends_with('\\'); }))
        script.additions.push_back(
            {.name = "time", .lead = "#PBS -l walltime=", .title = "walltime", .spell = batch::spell_clock});
    return script;
}

}  // namespace sextant::pbs
