#pragma once

// The sampler's own two uses of perf events.

#include <memory>
#include <string>

#include "recorder/job_limits.hpp"
#include "recorder/libraries.hpp"
#include "recorder/perf_ring.hpp"

namespace sextant::recorder {

/// Counts the CPU time of threads and all that they go on to start, even of children that nobody waits for.
class TreeClock {
public:
    TreeClock(const std::vector<pid_t>& threads, Count earlier_ns);
    [[nodiscard]] Count cpu_ns() const;
    /// The errno if perf was refused, or else 0.
    [[nodiscard]] int error() const { return error_; }

private:
    std::vector<Descriptor> events_;
    int error_ = 0;
    Count earlier_ns_;
};

struct Waits {
    Count watched_ns = 0, mpi_ns = 0, openmp_ns = 0;

    void add(const Waits& other) {
        watched_ns += other.watched_ns;
        mpi_ns += other.mpi_ns;
        openmp_ns += other.openmp_ns;
    }
};

/// Samples where one thread is running, to find its time in MPI and OpenMP.
class WaitSampler {
public:
    /// Whose work a sample caught.
    struct Place {
        Code code;
        bool follows_system_call;
    };

    /// Null, with errno set, if it is refused.
    static std::unique_ptr<WaitSampler> attach(pid_t thread);
    WaitSampler(std::unique_ptr<PerfRing> ring, Count ring_bytes);
    WaitSampler(const WaitSampler&) = delete;
    WaitSampler& operator=(const WaitSampler&) = delete;
    ~WaitSampler();

    /// Divides the CPU time used since the last call as the new samples do. For a thread that has ended, that
    /// time is unknown, and the samples give it.
    Waits take(const Libraries& libraries, MaybeCount cpu_ns);
    /// The thread is known to stay in one call of MPI, or no longer.
    void set_standing(bool is_standing) { is_standing_ = is_standing; }

private:
    void add_sample(Waits& waits, Place place, Count gap_ns);
    Waits read_samples(const Libraries& libraries);

    std::unique_ptr<PerfRing> ring_;
    LockedBytes locked_;
    Count period_ns_;
    Count clock_ns_ = 0;  ///< The thread's time at its latest sample.
    Code previous_ = Code::program;
    Code calling_wait_ = Code::program;
    Count calls_seen_ = 0;
    double waits_share_of_calls_ = 0;
    Count explained_ns_ = 0;  ///< Kernel time that recent calls from a wait can still account for.
    Waits latest_;
    bool is_standing_ = false;
    Count work_seen_ns_ = 0;  ///< Since the last take(), and not counting the kernel.
};

}  // namespace sextant::recorder
