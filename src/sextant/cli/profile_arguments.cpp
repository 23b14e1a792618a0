#include "sextant/cli/profile_arguments.hpp"

#include <fmt/format.h>

#include "sextant/base/error.hpp"
#include "sextant/base/paths.hpp"

namespace sextant::cli {

std::optional<TypedJob> TypedJob::parse(const std::string& text) {
    const std::size_t dot = text.find('.');
    TypedJob job{.id = text.substr(0, dot)};
    if (job.id.empty() || job.id.find_first_not_of("0123456789_+,") != std::string::npos) return std::nullopt;
    if (dot == std::string::npos) return job;
    job.step = profile::StepId::parse(text.substr(dot + 1));
    return job.step ? std::optional(job) : std::nullopt;
}

bool TypedJob::is_raw() const {
    return id.find_first_not_of("0123456789") == std::string::npos;
}

void TypedJob::require_raw_id() const {
    if (is_raw()) return;
    throw UsageError(
        fmt::format("'{0}' is not one raw job id, by which Slurm names profiles\n"
                    "  To find it, run: sacct -X -j {0} -o JobID,JobIDRaw",
                    id));
}

ProfileArguments ProfileArguments::from(std::vector<std::string> arguments) {
    if (arguments.empty()) throw UsageError("name a merged file, node-step files or a profile folder");
    const auto job = TypedJob::parse(arguments.front());
    if (!job || ((arguments.size() == 1 || !job->is_raw()) && is_present(arguments.front())))
        return {.inputs = std::move(arguments)};
    job->require_raw_id();
    if (arguments.size() == 1)
        throw UsageError(fmt::format("name the profile folder or file after the id {}", job->id));
    arguments.erase(arguments.begin());
    return {job->id, job->step, std::move(arguments)};
}

}  // namespace sextant::cli
