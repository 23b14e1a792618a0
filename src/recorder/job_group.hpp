#pragma once

#include "recorder/system.hpp"

namespace sextant::recorder {

/// The process groups that together are what the command's one group would have been.
///
/// A command that would have led its group must lead one, as `timeout` and `kill -- -$$` rely on that. The
/// launcher's group has the stand-in's id, and holds the rest of a pipeline. So there are then two groups,
/// and the terminal goes to whichever of them uses it. The exception is a task that Slurm measures by its
/// group (proctrack/pgid): that must stay in it.
class JobGroup {
public:
    /// While the standard descriptors are still open.
    JobGroup(pid_t stand_in, const Descriptor& to_sampler);

    /// Takes the calling helper out of the launcher's group, unless the command stays in that.
    void stand_aside() const;
    /// Puts the command in its group, if it is to have one.
    void admit(pid_t command);
    [[nodiscard]] bool is_split() const { return is_split_; }
    /// Whether the launcher's group may hold the rest of a pipeline, or Slurm's other tasks.
    [[nodiscard]] bool has_company() const { return has_company_; }
    /// Whether Slurm or mpirun made the launcher's group, and so will end what is left in it.
    [[nodiscard]] bool is_launched() const { return is_launched_; }
    [[nodiscard]] int terminal() const { return terminal_.get(); }
    [[nodiscard]] pid_t launchers() const { return launchers_; }
    [[nodiscard]] pid_t commands() const { return commands_; }

    /// Whether it is split, and no shell of its session is there to continue it after a stop.
    [[nodiscard]] bool is_orphaned() const;

    /// False if the job is in the background.
    bool give_terminal(pid_t group);
    /// Whenever the job may have come to the foreground.
    void offer_terminal();
    /// Once the command has ended.
    void return_terminal();

private:
    pid_t launchers_, commands_ = 0;
    Descriptor terminal_;
    bool is_split_ = false, is_launched_ = false, has_company_ = false;
    bool feeds_pipe_ = false;
};

}  // namespace sextant::recorder
