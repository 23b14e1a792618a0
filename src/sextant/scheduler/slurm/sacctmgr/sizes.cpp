#include "sextant/scheduler/slurm/sacctmgr/sizes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/import/records/tres.hpp"
#include "sextant/scheduler/slurm/client.hpp"

namespace sextant::sacctmgr {

std::vector<SiteSize> read_sizes(InputStream& input) {
    std::vector<SiteSize> sizes;
    while (const auto line = input.read_line()) {
        const auto cells = split(trim(*line), "|");
        // An event without nodes is a time when the controller was down.
        if (trim(*line).empty() || (cells.size() == 3 && cells[2].empty())) continue;
        try {
            accounting::Tres tres;
            const auto since = cells.size() == 3 ? parse_integer(cells[0]) : std::nullopt;
            if (!since || !accounting::parse_tres(cells[1], tres))
                throw Error(
                    fmt::format("expected START|TRES|NODES, not '{}'", shorten(printable(*line), 60)));
            sizes.push_back({*since, HostList(cells[2]), tres.cpu, tres.mem_bytes, tres.gpus});
        } catch (const Error& error) {
            throw Error(fmt::format("{}: line {}: {}", input.name(), input.line_number(), error.what()));
        }
    }
    std::ranges::stable_sort(sizes, {}, &SiteSize::since);
    return sizes;
}

std::vector<SiteSize> ask_for_sizes(const std::string& cluster, const Context& context) {
    std::vector<std::string> arguments{"--noheader",
                                       "--parsable2",
                                       "list",
                                       "event",
                                       "event=cluster",
                                       "all_time",
                                       "format=TimeStart,TRES,ClusterNodes"};
    if (!cluster.empty()) arguments.push_back("clusters=" + cluster);
    const std::string answer = accounting::ask_slurm("sacctmgr", std::move(arguments), context).value_or("");
    InputStream lines = InputStream::from_memory("sacctmgr", answer);
    return read_sizes(lines);
}

}  // namespace sextant::sacctmgr
