#pragma once

#include "sextant/store/merge/layout.hpp"

namespace sextant::profile {

/// The job file that a merge adds to is unfit, so the merge must end.
class UnfitJobFile : public Error {
public:
    explicit UnfitJobFile(const std::string& why)
        : Error(why + "\n  It was left as it is. Move it away, or name another output with -o.") {}
};

/// What the job file held before a merge.
class ExistingJob {
public:
    /// `name` stands for it in messages. Throws UnfitJobFile.
    ExistingJob(const std::string& path, std::string name, const Context& context);

    [[nodiscard]] JobLayout layout() const { return layout_; }
    [[nodiscard]] bool holds_only_node_steps() { return profile::holds_only_node_steps(file_.value()); }
    /// By their paths in the file.
    [[nodiscard]] const std::map<std::string, NodeStep>& node_steps() const { return node_steps_; }
    /// Of a node's group, or a task's index entry.
    [[nodiscard]] bool has_group(const std::string& path) const { return index_.contains(path); }
    /// As the step says, which counts the nodes that Slurm's sh5util could not merge. 0 if it does not.
    [[nodiscard]] std::int64_t declared_nodes(const std::string& step);

    /// For a source that has a copy here: whether it has all that the copy has, and more. Throws Error if
    /// the two disagree, and UnfitJobFile if the copy is damaged. Safe to call from any thread.
    [[nodiscard]] bool is_outgrown_by(const NodeStep& source, const NodeStepContent& content) const;

private:
    std::string name_;
    const Context& context_;
    std::optional<hdf5::File> file_;
    JobLayout layout_ = JobLayout::current;
    std::map<std::string, NodeStep> node_steps_;
    std::map<std::string, hdf5::Object> index_;
};

}  // namespace sextant::profile
