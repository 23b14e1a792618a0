#include "sextant/input/profile_search.hpp"

#include <fmt/format.h>

#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/input/job_search.hpp"
#include "sextant/input/site.hpp"

namespace sextant::input {

ProfileLocator ProfileLocator::from(std::vector<std::string> arguments, bool may_ask_sacct) {
    const std::string text = arguments.empty() ? "" : arguments.front();
    const std::size_t dot = text.find('.');
    const std::string id = text.substr(0, dot);
    const auto step = dot == std::string::npos ? std::nullopt : StepId::parse(text.substr(dot + 1));
    const bool looks_like_id = !id.empty() && id.find_first_not_of("0123456789_+,") == std::string::npos &&
                               (step || dot == std::string::npos);
    const bool raw = parse_integer(id).has_value();
    if (!looks_like_id || (!raw && is_present(text))) return {.inputs = std::move(arguments)};
    if (!raw && !(may_ask_sacct && accounting::parse_job_id(id) && site_lists_jobs())) {
        throw UsageError(
            fmt::format("'{0}' is not one raw job id, by which Slurm names profiles\n"
                        "  To find it, run: sacct -X -j {0} -o JobID,JobIDRaw",
                        id));
    }
    arguments.erase(arguments.begin());
    return {id, step, std::move(arguments)};
}

ProfileLocator locate_profiles(const std::vector<std::string>& arguments) {
    if (arguments.empty())
        throw UsageError("name a job id, a merged file, node-step files or a profile folder");
    const bool alone = arguments.size() == 1;
    if (alone && is_present(arguments.front())) return {.inputs = arguments};
    return ProfileLocator::from(arguments, alone);
}

std::vector<profile::JobFiles> find_profiles(const ProfileLocator& locator, const Context& context) {
    if (!locator.inputs.empty())
        return find_profiles(Inputs(locator.inputs), locator.id, context.diagnostics);
    FoundJob found = find_job({.id = locator.id}, {}, context);
    if (!found.profile) {
        throw Error(
            fmt::format("found the record of job {}, but no profile\n"
                        "  If it has one elsewhere, name that folder or file after its raw id.",
                        locator.id));
    }
    return {std::move(*found.profile)};
}

}  // namespace sextant::input
