// Asking about one job: qstat knows it until it ends, and qacct afterwards.

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "sextant/base/io/paths.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/records/lines.hpp"
#include "sextant/scheduler/client.hpp"
#include "sextant/scheduler/gridengine/gridengine.hpp"

namespace sextant::gridengine {
namespace {

using accounting::State;

std::vector<std::string_view> words_in(std::string_view line) {
    std::vector<std::string_view> words = split(line, " ");
    std::erase(words, "");
    return words;
}

/// The rest of the first line that starts with these words.
std::string_view said_after(std::string_view text, const std::vector<std::string_view>& lead) {
    while (!text.empty()) {
        const std::string_view line = accounting::take_line(text);
        const std::vector<std::string_view> words = words_in(line);
        if (words.size() > lead.size() && std::equal(lead.begin(), lead.end(), words.begin()))
            return trim(line.substr(static_cast<std::size_t>(words[lead.size()].data() - line.data())));
    }
    return {};
}

std::string answer_of(std::string_view client, std::vector<std::string> arguments, const Context& context) {
    // qacct reads all that the cluster has ever run.
    constexpr int patience_with_qacct = 12;
    const auto answer = accounting::ask_client(
        client, std::move(arguments), context, accounting::own_environment(),
        accounting::client_time_limit() * (client == "qacct" ? patience_with_qacct : 1));
    if (!answer) return {};
    if (answer->succeeded) return answer->text;
    const auto says = [&](std::string_view words) {
        return answer->complaint.find(words) != std::string::npos;
    };
    report_failure(client, *answer, says("not found") || says("do not exist") || says("no jobs running"),
                   context);
    return {};
}

struct ListedTask {
    std::string task;
    State state;
    std::string reason;
};

/// Adds a block like qacct's for each task that qstat lists, from a line such as
/// "15 0.5 name ann r 01/01/2027 04:52:13 all.q@node01 4 TASK".
std::vector<ListedTask> add_listed_tasks(const std::string& id, std::string& blocks, const Context& context) {
    const std::string job = answer_of("qstat", {"-j", id}, context);
    const std::string_view owner = said_after(job, {"owner:"});
    if (owner.empty()) return {};
    const std::string listing = answer_of("qstat", {"-g", "d", "-u", std::string(owner)}, context);
    const std::string_view environment = said_after(job, {"parallel", "environment:"});
    std::vector<ListedTask> tasks;
    for (const std::string_view line : split(listing, "\n")) {
        const std::vector<std::string_view> words = words_in(line);
        if (words.size() < 8 || words[0] != id) continue;
        const auto is = [&](std::string_view letters) {
            return words[4].find_first_of(letters) != std::string_view::npos;
        };
        const bool has_queue = words[7].find('@') != std::string_view::npos && words.size() > 8;
        const std::string_view queue = has_queue ? words[7] : "";
        const std::size_t slots_at = has_queue ? 8 : 7;
        const std::string since = fmt::format("{} {}", words[5], words[6]);
        ListedTask& task = tasks.emplace_back(ListedTask{
            std::string(words.size() > slots_at + 1 ? words[slots_at + 1] : "0"), !has_queue ? State::pending
                                                                                  : is("sST")
                                                                                      ? State::suspended
                                                                                      : State::running});
        if (!has_queue)
            task.reason = is("E")   ? "error: " + std::string(said_after(job, {"error", "reason", "1:"}))
                          : is("h") ? "held"
                                    : std::string(said_after(job, {"scheduling", "info:"}));

        std::string_view cpu;
        std::string_view virtual_peak = "0";
        for_each_resource(said_after(job, {"usage", (task.task == "0" ? "1" : task.task) + ':'}),
                          [&](std::string_view name, std::string_view value) {
                              if (trim(name) == "cpu") cpu = value;
                              if (trim(name) == "maxvmem" && value != "N/A") virtual_peak = value;
                          });
        blocks += fmt::format(
            "==========\njobnumber {}\ntaskid {}\nowner {}\ngroup {}\njobname {}\nqsub_time {}\nstart_time "
            "{}\nqname {}\nhostname {}\nslots {}\ngranted_pe {}\ncategory -l {}\ncpu {}\nmaxvmem {}\n",
            id, task.task, owner, said_after(job, {"group:"}), said_after(job, {"job_name:"}),
            said_after(job, {"submission_time:"}), has_queue ? since : "", queue.substr(0, queue.find('@')),
            queue.substr(queue.find('@') + 1), words[slots_at], environment.substr(0, environment.find(' ')),
            said_after(job, {"hard", "resource_list:"}), parse_clock(cpu).value_or(0), virtual_peak);
    }
    return tasks;
}

/// Records do not say where a job's output is. Without -o it is in the folder of the submission, or at home.
void look_for_output(Run& run, accounting::TextPool& pool) {
    const char* home = std::getenv("HOME");
    std::error_code failure;
    for (const std::filesystem::path& folder :
         {std::filesystem::current_path(failure), std::filesystem::path(home != nullptr ? home : "/")}) {
        for (const auto& [letter, path] : {std::pair('o', &run.details().submission.std_out),
                                           std::pair('e', &run.details().submission.std_err)}) {
            const std::string file = folder / fmt::format("{}.{}{}", run.name.view(), letter, run.id_text());
            if (is_file(file)) path->fill(pool.keep(file));
        }
    }
}

}  // namespace

accounting::JobSet ask_about_job(const accounting::ReadOptions& options, const Context& context) {
    const accounting::JobId wanted = options.filter.ids.at(0);
    const std::string id = std::to_string(wanted.number);
    std::string blocks;
    const std::vector<ListedTask> listed = add_listed_tasks(id, blocks, context);
    // Part of an array may have ended.
    if (listed.empty() || listed.front().task != "0")
        blocks.insert(0, answer_of("qacct", {"-j", id}, context));

    accounting::ReadOptions with_site = options;
    const std::string environment(said_after(blocks, {"granted_pe"}));
    if (!environment.empty() && environment != "NONE" &&
        said_after(answer_of("qconf", {"-sp", environment}, context), {"allocation_rule"}) == "$pe_slots")
        with_site.site_settings[std::string(one_host.name)] = environment;

    accounting::JobSet set = read_answer("qacct", blocks, qacct_format, with_site, context);
    accounting::TextPool& pool = *set.pools.emplace_back(std::make_unique<accounting::TextPool>());
    std::map<std::string, const ListedTask*> by_task;
    for (const ListedTask& task : listed) by_task[task.task] = &task;
    for (const accounting::Job& job : set.jobs) {
        Run& run = set.edit(job.last());
        look_for_output(run, pool);
        const auto task = by_task.find(std::to_string(run.id.index));
        if (run.state != State::unknown || task == by_task.end()) continue;
        run.state = task->second->state;
        run.details().submission.reason = pool.keep(task->second->reason);
        if (run.start)
            run.elapsed_s = accounting::narrow<std::int32_t>(Maybe(std::max<Instant>(0, now() - *run.start)));
    }
    return set;
}

}  // namespace sextant::gridengine
