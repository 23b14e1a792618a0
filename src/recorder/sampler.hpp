#pragma once

#include "recorder/probes/probe.hpp"

namespace sextant::recorder {

/// Writes a journal that says only why the command, which this process will become, is not recorded.
void record_refusal(const Options& options, const std::string& reason);

/// Polls a command and writes its journal. It has a process of its own, so that the job outlives its
/// faults.
class Sampler {
public:
    /// To be made before the command starts; touches no file system but /proc.
    Sampler(const Options& options, const Launch& launch, Identity identity, std::string command,
            std::vector<PipeEnd> pipes = {}, Descriptor door = {});

    /// Records until the parent says that the command has ended, or is gone itself.
    void follow_parent(Channels& channels);
    /// Records until the command, which is not our child, has ended. Returns false if it had not when `stop`
    /// became readable or the time was up.
    bool follow_task(const Descriptor& stop = {}, MaybeCount duration_ms = {});

    /// What the user should know, after the end.
    [[nodiscard]] std::vector<std::string> messages(bool is_at_terminal);
    [[nodiscard]] const std::string& folder() const { return identity_.folder; }
    [[nodiscard]] bool is_written() const { return journal_.fault().empty(); }

private:
    void begin();
    /// Polls if it is time to, and returns how long it is until the next poll.
    Count work_if_due(int reaped_pipe);
    void poll(int reaped_pipe, Moment moment);
    void sample(Moment moment);
    void make_requests(Channels& channels);
    void end(const std::optional<Notice>& notice, bool runs_on = false);
    void linger();
    [[nodiscard]] Count interval_ms(Count now_ms) const;
    [[nodiscard]] Count pause_ms(Count now_ms);

    Options options_;
    Launch launch_;
    std::string command_;
    std::vector<PipeEnd> pipes_;
    Descriptor door_;
    Count origin_ms_, origin_wall_ms_;
    Identity identity_;
    JournalWriter journal_;
    Tree tree_;
    std::vector<std::unique_ptr<Probe>> probes_;

    Count next_look_ms_ = 10, next_sample_ms_ = 0;
    Count sampled_ms_ = 0, changed_ms_ = 0, signalled_ms_ = 0;
    Count poll_cost_ns_ = 0;
    Count polls_ = 0;
    Count largest_reaped_kib_ = 0;
};

}  // namespace sextant::recorder
