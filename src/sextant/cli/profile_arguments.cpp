#include "sextant/cli/profile_arguments.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "sextant/base/error.hpp"
#include "sextant/base/text.hpp"
#include "sextant/profile/step_id.hpp"

namespace sextant::cli {

ProfileArguments ProfileArguments::from(std::vector<std::string> arguments) {
    if (arguments.empty()) throw UsageError("name a merged file, node-step files or a profile folder");
    const std::string first = arguments.front();
    const std::size_t dot = first.find('.');
    const std::string id = first.substr(0, dot);
    const std::string step = dot == std::string::npos ? "" : first.substr(dot + 1);
    const bool looks_like_id = !id.empty() && id.find_first_not_of("0123456789_+") == std::string::npos &&
                               (dot == std::string::npos || profile::StepId::parse(step));
    if (!looks_like_id || (arguments.size() == 1 && ::access(first.c_str(), F_OK) == 0)) {
        return {.inputs = std::move(arguments)};
    }
    if (!parse_integer(id)) {
        throw UsageError(
            fmt::format("profiles go by raw id, not by {0}; 'sacct -X -j {0} -o JobIDRaw' gives it", id));
    }
    if (arguments.size() == 1)
        throw UsageError(fmt::format("name the profile folder or file after the id {}", id));
    arguments.erase(arguments.begin());
    return {id, step, std::move(arguments)};
}

}  // namespace sextant::cli
