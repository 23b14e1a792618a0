#include "sextant/input/job_profiles.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <ranges>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "journal/places.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/io/users.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/export/stored_profile.hpp"
#include "sextant/import/recording/reader.hpp"
#include "sextant/import/recording/store_files.hpp"
#include "sextant/import/slurm_profile/gather_conf.hpp"
#include "sextant/input/site.hpp"
#include "sextant/input/site_store.hpp"

namespace sextant::input {
namespace {

using accounting::Job;
using accounting::JobId;
using accounting::Run;

std::vector<std::string> merged_files_here() {
    std::vector<std::string> names;
    std::error_code failure;
    for (std::filesystem::directory_iterator entry(".", failure), end; !failure && entry != end;
         entry.increment(failure)) {
        std::string name = entry->path().filename();
        if (name.starts_with("job_") && name.ends_with(".h5")) names.push_back(std::move(name));
    }
    return names;
}

/// The raw ids that the set has a record of, whether or not its filter wanted them.
std::unordered_set<std::int64_t> raw_ids_in(const accounting::JobSet& set) {
    std::unordered_set<std::int64_t> ids;
    for (const auto& batch : set.run_storage) {
        for (const Run& run : batch) {
            // Slurm numbers the parts of a heterogeneous job in a row.
            if (run.raw_id || run.id.kind == JobId::Kind::het_part)
                ids.insert(run.raw_id.value_or(run.id.number + run.id.index));
        }
    }
    return ids;
}

bool has_stored_record(const profile::JobFiles& files) {
    return std::ranges::any_of(files.stored,
                               [](const auto& stored) { return stored->entry.record.has_value(); });
}

bool may_be_of_cluster(const profile::JobFiles& files, std::string_view cluster) {
    return files.cluster.empty() || cluster.empty() || equal_ignoring_case(files.cluster, cluster);
}

}  // namespace

bool has_usual_profile_places() {
    return !recording::store_root().empty() || is_folder(journal::default_root()) ||
           profile::configured_profile_folder() || !merged_files_here().empty();
}

std::vector<std::string> usual_profile_places(std::span<const Run* const> runs) {
    std::map<std::string_view, std::set<std::string, std::less<>>> ids_by_cluster;
    std::set<std::string> merged;
    std::set<std::string> users;
    for (const Run* run : runs) {
        if (!run->raw_id) continue;
        const std::string id = std::to_string(*run->raw_id);
        merged.insert("job_" + id + ".h5");
        ids_by_cluster[run->cluster.view()].insert(id);
        users.emplace(run->user.view());
    }
    std::vector<std::string> places = merged_files_here();
    std::erase_if(places, [&](const std::string& name) { return !merged.contains(name); });
    for (const auto& [cluster, ids] : ids_by_cluster) {
        const auto is_wanted = [&ids = ids](std::string_view folder) {
            return ids.contains(folder.substr(0, folder.find('.')));
        };
        std::ranges::move(recording::default_folders(is_wanted, cluster), std::back_inserter(places));
    }
    if (const auto root = profile::configured_profile_folder()) {
        for (const std::string& user : users) {
            const std::string folder = *root + '/' + (user.empty() ? current_user_name() : user);
            if (::access(folder.c_str(), R_OK | X_OK) == 0) places.push_back(folder);
        }
    }
    return places;
}

std::vector<std::string> recordings_without_site() {
    if (site_lists_jobs() || !is_folder(journal::default_root())) return {};
    return {journal::default_root()};
}

bool is_recording_file(const std::string& path) {
    return recording::is_journal(path);
}

void learn_raw_ids(accounting::JobSet& set, const Inputs& inputs) {
    std::unordered_map<std::string, const Job*> tasks;
    for (const Job& job : set.jobs) {
        const Run& run = job.last();
        if (run.id.kind == JobId::Kind::array_task && !run.raw_id) tasks.emplace(run.id_text(), &job);
    }
    for (const InputFile& file : inputs.profiles) {
        if (tasks.empty()) return;
        if (!file.named && !recording::has_journal_name(file.path)) continue;
        const auto task = tasks.find(recording::array_task_of_journal(file.path));
        if (task == tasks.end()) continue;
        if (const auto id = accounting::parse_job_id(recording::job_of_journal(file.path)))
            set.edit(task->second->last()).raw_id = id->number;
        tasks.erase(task);
    }
}

std::vector<InputFile> exports_to_measure(const Inputs& inputs, const accounting::Filter& filter,
                                          unsigned threads) {
    using exports::StoredProfiles;
    const bool is_alone = inputs.others.size() == 1 && inputs.profiles.empty();
    std::vector<InputFile> exports;
    std::ranges::copy_if(inputs.others, std::back_inserter(exports), [&](const InputFile& file) {
        return file.export_reader &&
               survey_stored_profiles(*file.export_reader, filter.since, filter.until, threads) >
                   (is_alone ? StoredProfiles::all_measured : StoredProfiles::none);
    });
    return exports;
}

std::vector<MatchedProfile> match_profiles(const accounting::JobSet& set, std::span<const Job> jobs,
                                           const Inputs& inputs, std::vector<InputFile> exports,
                                           const Context& context) {
    Inputs files;
    files.profiles = inputs.profiles;
    keep_owners_journals(files.profiles, set.run_order);
    files.others = std::move(exports);
    std::vector<profile::JobFiles> profiles =
        group_profiles(files, {}, context.diagnostics, nullptr, context.threads);
    std::unordered_multimap<std::int64_t, const Job*> unmatched;
    for (const Job& job : jobs) {
        if (job.last().raw_id) unmatched.emplace(*job.last().raw_id, &job);
    }
    const std::unordered_set<std::int64_t> on_record = raw_ids_in(set);
    std::unordered_set<std::int64_t> matched;
    std::vector<MatchedProfile> found;
    found.reserve(profiles.size());
    // Where an id has come round again, the latest profile chooses first.
    for (profile::JobFiles& profile : profiles | std::views::reverse) {
        const std::int64_t id = parse_integer(profile.id).value_or(-1);
        const auto distance = [&](const Job* job) {
            return std::abs(job->last().start.value_or(0) - profile.start.value_or(INT64_MAX / 2));
        };
        auto nearest = unmatched.end();
        for (auto [at, end] = unmatched.equal_range(id); at != end; ++at) {
            if (may_be_of_cluster(profile, at->second->last().cluster.view()) &&
                (nearest == unmatched.end() || distance(at->second) < distance(nearest->second)))
                nearest = at;
        }
        if (nearest != unmatched.end()) {
            found.push_back({std::move(profile), &nearest->second->last()});
            matched.insert(id);
            unmatched.erase(nearest);
        } else if (!has_stored_record(profile) &&
                   (!on_record.contains(id) || matched.contains(id) || unmatched.contains(id))) {
            found.push_back({std::move(profile)});
        }
    }
    std::ranges::reverse(found);
    return found;
}

}  // namespace sextant::input
