#include "sextant/import/records/identity.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "sextant/model/step_overlap.hpp"

namespace sextant::accounting {
namespace {

constexpr Instant an_hour = 3600;

struct RunTimes {
    State state;
    Instant submit;
    Instant start;
    Instant end;
};

Run run_at(const RunTimes& times, std::uint32_t source) {
    Run run;
    run.state = times.state;
    run.submit = times.submit;
    run.start = times.start;
    if (!is_active(times.state)) run.end = times.end;
    run.elapsed_s = static_cast<std::int32_t>(times.end - times.start);
    run.source = source;
    return run;
}

TEST(RecordIdentity, TwoRecordsOfOneIdInTwoDumps) {
    struct Case {
        std::string_view what;
        RunTimes first;
        RunTimes second;
        Relation relation;
    };
    using enum State;
    const RunTimes plain{completed, 7, 13, 613};
    const std::vector<Case> cases{
        {"repeated", plain, plain, Relation::same_run},
        {"seen while it ran", {running, 7, 13, 100}, plain, Relation::same_run},
        {"seconds dropped", plain, {completed, 0, 0, 600}, Relation::same_run},
        {"another zone", plain, {completed, an_hour + 7, an_hour + 13, an_hour + 613}, Relation::same_run},
        {"an hour later, by scrontab",
         plain,
         {completed, 613, an_hour + 13, an_hour + 613},
         Relation::separate},
        {"a day later", plain, {completed, 86407, 86413, 87013}, Relation::separate},
        {"no zone is 20 minutes off", plain, {completed, 1207, 1213, 1813}, Relation::separate},
        {"requeued twice alike",
         {requeued, 0, 0, an_hour},
         {requeued, an_hour, an_hour, 2 * an_hour},
         Relation::separate},
        {"requeued at once", {requeued, 7, 13, 13}, {completed, 13, 13, 613}, Relation::separate},
        {"truncated", {completed, 7, 13, an_hour}, {completed, 7, an_hour, 5000}, Relation::pieces},
        {"truncated and whole", {completed, 7, 13, an_hour}, {completed, 7, 13, 5000}, Relation::pieces},
    };
    for (const Case& each : cases) {
        accounting::Run first = run_at(each.first, 0);
        accounting::Run second = run_at(each.second, 1);
        ClockShifts shifts;
        find_clock_shifts(std::array{&second, &first}, shifts);
        EXPECT_EQ(relation_of(first, second, shifts), each.relation) << each.what;
        EXPECT_EQ(relation_of(second, first, shifts), each.relation) << each.what;
    }
}

TEST(RecordIdentity, AnotherOwnerMakesAnotherJob) {
    TextPool pool;
    for (const auto owner : {&accounting::Run::user, &accounting::Run::cluster}) {
        accounting::Run first = run_at({State::requeued, 0, 0, 60}, 0);
        accounting::Run second = run_at({State::requeued, 0, 0, 60}, 1);
        first.*owner = pool.keep("alexandra");
        second.*owner = pool.keep("alexan+");
        EXPECT_EQ(relation_of(first, second, {}), Relation::same_run);
        second.*owner = pool.keep("alex");
        EXPECT_EQ(relation_of(first, second, {}), Relation::separate);
        EXPECT_FALSE(continues(first, second));
    }
}

TEST(StepOverlap, AddsOnlyTheStepsThatRanAtOnce) {
    struct Case {
        std::string_view what;
        std::vector<StepPeriod> periods;  ///< The steps hold 1, 2 and 4 bytes, in a run of 100 s.
        Maybe<double> peak;
    };
    const std::vector<Case> cases{
        {"a chain", {{0, 10}, {10, 20}, {20, 30}}, 4},
        {"all at once", {{0, 10}, {0, 10}, {5, 30}}, 7},
        {"one long step beside a chain", {{0, 30}, {0, 10}, {10, 30}}, 5},
        {"still running", {{0}, {5, 10}, {20}}, 5},
        {"starts and lengths", {{0, {}, 30}, {10, {}, 5}, {30, {}, 5}}, 4},
        {"lengths that fit into the run", {{{}, {}, 50}, {{}, {}, 51}}, 2},
        {"lengths that do not", {{{}, {}, 90}, {{}, {}, 90}}, 3},
        {"nothing to tell by", {{}, {}}, {}},
    };
    StepOverlap overlap;
    for (const Case& each : cases) {
        overlap.add_spanning(100);
        double bytes = 0.5;
        for (const StepPeriod& period : each.periods) overlap.add(period, bytes *= 2);
        EXPECT_EQ(overlap.take_peak(100).value_or(100) - 100, each.peak.value_or(0)) << each.what;
    }
}

}  // namespace
}  // namespace sextant::accounting
