#pragma once

#include <span>

#include "recorder/probes/gpus/reader.hpp"

namespace sextant::recorder {

/// Tells the job's processes on a GPU from its neighbours', and so the job's part of each reading.
///
/// A job that has a GPU to itself, with MPS or without, gets the device's use, memory and power. Of a shared
/// one it gets its processes' memory and, except under MPS and on AMD's, their part of the use. Of a MIG
/// slice it gets the slice's memory, and of an AMD partition its processes'. The rest is unknown, and so is
/// the time in which only a newer stranger is on its GPU.
class GpuOwners {
public:
    /// The job is that process's descendants, and all else in its Slurm job.
    explicit GpuOwners(pid_t ancestor);

    /// Takes all of one vendor's devices.
    void share_out(std::span<GpuDevice> devices);

private:
    enum class Owner : std::uint8_t {
        job,
        job_by_count,  ///< In a container: it appeared when one of the job's processes opened the driver.
        older,         ///< It was there before the job.
        newer,         ///< Perhaps started for the job, as a Docker daemon would.
        unsure,
    };

    [[nodiscard]] bool is_of_job(pid_t pid) const;
    [[nodiscard]] Owner stranger(pid_t pid) const;
    /// How many of the job's processes have the driver open.
    Count users_of_driver();
    void place(std::span<const GpuDevice> devices);
    void share_out(GpuDevice& device);

    pid_t ancestor_;
    Count began_ns_;
    bool is_in_container_;  ///< So a driver may list processes by the host's ids, or leave them out.
    MaybeCount users_of_driver_;
    std::map<pid_t, Owner> owners_;
};

}  // namespace sextant::recorder
