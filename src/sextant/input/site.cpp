#include "sextant/input/site.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/io/users.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/import/recording/reader.hpp"
#include "sextant/import/slurm_profile/gather_conf.hpp"
#include "sextant/input/site_store.hpp"
#include "sextant/scheduler/slurm/sacctmgr/sizes.hpp"
#include "sextant/scheduler/slurm/sinfo/nodes.hpp"

namespace sextant::input {

const accounting::Scheduler* site_scheduler() {
    const char* named = std::getenv("SEXTANT_SCHEDULER");
    const bool is_named = named != nullptr && *named != 0;
    if (is_named && !accounting::scheduler_named(named))
        throw UsageError(fmt::format("SEXTANT_SCHEDULER: no scheduler is named '{}'", printable(named)));
    const accounting::Scheduler* best = nullptr;
    auto most = accounting::Presence::absent;
    for (const accounting::Scheduler* scheduler : accounting::all_schedulers) {
        if (scheduler->client.presence == nullptr || (is_named && scheduler->name != named)) continue;
        if (const accounting::Presence presence = scheduler->client.presence(); presence > most) {
            best = scheduler;
            most = presence;
        }
    }
    return best;
}

bool site_lists_jobs() {
    const accounting::Scheduler* site = site_scheduler();
    return site != nullptr && site->client.latest_job_id != nullptr;
}

bool site_has_profiles() {
    return profile::slurm_setting("acctgatherprofiletype").value_or("").ends_with("hdf5");
}

std::vector<std::string> usual_merge_places(const std::string& raw_id, bool with_recordings) {
    std::vector<std::string> places;
    if (with_recordings) places = recording::default_folders(raw_id, {});
    if (const StoredRecording own = find_in_store({.user = current_user_name(), .raw_id = raw_id});
        with_recordings && !own.journals.empty())
        places.push_back(own.folder);
    const std::string folder = profile::configured_profile_folder().value_or(".");
    if (places.empty() || is_folder(folder)) places.push_back(folder);
    return places;
}

std::vector<SiteNode> site_nodes(const std::string& cluster, const Context& context) {
    return sinfo::ask_for_nodes(cluster, context);
}

std::vector<SiteSize> site_sizes(const std::string& cluster, const Context& context) {
    return sacctmgr::ask_for_sizes(cluster, context);
}

}  // namespace sextant::input
