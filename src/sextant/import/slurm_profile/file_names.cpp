#include "sextant/import/slurm_profile/file_names.hpp"

namespace sextant::profile {
namespace {

bool is_job_number(std::string_view text) {
    return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// The file's name without its extension; empty if that is not one of HDF5's.
std::string_view hdf5_stem(std::string_view path) {
    const std::string_view name = path.substr(path.rfind('/') + 1);
    return name.ends_with(".h5") || name.ends_with(".hdf5") ? name.substr(0, name.rfind('.')) : "";
}

}  // namespace

std::optional<NodeStepName> parse_node_step_name(std::string_view path) {
    const std::string_view name = hdf5_stem(path);
    const std::size_t first = name.find('_');
    const std::size_t second = first == std::string_view::npos ? first : name.find('_', first + 1);
    if (second == std::string_view::npos || second + 1 == name.size()) return std::nullopt;
    const std::string_view job = name.substr(0, first);
    const std::string_view spelling = name.substr(first + 1, second - first - 1);
    const auto step = StepId::parse(spelling);
    if (!is_job_number(job) || !step) return std::nullopt;
    return NodeStepName{std::string(job), *step, std::string(spelling), std::string(name.substr(second + 1))};
}

std::string job_in_name(std::string_view path) {
    constexpr std::string_view prefix = "job_";
    if (const auto parts = parse_node_step_name(path)) return parts->job;
    const std::string_view name = hdf5_stem(path);
    if (!name.starts_with(prefix)) return {};
    const std::string_view id = name.substr(prefix.size());
    return is_job_number(id) ? std::string(id) : std::string();
}

}  // namespace sextant::profile
