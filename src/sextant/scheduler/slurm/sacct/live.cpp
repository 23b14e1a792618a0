#include "sextant/scheduler/slurm/sacct/live.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <set>

#include "sextant/base/error.hpp"
#include "sextant/base/io/child_process.hpp"
#include "sextant/base/io/input_stream.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/model/hostlist.hpp"
#include "sextant/scheduler/slurm/client.hpp"

namespace sextant::accounting {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view lasting_fields =
    "JobID,JobIDRaw,JobName,User,Group,Account,Partition,QOS,Cluster,State,ExitCode,Submit,Eligible,Start,"
    "End,Elapsed,"
    "Suspended,Timelimit,NNodes,AllocCPUS,ReqCPUS,NTasks,NodeList,ReqMem,ReqTRES,AllocTRES,TotalCPU,UserCPU,"
    "SystemCPU,"
    "MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,MaxVMSize,MinCPU,MinCPUNode,MinCPUTask,AveCPU,AveDiskRead,"
    "AveDiskWrite,"
    "MaxDiskRead,MaxDiskWrite,ConsumedEnergyRaw";
constexpr std::string_view newer_fields =
    "AllocGRES,Comment,AdminComment,Exclusive,TRESUsageInTot,TRESUsageOutTot";
/// SubmitLine came with 21.08, and the last two with 24.05.
constexpr std::string_view submission_fields = "Reason,WorkDir,SubmitLine,StdOut,StdErr";

/// sacct prints nothing until the database has given it everything.
Descriptor answer_of(ChildProcess& sacct) {
    const auto limit = 6 * client_time_limit();
    Descriptor output = sacct.take_output();
    if (!wait_for_output(output.get(), std::chrono::steady_clock::now() + limit))
        throw Error(fmt::format("sacct did not answer in {} s, and was stopped", limit.count()));
    return output;
}

// sacct refuses a field it does not know. Its list of fields needs no word with the database.
std::vector<std::string_view> fields_to_ask(const std::string& sacct, const ReadOptions& options) {
    ChildProcess child({sacct, "--helpformat"}, slurm_client_environment());
    InputStream listing("sacct", answer_of(child));
    std::set<std::string> known;
    while (const auto line = listing.read_line()) {
        for (const std::string_view word : split(*line, " ")) known.insert(to_lower(trim(word)));
    }
    std::vector<std::string_view> fields = split(lasting_fields, ",");
    if (!child.succeeded() || !known.contains("jobid")) return fields;
    for (const std::string_view field : split(newer_fields, ",")) fields.push_back(field);
    if (options.keep_submission) {
        for (const std::string_view field : split(submission_fields, ",")) fields.push_back(field);
    }
    std::erase_if(fields, [&](std::string_view field) {
        // Some releases list AllocGRES and yet refuse it.
        return !known.contains(to_lower(field)) || (field == "AllocGRES" && known.contains("alloctres"));
    });
    return fields;
}

// States are left to us: sacct would drop a job's earlier runs, and move its window of time to the present.
void add_filters(Words& command, const ReadOptions& options, std::optional<Instant> since,
                 std::optional<Instant> until) {
    const Filter& filter = options.filter;
    const auto add = [&](std::string_view flag, const Words& values) {
        if (!values.empty()) command.push_back(fmt::format("--{}={}", flag, fmt::join(values, ",")));
    };
    const auto add_time = [&](std::string_view flag, std::optional<Instant> instant) {
        if (instant) add(flag, {Zone::local().format(*instant, "%Y-%m-%dT%H:%M:%S")});
    };
    Words ids;
    for (const JobId& id : filter.ids) {
        Run run;
        run.id = id;
        ids.push_back(run.id_text());
    }
    if (options.all_users && filter.users.empty()) command.emplace_back("--allusers");
    add("jobs", ids);
    add("user", filter.users);
    add("group", filter.groups);
    add("accounts", filter.accounts);
    add("clusters", filter.clusters);
    add("partition", filter.partitions);
    const auto is_literal = [](const std::string& name) {
        return name.find_first_of("*?[,") == std::string::npos;
    };
    if (std::ranges::all_of(filter.names, is_literal)) add("name", filter.names);
    if (!filter.nodes.empty()) add("nodelist", {compress_hosts(filter.nodes)});
    add_time("starttime", since);
    add_time("endtime", until);
}

// Unless ids are given, sacct's window starts at the last midnight, which may lie after its end.
std::optional<Instant> start_to_ask(const Filter& filter) {
    constexpr Instant long_ago = 86400;  // It takes a start of 0 for none.
    return filter.since || !filter.until || !filter.ids.empty() ? filter.since : long_ago;
}

void run_sacct(const Words& command, bool by_id, const Context& context,
               const std::function<void(InputStream&)>& read) {
    context.diagnostics.detail(fmt::format("running {}", fmt::join(command, " ")));
    ChildProcess child(command, slurm_client_environment());
    // A query by time may rightly take very long.
    InputStream output("sacct", by_id ? answer_of(child) : child.take_output());
    read(output);
    const bool succeeded = child.succeeded();
    // sacct may fail to reach one database or cluster, say so, and yet end with status 0.
    InputStream messages("sacct's messages", child.take_errors());
    if (says_too_wide(messages.peek(4096))) throw WindowTooWide();
    while (const auto line = messages.read_line()) {
        const bool lost_jobs = succeeded && line->find("error:") != std::string_view::npos;
        if (!line->empty())
            context.diagnostics.report(lost_jobs ? Diagnostics::Level::damage : Diagnostics::Level::warning,
                                       printable(*line));
    }
    if (!succeeded) throw Error(fmt::format("{} failed, so its output was not used", command.front()));
}

}  // namespace

bool live_sacct_available() {
    return !find_client("sacct").empty();
}

void query_sacct(const ReadOptions& options, const Context& context,
                 const std::function<void(InputStream&)>& read) {
    const std::string sacct = find_client("sacct");
    if (sacct.empty()) {
        throw UsageError(
            "no input is named, and there is no sacct on PATH to ask\n"
            "  Name a file of sacct output, or - for standard input.");
    }
    Words command{sacct,
                  "--parsable2",
                  "--delimiter=\x1f",
                  "--duplicates",
                  "--noconvert",
                  fmt::format("--format={}", fmt::join(fields_to_ask(sacct, options), ","))};
    const Filter& filter = options.filter;
    if (const char* others = std::getenv("SLURM_CLUSTERS");
        others != nullptr && *others != 0 && filter.clusters.empty())
        context.diagnostics.once(Diagnostics::Level::note, "SLURM_CLUSTERS",
                                 "SLURM_CLUSTERS is not used; to ask about another cluster, give --cluster");
    const auto ask = [&](std::optional<Instant> since, std::optional<Instant> until) {
        Words whole = command;
        add_filters(whole, options, since, until);
        run_sacct(whole, !filter.ids.empty(), context, read);
        return true;
    };
    const std::optional<Instant> since = start_to_ask(filter);
    try {
        ask(since, filter.until);
    } catch (const WindowTooWide&) {
        if (!since) throw;
        const Instant until = std::min(filter.until.value_or(now() + 1), now() + 1);
        const Instant reached = ask_in_windows(*since, until, ask);
        if (reached == until) throw;
        if (reached == since) return;
        context.diagnostics.damage(
            fmt::format("jobs that ended before {} are left out: the site's MaxQueryTimeRange lets {} "
                        "queries reach no further\n"
                        "  Choose the time with --since and --until.",
                        context.zone.format(reached, "%Y-%m-%dT%H:%M:%S"), max_windows));
    }
}

}  // namespace sextant::accounting
