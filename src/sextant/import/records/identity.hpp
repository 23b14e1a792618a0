#pragma once

#include <compare>
#include <cstdint>
#include <set>
#include <span>

#include "sextant/model/job.hpp"

// What records with one id have to do with each other. Ids are reused, and dumps overlap.
namespace sextant::accounting {

/// A state after which Slurm may queue the job again.
bool is_interruption(State state);

/// One dump's clock is `seconds` ahead of another's, as when they were made in different time zones.
struct ClockShift {
    std::uint32_t ahead = 0;  ///< As Run::source.
    std::uint32_t behind = 0;
    std::int64_t seconds = 0;

    auto operator<=>(const ClockShift&) const = default;
};
using ClockShifts = std::set<ClockShift>;

/// Adds the shifts that the records of one id prove. A job that recurs, as scrontab's do, proves none.
void find_clock_shifts(std::span<Run* const> records, ClockShifts& shifts);

enum class Relation : std::uint8_t {
    separate,
    same_run,  ///< Perhaps at different moments.
    pieces,    ///< Of one run, cut at the edges of a window by sacct --truncate.
};
Relation relation_of(const Run& first, const Run& second, const ClockShifts& shifts);

/// Whether both have ended, and differ in a way that no clock or --truncate explains, although they lie too
/// close for one to follow the other.
bool contradict(const Run& first, const Run& second, const ClockShifts& shifts);
/// It started, and Slurm has recorded its end.
bool is_final(const Run& run);

/// True if `next` is the same job as `previous`, queued again.
bool continues(const Run& previous, const Run& next);
/// Where every run has the job's first submission, a later one has waited only since the one before ended.
void start_wait_after(const Run& previous, Run& next);
/// Of two such runs, whether no other lay between them.
bool follows_directly(const Run& previous, const Run& next);
/// In a federation each cluster gets a copy of a job, and all but the one that runs it are revoked.
bool is_revoked_sibling(const Run& run, const Run& other);

}  // namespace sextant::accounting
