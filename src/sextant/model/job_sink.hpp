#pragma once

#include <cstddef>
#include <span>

#include "sextant/model/job.hpp"

namespace sextant::accounting {

/// Takes jobs in batches, so that whoever makes them need not hold them all. Batches do not depend on the
/// number of threads, and so neither does the rounding of a sink's sums.
class JobSink {
public:
    static constexpr std::size_t usual_batch_size = 65536;

    virtual ~JobSink() = default;

    /// Called on several threads at once, each with its own `worker`, below the count of threads.
    /// The jobs, their runs and their texts last until that worker's commit() returns.
    virtual void prepare(std::span<const Job> batch, unsigned worker) = 0;
    /// Called for one worker at a time, in the order of the batches.
    virtual void commit(unsigned worker) = 0;
};

/// Hands on jobs that are already in memory.
void feed_jobs(std::span<const Job> jobs, JobSink& sink, unsigned threads);

}  // namespace sextant::accounting
