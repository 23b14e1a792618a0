#include "sextant/import/sinfo/nodes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdlib>

#include "sextant/base/error.hpp"
#include "sextant/base/io/child_process.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/import/records/tres.hpp"

namespace sextant::sinfo {

namespace {

constexpr std::string_view by_hand = "Give the capacity by hand, such as --capacity cpu=512,gpu=16.";

std::string find_sinfo() {
    const char* path = std::getenv("PATH");
    for (const std::string_view folder : split(path == nullptr ? "" : path, ":")) {
        std::string program = fmt::format("{}/sinfo", folder);
        if (!folder.empty() && ::access(program.c_str(), X_OK) == 0) return program;
    }
    throw Error(fmt::format("there is no sinfo on PATH to ask\n  {}", by_hand));
}

}  // namespace

std::vector<Node> read_nodes(InputStream& input) {
    std::vector<Node> nodes;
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

std::vector<Node> ask_for_nodes(const std::string& cluster, const Context& context) {
    std::vector<std::string> command{find_sinfo(), "--all", "--Node", "--noheader",
                                     "--format=%N|%R|%c|%m|%G"};
    if (!cluster.empty()) command.push_back("--clusters=" + cluster);
    std::vector<std::string> environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        if (!std::string_view(*entry).starts_with("SINFO_")) environment.emplace_back(*entry);
    }
    context.diagnostics.detail(fmt::format("running {}", fmt::join(command, " ")));
    ChildProcess child(command, environment);
    InputStream output("sinfo", child.take_output());
    std::vector<Node> nodes = read_nodes(output);
    if (child.succeeded() && !nodes.empty()) return nodes;
    InputStream messages("sinfo's messages", child.take_errors());
    throw Error(fmt::format("sinfo gave no nodes: {}\n  {}",
                            messages.read_line().value_or("it did not say why"), by_hand));
}

}  // namespace sextant::sinfo
