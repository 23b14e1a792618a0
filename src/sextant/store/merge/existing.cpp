#include "sextant/store/merge/existing.hpp"

#include <fmt/format.h>

namespace sextant::profile {

ExistingJob::ExistingJob(const std::string& path, std::string name, const Context& context)
    : name_(std::move(name)), context_(context) {
    std::optional<std::vector<NodeStep>> present;
    try {
        present = list_job_file(file_.emplace(path, context.diagnostics));
    } catch (const Error& error) {
        throw UnfitJobFile(error.what());
    }
    if (!present) throw UnfitJobFile(name_ + ": exists and is not a job file");
    layout_ = layout_of(*file_);
    index_ = index_job_file(*file_);
    for (NodeStep& node_step : *present)
        node_steps_.emplace(path_in_job(layout_, node_step), std::move(node_step));
}

std::int64_t ExistingJob::declared_nodes(const std::string& step) {
    const auto group = file_.value().find(file_.value().root(), step_path(layout_, step));
    return group ? file_.value().integer_attribute(*group, "Number of Nodes").value_or(0) : 0;
}

bool ExistingJob::is_outgrown_by(const NodeStep& source, const NodeStepContent& content) const {
    const NodeStep& present = node_steps_.at(path_in_job(layout_, source));
    hdf5::File job = file_.value().clone();
    try {
        auto stored = hdf5::load_tree(job, present.place.value().group);
        if (!stored || content.groups.empty())
            throw Error(fmt::format("{}: {} already has this step and node", source.path, name_));
        const hdf5::Tree& fresh = content.groups.front().tree;
        if (hdf5::contains(*stored, fresh)) return false;
        // Slurm's own legacy merge stored other totals for the same samples.
        if (layout_ == JobLayout::legacy)
            stored = std::move(read_node_step(job, present, layout_, context_).groups.front().tree);
        if (hdf5::contains(fresh, *stored)) return true;
    } catch (const hdf5::FileError& error) {
        throw UnfitJobFile(error.what());
    }
    throw Error(
        fmt::format("{}: {} has other samples for step {} on {}, as after a requeue (use -o for this run)",
                    source.path, name_, source.step, source.node));
}

}  // namespace sextant::profile
