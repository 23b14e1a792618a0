#include "sextant/query/filter_words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "sextant/base/io/users.hpp"
#include "sextant/model/hostlist.hpp"

namespace sextant::query {

std::vector<std::string> describe_filter(const accounting::Filter& filter, const Zone& zone) {
    std::vector<std::string> phrases;
    const auto add = [&](std::string_view lead, const std::vector<std::string>& values) {
        if (!values.empty()) phrases.push_back(fmt::format("{} {}", lead, fmt::join(values, " or ")));
    };
    std::vector<std::string> ids;
    for (const accounting::JobId& id : filter.ids) {
        accounting::Run run;
        run.id = id;
        ids.push_back(run.id_text());
    }
    std::vector<std::string> states;
    states.reserve(filter.states.size());
    for (const accounting::State state : filter.states) states.emplace_back(state_name(state));

    add("with id", ids);
    add("of user", filter.users);
    add("of group", filter.groups);
    add("of account", filter.accounts);
    add("on cluster", filter.clusters);
    add("in partition", filter.partitions);
    add("named", filter.names);
    if (!filter.nodes.empty()) add("on node", {compress_hosts(filter.nodes)});
    add("in state", states);
    if (filter.since) add("from", {zone.format_clock(*filter.since)});
    if (filter.until) add("before", {zone.format_clock(*filter.until)});
    return phrases;
}

std::vector<std::string> describe_sacct_defaults(const accounting::ReadOptions& options) {
    const accounting::Filter& filter = options.filter;
    std::vector<std::string> phrases;
    if (!filter.ids.empty()) return phrases;
    if (!options.all_users && filter.users.empty() && ::getuid() != 0)
        phrases.push_back("of user " + current_user_name());
    if (!filter.since && !filter.until)
        phrases.push_back("from " + Zone::local().format(now(), "%Y-%m-%d 00:00:00"));
    return phrases;
}

}  // namespace sextant::query
