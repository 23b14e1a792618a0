#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sextant/model/job.hpp"
#include "sextant/model/step_overlap.hpp"

namespace sextant::accounting {

/// A step as a record gives it. What it adds to Step serves only to work out totals, and is not kept.
struct StepReading : Step {
    enum Measure : std::uint8_t { rss, vm, cpu, read, written, measures };

    Extreme max_read;
    Extreme max_written;
    std::array<Maybe<double>, measures> means;  ///< Over the tasks.
    Maybe<double> sampled_cpu_s;                ///< The last sample of all its processes.
    /// Given also when steps are not kept, so that the run's figures do not depend on that.
    StepPeriod period;
};

/// Builds one run: fill `run`, add each step once in its final state, then take the result.
class RunBuilder {
public:
    explicit RunBuilder(bool keep_steps) : keep_steps_(keep_steps) {}

    Run run;

    /// Folds the step's memory, GPU use, I/O, CPU time and energy into the run.
    void add_step(const StepReading& reading);
    /// Works out what was not given (elapsed, started, CPU time from the steps), and starts afresh.
    Run finish();
    /// The same, with one copy fewer.
    void finish_into(std::vector<Run>& runs);

private:
    struct StepSums : Record {
        Maybe<double> spanning_energy_j;
        double uncounted_cpu_s = 0;  ///< Seen in samples, and missing from TotalCPU.
        bool any_unsampled = false;
    };

    void add_cpu_time(Step& step, const StepReading& reading);
    void add_memory(const Step& step, const StepPeriod& period);
    void add_gpu_use(Step& step);
    void finish_cpu_time();
    void complete_run();

    bool keep_steps_;
    StepSums sums_;
    StepOverlap overlap_;
};

/// Older releases give a job that was cancelled while it waited a start equal to its end.
void forget_start_without_nodes(Run& run, bool no_nodes);

}  // namespace sextant::accounting
