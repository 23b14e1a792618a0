#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "sextant/analysis/findings/rule.hpp"

// Each of these adds a sentence and `where` to a finding, if the job's stacks support it.
namespace sextant::analysis {

/// What a rank ran in `spans` beyond the mean of the step's `usual_ranks`.
void name_extra_work(Finding& finding, const JobReport& report, const StepTimeline& step,
                     const RankTrack& track, const std::set<std::int64_t>& usual_ranks,
                     const std::vector<TimeSpan>& spans);

/// What ran in the finding's span, on its rank.
void name_serial_work(Finding& finding, const JobReport& report, const StepTimeline& step,
                      const RankTrack& track);
/// The same in the process of a team.
void name_serial_work(Finding& finding, const JobReport& report, const profile::ThreadTeam& team);

/// Stacks do not tell threads apart. But a function that has nearly all of a team's work has that of its
/// slowest thread.
void name_team_work(Finding& finding, const JobReport& report, const profile::ThreadTeam& team);

/// The functions with much of one program's time.
void name_work_of(Finding& finding, const JobReport& report, const profile::StackOwner& owner,
                  std::string_view program, profile::Period period);

/// Where a rank first touched the memory by which it grew, and how much of that is unexplained.
void name_growth(Finding& finding, const JobReport& report, const StepTimeline& step, const RankTrack& track);

/// The function with most of the job's time.
void name_hot_spot(Finding& finding, const JobReport& report);

}  // namespace sextant::analysis
