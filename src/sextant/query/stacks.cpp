#include "sextant/query/stacks.hpp"

#include <fmt/format.h>

#include "sextant/analysis/timeline/digest.hpp"
#include "sextant/analysis/timeline/phases.hpp"
#include "sextant/base/error.hpp"
#include "sextant/input/open_profile.hpp"
#include "sextant/query/configuration.hpp"

namespace sextant::query {

StacksResult read_stacks(const JobRequest& request, const analysis::StackChoice& choice,
                         const Context& context) {
    const input::FoundJob found =
        input::find_job(input::JobLocator::for_whole(request.arguments), request.options, context);
    const std::string job = found.job != nullptr ? "job " + found.job->last().id_text() : "the job";
    if (!found.members.empty())
        throw Error(
            fmt::format("that is an array or a heterogeneous job; name one of its members, such as {}", job));
    std::optional<profile::Profile> profile;
    if (found.profile) profile = profile::open_profile(*found.profile, context);
    if (!found.profile || !profile || !profile->recording) {
        throw Error(fmt::format(
            "found no recording of {}, and so no stacks\n  Start its program with 'sextant record --'.",
            job));
    }
    analysis::Timeline timeline;
    if (choice.needs_timeline()) {
        const accounting::Run* run = found.job != nullptr ? &found.job->last() : nullptr;
        timeline = analysis::digest_profile(*profile, run, context).timeline;
        analysis::find_phases(timeline, site_thresholds(request.config));
    }
    StacksResult result{analysis::choose_stacks(&*profile->recording, timeline, choice),
                        profile->recording->refusals, found.records.files};
    result.files.insert(result.files.end(), found.profile->paths.begin(), found.profile->paths.end());
    return result;
}

}  // namespace sextant::query
