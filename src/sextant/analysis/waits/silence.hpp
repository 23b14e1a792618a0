#pragma once

#include <optional>

#include "sextant/analysis/report/job_report.hpp"
#include "sextant/analysis/waits/groups.hpp"

namespace sextant::analysis {

/// Less is a heartbeat or a poll.
inline constexpr double quiet_bytes_per_s = 1024;

/// No work and no I/O, from some moment to the end.
struct Silence {
    double from_s = 0;
    bool spun = false;  ///< In MPI or OpenMP.
    WaitList waits;     ///< Those in progress at its end.
};

/// Nothing unless it lasts `shortest_s` and twice any earlier pause, and all that ran in it was sampled.
std::optional<Silence> final_silence(const JobReport& report, const ProfileDigest& digest, double shortest_s,
                                     const Thresholds& thresholds);

/// Being stopped wakes a program: it prints a trace, or writes a checkpoint.
double last_undisturbed_s(const JobReport& report, const Timeline& timeline);

}  // namespace sextant::analysis
