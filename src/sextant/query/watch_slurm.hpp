#pragma once

#include <deque>
#include <optional>
#include <string>

#include "sextant/query/job.hpp"

namespace sextant::query {

/// One answer of sstat, for all the job's running steps.
struct SlurmReading {
    double elapsed_s = 0;
    std::optional<double> cpu_s;
    std::optional<double> cores;  ///< Since the reading before.
    std::optional<double> mem_bytes;
};

/// Slurm's latest word on a job, asked for seldom enough to spare the controller.
class WatchedRecord {
public:
    /// Asks at once. `id` may be a name, or empty for the user's latest job. Throws Error.
    WatchedRecord(const std::string& id, const std::string& config, bool recorded, const Context& context,
                  FineInstant now);

    /// Asks again if it is time, and otherwise lets a running job's elapsed time go on. `recording` may be
    /// null. Earlier reports then dangle. A failure is kept as trouble(), and the answer before stands.
    void update(const profile::Recording* recording, const Context& context, FineInstant now);

    [[nodiscard]] const analysis::JobReport& report() const { return answer_.report; }
    [[nodiscard]] const std::string& id() const { return question_.arguments.front(); }
    [[nodiscard]] bool has_ended() const;
    [[nodiscard]] FineInstant answered_at() const { return answered_at_; }
    [[nodiscard]] const std::string& trouble() const { return trouble_; }
    /// The latest, at even intervals. Empty for a recorded job.
    [[nodiscard]] const std::deque<SlurmReading>& readings() const { return readings_; }

private:
    void ask(const Context& context, FineInstant now);
    void add_reading();
    void let_time_pass(FineInstant now);

    JobRequest question_;
    JobResult answer_;
    std::deque<SlurmReading> readings_;
    std::string trouble_;
    FineInstant asked_at_ = 0;
    FineInstant answered_at_ = 0;
    FineInstant counted_until_ = 0;  ///< In the answer's elapsed times.
    FineInstant hurried_at_ = 0;
    double gap_s_ = 0;
    double rest_s_ = 0;
    bool was_recording_ = false;
};

}  // namespace sextant::query
