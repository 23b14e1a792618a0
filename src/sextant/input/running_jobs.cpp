#include "sextant/input/running_jobs.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <map>

#include "journal/site.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/io/users.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/import/recording/reader.hpp"
#include "sextant/import/recording/recent_use.hpp"
#include "sextant/input/site_store.hpp"
#include "sextant/scheduler/slurm/squeue/running.hpp"

namespace sextant::input {
namespace {

bool caller_is_staff() {
    if (::geteuid() == 0) return true;
    const std::string group = journal::configured_site().staff_group;
    const auto id = group.empty() ? std::nullopt : group_id(group);
    return id && (::getegid() == *id || ::group_member(*id) != 0);
}

/// The journals of the caller's running jobs in their own folder, by raw id.
std::map<std::string, std::vector<std::string>> own_journals_of(const std::vector<RunningJob>& jobs,
                                                                const std::string& caller) {
    std::map<std::string, std::vector<std::string>> journals;
    std::string_view cluster;
    for (const RunningJob& job : jobs) {
        if (job.run.user.view() != caller) continue;
        journals.try_emplace(std::to_string(*job.run.raw_id));
        cluster = job.run.cluster.view();
    }
    if (journals.empty()) return journals;
    const auto is_wanted = [&](std::string_view name) {
        return journals.contains(std::string(name.substr(0, name.find('.'))));
    };
    for (const std::filesystem::path folder : recording::default_folders(is_wanted, cluster)) {
        std::error_code failure;
        for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
             entry.increment(failure)) {
            if (recording::has_journal_name(entry->path())) journals[folder.stem()].push_back(entry->path());
        }
    }
    return journals;
}

}  // namespace

RunningJobs running_jobs(const RunningFilter& filter, double window_s, const Context& context) {
    const std::string caller = current_user_name();
    std::vector<std::string> users = filter.users;
    if (users.empty() && !filter.all_users && !caller_is_staff()) users = {caller};
    RunningJobs running = squeue::ask_for_running(users, context);
    std::erase_if(running.jobs, [&](const RunningJob& job) {
        const auto lacks = [](const std::vector<std::string>& names, accounting::Text name) {
            return !names.empty() && std::ranges::count(names, name.view()) == 0;
        };
        return lacks(users, job.run.user) || lacks(filter.accounts, job.run.account) ||
               lacks(filter.partitions, job.run.partition);
    });

    const auto own = own_journals_of(running.jobs, caller);
    std::vector<std::vector<std::string>> problems(running.jobs.size());
    parallel_for(running.jobs.size(), context.threads, [&](std::size_t index, unsigned /*worker*/) {
        RunningJob& job = running.jobs[index];
        const StoreKey key = StoreKey::of(job.run);
        StoredRecording stored = find_in_store(key);
        const bool is_stored = !stored.journals.empty();
        if (const auto found = own.find(key.raw_id); !is_stored && found != own.end())
            stored.journals = found->second;
        problems[index] = std::move(stored.refused);
        const FineInstant present =
            std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
        try {
            // The journal that is left out may be the busy one.
            if (problems[index].empty())
                job.use = recording::recent_use(job, stored.journals, window_s, present);
        } catch (const Error& error) {
            problems[index].emplace_back(error.what());
        }
        job.use.is_of_all_tasks = is_stored;
        if (!problems[index].empty() ||
            (stored.state == StoredRecording::State::forbidden && stored.journals.empty()))
            job.use = {.state = RecentUse::State::unreadable};
    });
    // Not damage: any user could then make a site's cron job fail.
    for (std::size_t index = 0; index < problems.size(); ++index) {
        if (problems[index].empty()) continue;
        context.diagnostics.once(Diagnostics::Level::warning,
                                 "unreadable of " + std::string(running.jobs[index].run.user.view()),
                                 problems[index].front());
    }
    return running;
}

}  // namespace sextant::input
