#include "sextant/scheduler/slurm/live_job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <exception>
#include <map>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "sextant/base/error.hpp"
#include "sextant/base/io/users.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/slurm_profile/gather_conf.hpp"
#include "sextant/scheduler/slurm/client.hpp"
#include "sextant/scheduler/slurm/sacct/live.hpp"
#include "sextant/scheduler/slurm/sacct/text.hpp"
#include "sextant/scheduler/slurm/scontrol/reader.hpp"
#include "sextant/scheduler/slurm/sstat/reader.hpp"

namespace sextant::slurm {
namespace {

std::vector<std::string> on_chosen_cluster(std::vector<std::string> arguments,
                                           const accounting::ReadOptions& options) {
    if (!options.filter.clusters.empty())
        arguments.insert(arguments.begin(), "--clusters=" + options.filter.clusters.front());
    return arguments;
}

/// The controller forgets a job MinJobAge after its end: five minutes by default, and rarely more than a day.
bool controller_may_know(const accounting::JobSet& set) {
    return set.jobs.empty() || std::ranges::any_of(set.jobs, [](const accounting::Job& job) {
               const accounting::Run& run = job.last();
               return is_active(run.state) || run.state == accounting::State::requeued ||
                      run.end.value_or(0) > now() - seconds_per_day;
           });
}

/// The database hears of a change some seconds late, and of a pending job's reason only now and then.
void take_news(accounting::Run& run, const accounting::Run& news) {
    accounting::Submission submission = news.submission();
    submission.fill(run.submission());
    run.details().submission = submission;
    // If a step reaches the database first, the job's row is called "allocation" and has no request.
    if (!is_active(run.state) && !run.partition.empty()) return;
    run.name = news.name;
    run.partition = news.partition;
    run.limit_s = news.limit_s;
    run.user.fill(news.user);
    run.account.fill(news.account);
    run.qos.fill(news.qos);
    if (!is_active(run.state)) return;
    if (run.state == accounting::State::pending) {
        run.cpus = news.cpus;
        run.nodes = news.nodes;
        run.gpus = news.gpus;
    }
    // Its last steps are not yet in the record.
    run.cpu_is_partial |= !is_active(news.state);
    run.state = news.state;
    run.started |= news.started;
    run.start.fill(news.start);
    run.node_list.fill(news.node_list);
    run.mem_alloc_bytes.fill(news.mem_alloc_bytes);
    run.end = news.end;
    run.exit_code = news.exit_code;
    run.signal = news.signal;
    run.elapsed_s = news.elapsed_s;
    run.held_s = news.held_s;
}

void add_controller_runs(accounting::JobSet& set, std::vector<accounting::Run> runs) {
    using accounting::JobId;
    using Key = std::tuple<std::uint32_t, JobId::Kind, std::uint32_t>;
    const auto key_of = [](const accounting::Run& run) {
        return Key(run.id.number, run.id.kind, run.id.index);
    };
    std::map<Key, std::vector<const accounting::Run*>> jobs;
    for (const accounting::Job& job : set.jobs) {
        // The database's list of waiting tasks still has some that have started.
        const bool is_stale = job.last().id.kind == JobId::Kind::array_range && is_active(job.last().state);
        if (!is_stale) jobs[key_of(job.last())].assign(job.runs.begin(), job.runs.end());
    }
    for (const accounting::Run& news : set.run_storage.emplace_back(std::move(runs))) {
        auto& known = jobs[key_of(news)];
        if (known.empty() || (is_active(news.state) && !is_active(known.back()->state) &&
                              news.submit.get() > known.back()->submit.get())) {
            known.push_back(&news);
        } else {
            take_news(set.edit(*known.back()), news);
        }
    }
    set.jobs.clear();
    set.run_order.clear();
    for (const auto& [key, own] : jobs) set.run_order.insert(set.run_order.end(), own.begin(), own.end());
    std::size_t first = 0;
    for (const auto& [key, own] : jobs) {
        set.jobs.push_back({std::span(set.run_order).subspan(first, own.size())});
        first += own.size();
    }
}

}  // namespace

std::string latest_job_id(const std::string& name, const accounting::ReadOptions& options,
                          const Context& context) {
    bool all_answered = true;
    const auto ask = [&](std::string_view client, std::vector<std::string> arguments) {
        arguments.insert(arguments.end(), {"--noheader", "--user=" + current_user_name()});
        if (!name.empty()) arguments.push_back("--name=" + name);
        const auto text =
            accounting::ask_slurm(client, on_chosen_cluster(std::move(arguments), options), context);
        all_answered &= text.has_value();
        return accounting::latest_submitted(text.value_or(""), context.zone);
    };
    // sacct lists no job that may not start yet, and squeue none that ended some minutes ago.
    auto latest = ask("squeue", {"--states=all", "--format=%i|%V"});
    const auto look_further = [&](Instant since, std::optional<Instant> until) {
        const auto spell = [](Instant instant) { return Zone::local().format(instant, "%Y-%m-%dT%H:%M:%S"); };
        std::vector<std::string> words{"--allocations", "--parsable2", "--format=JobID,Submit",
                                       "--starttime=" + spell(since)};
        if (until) words.push_back("--endtime=" + spell(*until));
        latest = std::max(latest, ask("sacct", std::move(words)));
        return !latest || latest->submit < since;
    };
    for (const Instant days : {1, 90}) {
        const Instant since = std::max(now() - (days * seconds_per_day), latest ? latest->submit : 0);
        try {
            look_further(since, std::nullopt);
        } catch (const accounting::WindowTooWide&) {
            const auto answers = [&](Instant from, Instant to) {
                return look_further(from, to) && all_answered;
            };
            const Instant reached = accounting::ask_in_windows(since, now() + 1, answers);
            if (!latest && reached > since) {
                throw Error(
                    fmt::format("{}Slurm lists no such job of yours since {}, and the site's "
                                "MaxQueryTimeRange ends the search there; give a job's id",
                                name.empty() ? "" : name + ": there is no such file; ",
                                context.zone.format(reached, "%Y-%m-%d")));
            }
        }
        if (latest && latest->submit >= since) break;
    }
    if (!latest && !all_answered)
        throw Error(fmt::format("{}Slurm could not be asked for your latest job; give a job's id or files",
                                name.empty() ? "" : name + ": there is no such file, and "));
    return latest ? std::to_string(latest->number) : "";
}

accounting::RecordCollector collect_from_sacct(const accounting::ReadOptions& options,
                                               const Context& context) {
    accounting::ReadOptions live = options;
    live.columns.clear();
    live.delimiter.clear();
    accounting::RecordCollector records(live, context);
    query_sacct(live, context, [&](InputStream& output) {
        const std::string_view head = output.peek(accounting::head_size);
        if (trim(head).empty()) return;
        if (!accounting::sacct_text_format.recognises(head, live))
            throw Error(output.name() + ": not job records: it lacks sacct's header");
        records.read(accounting::sacct_text_format, output);
    });
    return records;
}

accounting::JobSet ask_about_job(const accounting::ReadOptions& options, const Context& context) {
    // Only the whole report needs the controller's news.
    if (!options.keep_submission) return collect_from_sacct(options, context).take_jobs();
    accounting::JobSet set;
    std::exception_ptr failure;
    try {
        set = collect_from_sacct(options, context).take_jobs();
    } catch (const Error&) {
        failure = std::current_exception();  // The site may keep no accounts.
    }
    if (controller_may_know(set)) {
        accounting::Run asked;
        asked.id = options.filter.ids.at(0);
        const auto text = accounting::ask_slurm(
            "scontrol", on_chosen_cluster({"show", "job", asked.id_text()}, options), context);
        auto runs =
            accounting::read_scontrol_jobs(text.value_or(""), context.zone,
                                           *set.pools.emplace_back(std::make_unique<accounting::TextPool>()));
        std::erase_if(runs, [&](const accounting::Run& run) { return !options.filter.wants_id(run); });
        if (!runs.empty()) add_controller_runs(set, std::move(runs));
    }
    if (failure && set.jobs.empty()) std::rethrow_exception(failure);
    return set;
}

void ask_use_so_far(accounting::JobSet& set, std::span<const accounting::Job> jobs,
                    const accounting::ReadOptions& options, const Context& context) {
    // sstat calls on every node of every step, one job after another.
    constexpr std::size_t max_jobs = 20;
    const auto& clusters = options.filter.clusters;
    if (!clusters.empty() && clusters.front() != profile::slurm_setting("clustername")) return;
    std::vector<const accounting::Run*> running;
    std::vector<std::uint32_t> ids;
    for (const accounting::Job& job : jobs) {
        const accounting::Run& run = job.last();
        if (run.state != accounting::State::running || !run.raw_id || ids.size() == max_jobs) continue;
        running.push_back(&run);
        ids.push_back(*run.raw_id);
    }
    if (ids.empty()) return;
    const auto text = accounting::ask_slurm(
        "sstat",
        {"--allsteps", "--parsable2", "--noconvert", fmt::format("--jobs={}", fmt::join(ids, ",")),
         fmt::format("--format={}", accounting::sstat_fields)},
        context);
    const auto samples = accounting::read_sstat(
        text.value_or(""), *set.pools.emplace_back(std::make_unique<accounting::TextPool>()));
    for (const accounting::Run* run : running) add_step_samples(set.edit(*run), samples);
}

}  // namespace sextant::slurm
