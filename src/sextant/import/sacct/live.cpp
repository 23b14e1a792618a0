#include "sextant/import/sacct/live.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <set>

#include "sextant/base/error.hpp"
#include "sextant/base/io/input_stream.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/io/staged_file.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/model/hostlist.hpp"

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
constexpr std::string_view newer_fields = "AllocGRES,AdminComment,Exclusive,TRESUsageInTot,TRESUsageOutTot";

std::string find_sacct() {
    const char* path = std::getenv("PATH");
    for (const std::string_view folder : split(path == nullptr ? "" : path, ":")) {
        std::string program = fmt::format("{}/sacct", folder);
        if (!folder.empty() && ::access(program.c_str(), X_OK) == 0 && !same_file(program, "/proc/self/exe"))
            return program;
    }
    return {};
}

// The user's own settings would change what sacct prints.
Words sacct_environment() {
    Words variables{"SLURM_TIME_FORMAT=%s"};
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view variable = *entry;
        if (!variable.starts_with("SLURM_TIME_FORMAT=") && !variable.starts_with("SACCT_FORMAT="))
            variables.emplace_back(variable);
    }
    return variables;
}

std::vector<char*> pointers_to(Words& words) {
    std::vector<char*> pointers;
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    return pointers;
}

/// A program whose standard output we read. It is ended if it outlives this object.
class Child {
public:
    Child(Words command, bool silent) {
        std::array<int, 2> ends{};
        if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error(command[0], "run");
        output_ = Descriptor(ends[0]);
        const Descriptor writing_end(ends[1]);
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, writing_end.get(), STDOUT_FILENO);
        if (silent) posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
        Words variables = sacct_environment();
        const int failure = ::posix_spawn(&process_, command[0].c_str(), &actions, nullptr,
                                          pointers_to(command).data(), pointers_to(variables).data());
        posix_spawn_file_actions_destroy(&actions);
        errno = failure;
        if (failure != 0) throw_system_error(command[0], "run");
    }
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() {
        if (process_ == 0) return;
        ::kill(process_, SIGTERM);
        succeeded();
    }

    InputStream output() { return {"sacct", std::move(output_)}; }

    /// Waits for it to end.
    bool succeeded() {
        int status = 0;
        while (::waitpid(process_, &status, 0) < 0 && errno == EINTR) {
        }
        process_ = 0;
        return WIFEXITED(status) && WEXITSTATUS(status) == 0;
    }

private:
    pid_t process_ = 0;
    Descriptor output_;
};

// sacct refuses a field it does not know. Its list of fields needs no word with the database.
std::vector<std::string_view> fields_to_ask(const std::string& sacct) {
    Child child({sacct, "--helpformat"}, true);
    InputStream listing = child.output();
    std::set<std::string> known;
    while (const auto line = listing.read_line()) {
        for (const std::string_view word : split(*line, " ")) known.insert(to_lower(trim(word)));
    }
    std::vector<std::string_view> fields = split(lasting_fields, ",");
    if (!child.succeeded() || !known.contains("jobid")) return fields;
    for (const std::string_view field : split(newer_fields, ",")) fields.push_back(field);
    std::erase_if(fields, [&](std::string_view field) {
        // Some releases list AllocGRES and yet refuse it.
        return !known.contains(to_lower(field)) || (field == "AllocGRES" && known.contains("alloctres"));
    });
    return fields;
}

// States are left to us: sacct would drop a job's earlier runs, and move its window of time to the present.
void add_filters(Words& command, const ReadOptions& options) {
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
    add("partition", filter.partitions);
    const auto is_literal = [](const std::string& name) {
        return name.find_first_of("*?[,") == std::string::npos;
    };
    if (std::ranges::all_of(filter.names, is_literal)) add("name", filter.names);
    if (!filter.nodes.empty()) add("nodelist", {compress_hosts(filter.nodes)});
    add_time("starttime", filter.since);
    add_time("endtime", filter.until);
}

}  // namespace

bool live_sacct_available() {
    return !find_sacct().empty();
}

void query_sacct(const ReadOptions& options, const Context& context,
                 const std::function<void(InputStream&)>& read) {
    const std::string sacct = find_sacct();
    if (sacct.empty()) {
        throw UsageError(
            "no input is named, and there is no sacct on PATH to ask\n"
            "  Name a file of sacct output, or - for standard input.");
    }
    Words command{
        sacct,          "--parsable2", "--delimiter=\x1f",
        "--duplicates", "--noconvert", fmt::format("--format={}", fmt::join(fields_to_ask(sacct), ","))};
    add_filters(command, options);
    context.diagnostics.detail(fmt::format("running {}", fmt::join(command, " ")));
    Child child(command, false);
    InputStream output = child.output();
    read(output);
    if (!child.succeeded()) throw Error(fmt::format("{} failed, so its output was not used", sacct));
}

}  // namespace sextant::accounting
