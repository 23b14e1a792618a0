#include "sextant/scheduler/slurm/squeue/running.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <random>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/import/records/tres.hpp"
#include "sextant/import/records/values.hpp"
#include "sextant/scheduler/slurm/client.hpp"

namespace sextant::squeue {
namespace {

using accounting::narrow;

/// What a user may choose freely comes last.
constexpr auto running_fields = std::to_array<std::string_view>(
    {"JobID", "ArrayJobID", "ArrayTaskID", "HetJobID", "HetJobOffset", "RestartCnt", "StartTime", "TimeUsed",
     "tres-alloc", "NodeList", "Cluster", "UserName", "Partition", "QOS", "Account", "Name"});

/// False if it is no job.
bool read_running(std::string_view row, const Zone& zone, RunningJobs& running) {
    const auto cells = split(row, "|");
    if (cells.size() < running_fields.size()) return false;
    const auto cell = [&](std::string_view field) {
        const std::string_view text =
            trim(cells[std::ranges::find(running_fields, field) - running_fields.begin()]);
        return text == "(null)" || text == "N/A" ? std::string_view() : text;
    };
    const auto number = [&](std::string_view field) {
        return narrow<std::uint32_t>(accounting::parse_digits(cell(field)));
    };
    accounting::Tres allocated;
    if (!number("JobID") || !accounting::parse_tres(cell("tres-alloc"), allocated)) return false;

    using Kind = accounting::JobId::Kind;
    RunningJob& job = running.jobs.emplace_back();
    accounting::Run& run = job.run;
    accounting::TextPool& pool = *running.pool;
    run.raw_id = number("JobID");
    run.id = {*run.raw_id};
    if (number("ArrayJobID") && number("ArrayTaskID"))
        run.id = {*number("ArrayJobID"), *number("ArrayTaskID"), Kind::array_task};
    if (number("HetJobID").value_or(0) > 0 && number("HetJobOffset"))
        run.id = {*number("HetJobID"), *number("HetJobOffset"), Kind::het_part};
    job.restarts = number("RestartCnt").value_or(0);
    run.state = accounting::State::running;
    run.started = true;
    run.start = accounting::parse_stamp(cell("StartTime")).in(zone);
    run.elapsed_s = narrow<std::int32_t>(accounting::parse_duration(cell("TimeUsed")));
    accounting::take_resources(run, allocated, {}, pool);
    run.node_list = pool.keep(cell("NodeList"));
    run.cluster = pool.keep(cell("Cluster"));
    run.user = pool.keep(cell("UserName"));
    run.partition = pool.keep(cell("Partition"));
    run.qos = pool.keep(cell("QOS"));
    run.account = pool.keep(cell("Account"));
    run.name = pool.keep(row.substr(cells[running_fields.size() - 1].data() - row.data()));
    return true;
}

}  // namespace

RunningJobs read_running_jobs(std::string_view answer, std::string_view ending, const Context& context) {
    RunningJobs running;
    const auto rows = split(answer, ending);
    running.jobs.reserve(rows.size());
    for (const std::string_view row : rows) {
        if (!trim(row).empty() && row != "\n" &&
            !read_running(row.substr(row.starts_with('\n') ? 1 : 0), context.zone, running))
            context.diagnostics.damage(
                fmt::format("squeue: skipped '{}', which is no job", shorten(printable(trim(row)), 60)));
    }
    return running;
}

RunningJobs ask_for_running(const std::vector<std::string>& users, const Context& context) {
    if (accounting::find_client("squeue").empty())
        throw Error("there is no squeue on PATH to ask for the running jobs");
    // A job's name may hold line breaks, and so what looks like another job.
    std::random_device random;
    const std::string ending = fmt::format("|end{:08x}{:08x}", random(), random());
    std::vector<std::string> arguments{
        "--all", "--noheader", "--states=RUNNING",
        fmt::format("--Format={}:{}", fmt::join(running_fields, ":|,"), ending)};
    if (!users.empty()) arguments.push_back(fmt::format("--user={}", fmt::join(users, ",")));
    const auto answer = accounting::ask_slurm("squeue", std::move(arguments), context);
    if (!answer) throw Error("Slurm did not list the running jobs");

    return read_running_jobs(*answer, ending, context);
}

}  // namespace sextant::squeue
