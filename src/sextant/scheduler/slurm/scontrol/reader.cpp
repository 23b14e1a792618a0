#include "sextant/scheduler/slurm/scontrol/reader.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "sextant/base/text/strings.hpp"
#include "sextant/import/records/lines.hpp"
#include "sextant/import/records/run_builder.hpp"
#include "sextant/import/records/tres.hpp"
#include "sextant/import/records/values.hpp"

namespace sextant::accounting {
namespace {

/// The settings of one job. Nothing is quoted, so a value that may hold blanks is the last on its line.
class ShownJob {
public:
    void add_line(std::string_view line) {
        constexpr auto free_texts = std::to_array<std::string_view>(
            {"JobName", "Command", "WorkDir", "StdOut", "StdErr", "StdIn", "Comment", "AdminComment",
             "SystemComment", "SubmitLine", "Extra"});
        while (!(line = trim(line)).empty()) {
            const std::string_view key = line.substr(0, line.find('='));
            if (key.size() == line.size()) return;
            line.remove_prefix(key.size() + 1);
            std::size_t end = std::ranges::count(free_texts, key) > 0 ? line.size() : line.find(' ');
            if (key == "Reason") end = std::min(line.find(" Dependency="), line.find(" FailedNode="));
            values_.try_emplace(key, line.substr(0, end));
            line.remove_prefix(std::min(end, line.size()));
        }
    }

    [[nodiscard]] std::string_view operator[](std::string_view key) const {
        const auto found = values_.find(key);
        return found == values_.end() || found->second == "(null)" ? "" : found->second;
    }
    [[nodiscard]] Maybe<std::uint32_t> number(std::string_view key) const {
        return narrow<std::uint32_t>(parse_digits((*this)[key]));
    }
    [[nodiscard]] Maybe<std::int32_t> seconds(std::string_view key) const {
        return narrow<std::int32_t>(parse_duration((*this)[key]));
    }
    /// "alice" of "alice(2001)".
    [[nodiscard]] std::string_view name(std::string_view key) const {
        return (*this)[key].substr(0, (*this)[key].find('('));
    }

private:
    std::map<std::string_view, std::string_view> values_;
};

void take_shown_id(Run& run, const ShownJob& job, TextPool& pool) {
    run.id = {run.raw_id.value_or(0)};
    if (const auto array = job.number("ArrayJobId")) {
        if (const auto task = job.number("ArrayTaskId")) {
            run.id = {*array, *task, JobId::Kind::array_task};
        } else {
            run.id = {*array, count_tasks(job["ArrayTaskId"]).value_or(0), JobId::Kind::array_range};
            run.details().array_tasks = pool.keep(job["ArrayTaskId"]);
        }
    }
    // Before 20.02 a heterogeneous job was called a pack.
    for (const auto& [id, offset] :
         {std::pair("HetJobId", "HetJobOffset"), std::pair("PackJobId", "PackJobOffset")}) {
        if (const auto leader = job.number(id))
            run.id = {*leader, job.number(offset).value_or(0), JobId::Kind::het_part};
    }
}

Run run_of_shown(const ShownJob& job, const Zone& zone, TextPool& pool) {
    const auto instant = [&](std::string_view key) { return parse_stamp(job[key]).in(zone); };
    RunBuilder builder(true);
    Run& run = builder.run;
    run.raw_id = job.number("JobId");
    take_shown_id(run, job, pool);
    run.name = pool.keep(job["JobName"]);
    run.user = pool.keep(job.name("UserId"));
    run.group = pool.keep(job.name("GroupId"));
    run.account = pool.keep(job["Account"]);
    run.qos = pool.keep(job["QOS"]);
    run.partition = pool.keep(job["Partition"]);
    run.state = parse_state(job["JobState"]).value_or(State::unknown);
    run.submit = instant("SubmitTime");
    run.limit_s = job.seconds("TimeLimit");
    run.elapsed_s = job.seconds("RunTime");
    if (const auto eligible = instant("EligibleTime"); eligible && run.submit)
        run.held_s = narrow<std::int32_t>(Maybe(*eligible - *run.submit));

    Submission& submission = run.details().submission;
    submission = {.work_dir = pool.keep(job["WorkDir"]),
                  .std_out = pool.keep(job["StdOut"]),
                  .std_err = pool.keep(job["StdErr"]),
                  .reason = pool.keep(job["Reason"]),
                  .dependency = pool.keep(job["Dependency"])};
    // While it waits, the start and end are the scheduler's plan.
    if (run.state == State::pending) {
        submission.expected_start = instant("StartTime");
    } else if (!job["NodeList"].empty()) {
        run.start = instant("StartTime");
        run.node_list = pool.keep(job["NodeList"]);
    }
    if (!is_active(run.state)) {
        run.end = instant("EndTime");
        parse_exit_code(job["ExitCode"], run);
    }

    // Before 23.02 there is one list, of the request and later of the allocation.
    Tres allocated;
    Tres requested;
    if (!parse_tres(job["AllocTRES"], allocated)) allocated = {};
    if (!parse_tres(job[job["ReqTRES"].empty() ? "TRES" : "ReqTRES"], requested)) requested = {};
    take_resources(run, allocated, requested, pool);
    return builder.finish();
}

}  // namespace

std::vector<Run> read_scontrol_jobs(std::string_view text, const Zone& zone, TextPool& pool) {
    std::vector<Run> runs;
    while (!text.empty()) {
        const std::string_view first = take_line(text);
        if (!first.starts_with("JobId=")) continue;
        ShownJob job;
        job.add_line(first);
        while (!text.empty() && !text.starts_with("JobId=")) job.add_line(take_line(text));
        if (job.number("JobId") && !job["JobState"].empty()) runs.push_back(run_of_shown(job, zone, pool));
    }
    return runs;
}

std::optional<SubmittedJob> latest_submitted(std::string_view text, const Zone& zone) {
    std::optional<SubmittedJob> latest;
    while (!text.empty()) {
        const auto cells = split(take_line(text), "|");
        const auto id = parse_record_id(trim(cells.front()));
        const auto submit = cells.size() > 1 ? parse_stamp(trim(cells[1])).in(zone) : Maybe<Instant>();
        if (id && submit) latest = std::max(latest, std::optional(SubmittedJob{*submit, id->job.number}));
    }
    return latest;
}

}  // namespace sextant::accounting
