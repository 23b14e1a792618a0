#include "sextant/cli/profile_arguments.hpp"

#include <fmt/format.h>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/text/strings.hpp"

namespace sextant::cli {

std::optional<TypedJob> TypedJob::parse(const std::string& text) {
    const std::size_t dot = text.find('.');
    TypedJob job{.id = text.substr(0, dot)};
    if (job.id.empty() || job.id.find_first_not_of("0123456789_+,") != std::string::npos) return std::nullopt;
    if (dot != std::string::npos) {
        job.step = StepId::parse(text.substr(dot + 1));
        if (!job.step) return std::nullopt;
    }
    if (parse_integer(job.id)) return job;
    if (is_present(text)) return std::nullopt;
    throw UsageError(
        fmt::format("'{0}' is not one raw job id, by which Slurm names profiles\n"
                    "  To find it, run: sacct -X -j {0} -o JobID,JobIDRaw",
                    job.id));
}

ProfileArguments ProfileArguments::from(std::vector<std::string> arguments) {
    if (arguments.empty()) throw UsageError("name a merged file, node-step files or a profile folder");
    const auto job = TypedJob::parse(arguments.front());
    if (!job || (arguments.size() == 1 && is_present(arguments.front())))
        return {.inputs = std::move(arguments)};
    if (arguments.size() == 1)
        throw UsageError(fmt::format("name the profile folder or file after the id {}", job->id));
    arguments.erase(arguments.begin());
    return {job->id, job->step, std::move(arguments)};
}

}  // namespace sextant::cli
