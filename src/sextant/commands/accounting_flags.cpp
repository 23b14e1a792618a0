#include "sextant/commands/accounting_flags.hpp"

#include <fmt/format.h>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/model/hostlist.hpp"

namespace sextant::commands {
namespace {

std::optional<Instant> moment_of_flag(std::string_view flag, const std::string& text, const Zone& zone) {
    if (text.empty()) return std::nullopt;
    if (const auto moment = accounting::parse_moment(text, zone)) return moment;
    throw UsageError(fmt::format(
        "{}: '{}' is not a time; use 2026-03-01, 2026-03-01T14:30, today or an age such as 7d", flag, text));
}

void add_job_ids(accounting::Filter& filter, const std::string& list) {
    for (const std::string_view text : split(list, ",")) {
        const auto id = text.find('.') == std::string::npos ? accounting::parse_job_id(trim(text))
                                                            : std::nullopt;  // It may be a step.
        if (!id) throw UsageError(fmt::format("'{}' is not a job id such as 1025, 1016_3 or 1019+1", text));
        filter.ids.push_back(*id);
    }
}

void add_job_states(accounting::Filter& filter, const std::string& list) {
    for (const std::string_view text : split(list, ",")) {
        const auto state = accounting::state_named(trim(text));
        if (!state)
            throw UsageError(
                fmt::format("'{}' is not a job state such as COMPLETED, FAILED, TIMEOUT or OOM", text));
        filter.states.push_back(*state);
    }
}

void add_job_nodes(accounting::Filter& filter, const std::string& list) {
    try {
        for (std::string& node : HostList(list).expand()) filter.nodes.push_back(std::move(node));
    } catch (const Error& error) {
        throw UsageError(error.what());
    }
}

}  // namespace

void AccountingFlags::declare(Flags& flags) {
    flags.positionals("INPUT", inputs,
                      "The scheduler's job records, recordings, profiles, exports, folders, or - for "
                      "standard input (default: ask sacct; without Slurm, your recordings)");
    flags.toggle("--records-only", records_only, "Skip recordings and profiles: quicker, but less exact");
    declare_filters(flags);
    declare_format(flags);
}

void AccountingFlags::declare_format(Flags& flags) {
    flags.list("--columns", "A,B,...", options.columns, "The columns of sacct text that has no header");
    flags.custom(
        "--delimiter", "TEXT",
        [this](const std::string& text) { options.delimiter = text == "\\t" ? "\t" : text; },
        "The separator of sacct's columns, if it is not detected");
    flags.text("--log-version", "RELEASE", options.log_version,
               "The Slurm release that wrote a text accounting log");
    flags.custom(
        "--benchmark-path", "PATTERN",
        [this](const std::string& pattern) {
            if (pattern.find("{rule}") == std::string::npos)
                throw UsageError("--benchmark-path needs {rule}, as in {sample}/{rule}.txt");
            options.benchmark_path = pattern;
        },
        "Where the rule's name is in a Snakemake benchmark's path: {sample}/{rule}.txt");
}

void AccountingFlags::declare_cluster(Flags& flags) {
    flags.list("-M,--cluster,--clusters", "NAME,...", options.filter.clusters, "Only jobs on these clusters");
}

void AccountingFlags::declare_filters(Flags& flags) {
    accounting::Filter& filter = options.filter;
    flags.custom(
        "-j,--job,--jobs", "ID,...", [&filter](const std::string& list) { add_job_ids(filter, list); },
        "Only these jobs: 1025, 1016_3, 1019+1");
    flags.list("-u,--user", "NAME,...", filter.users, "Only jobs of these users");
    flags.toggle("-a,--all-users", options.all_users, "Ask sacct for everyone's jobs, not only yours");
    flags.list("-g,--group", "NAME,...", filter.groups, "Only jobs of these groups");
    flags.list("-A,--account", "NAME,...", filter.accounts, "Only jobs of these accounts");
    declare_cluster(flags);
    flags.list("-r,--partition", "NAME,...", filter.partitions, "Only jobs in these partitions");
    flags.custom(
        "-s,--state", "STATE,...", [&filter](const std::string& list) { add_job_states(filter, list); },
        "Only jobs in these states: FAILED,OOM,TO");
    flags.list("--name", "NAME,...", filter.names, "Only jobs with these names; * and ? are wildcards");
    flags.custom(
        "-N,--node", "HOSTS", [&filter](const std::string& list) { add_job_nodes(filter, list); },
        "Only jobs that ran on any of these nodes");
    flags.text("-S,--since", "TIME", since,
               "Only jobs that waited or ran from this time on: 2026-03-01T14:30, today, 7d");
    flags.text("-E,--until", "TIME", until, "Only jobs that waited or ran before this time");
}

query::RecordsRequest AccountingFlags::request(const Zone& zone) const {
    query::RecordsRequest request{.inputs = inputs, .options = options};
    request.options.records_only = records_only;
    request.options.filter.since = moment_of_flag("--since", since, zone);
    request.options.filter.until = moment_of_flag("--until", until, zone);
    return request;
}

}  // namespace sextant::commands
