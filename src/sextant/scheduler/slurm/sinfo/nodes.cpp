#include "sextant/scheduler/slurm/sinfo/nodes.hpp"

#include <fmt/format.h>

#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/import/records/tres.hpp"
#include "sextant/scheduler/slurm/client.hpp"

namespace sextant::sinfo {

std::vector<SiteNode> read_nodes(InputStream& input) {
    std::vector<SiteNode> nodes;
    while (const auto line = input.read_line()) {
        if (trim(*line).empty() || line->starts_with("CLUSTER: ")) continue;
        const auto cells = split(trim(*line), "|");
        const auto cpus = cells.size() == 5 ? parse_integer(cells[2]) : std::nullopt;
        const auto megabytes = cells.size() == 5 ? parse_integer(cells[3]) : std::nullopt;
        if (!cpus || !megabytes || *cpus < 0 || *megabytes < 0 || cells[0].empty()) {
            throw Error(fmt::format("{}: line {}: expected NODE|PARTITION|CPUS|MEMORY|GRES, not '{}'",
                                    input.name(), input.line_number(), shorten(printable(*line), 60)));
        }
        accounting::Tres gres;
        accounting::parse_gres(cells[4], gres);
        nodes.push_back({std::string(cells[0]), std::string(cells[1]), static_cast<double>(*cpus),
                         static_cast<double>(*megabytes) * mib, gres.gpus.value_or(0)});
    }
    return nodes;
}

std::vector<SiteNode> ask_for_nodes(const std::string& cluster, const Context& context) {
    std::vector<std::string> arguments{"--all", "--Node", "--noheader", "--format=%N|%R|%c|%m|%G"};
    if (!cluster.empty()) arguments.push_back("--clusters=" + cluster);
    const std::string answer = accounting::ask_slurm("sinfo", std::move(arguments), context).value_or("");
    InputStream lines = InputStream::from_memory("sinfo", answer);
    std::vector<SiteNode> nodes = read_nodes(lines);
    if (!nodes.empty()) return nodes;
    throw Error(fmt::format("{}\n  Give the capacity by hand, such as --capacity cpu=512,gpu=16.",
                            accounting::find_client("sinfo").empty() ? "there is no sinfo on PATH to ask"
                                                                     : "sinfo gave no nodes"));
}

}  // namespace sextant::sinfo
