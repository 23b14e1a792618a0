#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sextant/analysis/stacks/hot_spots.hpp"
#include "support/made_stacks.hpp"

namespace sextant::analysis {
namespace {

using ::testing::ElementsAre;

class HotSpots : public ::testing::Test, public sextant::testing::MadeStacks {
protected:
    static std::vector<std::string> described(const std::vector<HotSpot>& spots) {
        std::vector<std::string> rows;
        for (const HotSpot& spot : spots) {
            std::string row =
                fmt::format("{:.0f} {}:{}", 100 * spot.share, spot.frame.function, spot.frame.line);
            if (spot.inlined)
                row += fmt::format(" [{}:{}]", spot.inlined->frame.function, spot.inlined->frame.line);
            if (spot.called)
                row += fmt::format(" > {} {}", spot.called->frame.library, spot.called->frame.function);
            rows.push_back(row);
        }
        return rows;
    }
    auto functions(const StackFilter& filter = {}) {
        return described(hot_functions(*this, select_stacks(*this, filter)));
    }
    auto places() { return described(hot_places(*this, select_stacks(*this))); }
};

TEST_F(HotSpots, NoStacksGiveNoRows) {
    EXPECT_THAT(functions(), ElementsAre());
    EXPECT_THAT(places(), ElementsAre());
}

TEST_F(HotSpots, RanksAreSelected) {
    for (const auto& [rank, name] : {std::pair(0, "slow"), {1, "wait"}, {2, "wait"}}) {
        begin_window(rank, 0, 10);
        add(10, {own(name, 1)});
    }
    begin_window({}, 0, 10);
    add(10, {native("poll", "mpirun")});
    EXPECT_THAT(functions({only_rank(0)}), ElementsAre("100 slow:1"));
    EXPECT_THAT(functions({only_rank(0, 2)}), ElementsAre());
    EXPECT_THAT(functions(), ElementsAre("50 wait:1", "25 poll:0", "25 slow:1"));
}

TEST_F(HotSpots, AStraddlingWindowCountsInProportion) {
    begin_window(0, 0, 10);
    add(10, {own("first", 1)});
    begin_window(0, 10, 50);
    add(40, {own("second", 2)});
    const StackSelection selection = select_stacks(*this, {.periods = {{0, 20}}});
    EXPECT_DOUBLE_EQ(selection.value, 20);
    EXPECT_DOUBLE_EQ(selection.samples, 1000);
    EXPECT_DOUBLE_EQ(selection.inside_share, (10 + 2.5) / 20);
    EXPECT_DOUBLE_EQ(select_stacks(*this, {.periods = {{0, 10}}}).inside_share, 1);
    EXPECT_DOUBLE_EQ(select_stacks(*this, {.periods = {{10, 14}, {20, 24}}}).inside_share, 0.2);
}

TEST_F(HotSpots, PooledWindowsServeOnlyTheWholeJob) {
    begin_window(0, 0, 20);
    add(10, {own("first", 1)});
    add(10, {own("second", 2)});
    pooled = {{0, {0, 10}, {windows[0].values[0]}}, {0, {10, 20}, {windows[0].values[1]}}};
    EXPECT_THAT(functions({.periods = {{0, 10}}}), ElementsAre("100 first:1"));
    EXPECT_THAT(functions({only_rank(0), {{0, 10}}}), ElementsAre("50 first:1", "50 second:2"));
}

TEST_F(HotSpots, AFunctionIsOneRowWithOrWithoutItsLines) {
    add(2, {own("main", 30), own("relax", 9)});
    add(1, {own("main", 31), own("relax", 8)});
    add(5, {own("main", 30), native("relax", "app")});
    add(2, {own("main", 32)});
    EXPECT_THAT(functions(), ElementsAre("80 relax:9", "20 main:32"));
    EXPECT_EQ(places(), functions());
}

TEST_F(HotSpots, OneInlinedFunctionStaysInItsCaller) {
    add(2, {own("smooth", 16), inlined("damp", 8)});
    add(1, {own("smooth", 16)});
    EXPECT_THAT(functions(), ElementsAre("100 smooth:16 [damp:8]"));
    EXPECT_EQ(places(), functions());
}

TEST_F(HotSpots, SeveralInlinedFunctionsOfAnIdleCallerAreRows) {
    add(6, {own("run", 40), inlined("step", 30), inlined("force", 5)});
    add(3.5, {own("run", 40), inlined("step", 31), inlined("move", 15)});
    add(0.5, {own("run", 41)});
    EXPECT_THAT(functions(), ElementsAre("60 force:5", "35 move:15", "5 run:41"));
    add(10, {own("run", 42)});
    EXPECT_THAT(functions(), ElementsAre("100 run:42"));
}

TEST_F(HotSpots, MainGivesUpItsInlinedFunctionsButNotALibrarys) {
    add(5, {own("main", 40), inlined("solve", 5)});
    add(4, {own("main", 41), {"std::max", "algo.h", "app", 7, Kind::inlined, Origin::library}});
    add(1, {own("main", 42)});
    EXPECT_THAT(functions(), ElementsAre("50 main:41 [std::max:7]", "50 solve:5"));
}

TEST_F(HotSpots, PythonIsChargedWithWhatRunsUnderIt) {
    add(5, {python("solve", 13), native("ffi_call", "libffi.so"), own("integrate", 4)});
    add(1, {python("solve", 13), own("integrate", 5), native("exp", "libm.so", Origin::system)});
    add(1, {python("solve", 12), kernel()});
    add(2, {python("prepare", 18)});
    add(1, {python("prepare", 18), native("malloc", "libc.so", Origin::system)});
    EXPECT_THAT(functions(), ElementsAre("70 solve:13 > app integrate", "30 prepare:18"));
    EXPECT_THAT(places(),
                ElementsAre("60 solve:13 > app integrate", "30 prepare:18", "10 solve:12 >  (kernel)"));
}

TEST_F(HotSpots, APlaceIsTheUsersLineAndWhatItCalls) {
    const Frame rows = python("DataFrame.iterrows", 100, "pandas");
    add(4, {python("enrich", 12), rows, python("Series.__init__", 7, "pandas")});
    add(2, {python("enrich", 12), rows, python("sanitize", 9, "pandas"), native("infer", "lib.so")});
    add(3, {python("enrich", 13), python("Series.__getitem__", 50, "pandas")});
    add(1, {native("thread", "libopenblas.so"), native("dgemm_kernel", "libopenblas.so")});
    EXPECT_THAT(places(), ElementsAre("60 enrich:12 > pandas DataFrame.iterrows",
                                      "30 enrich:13 > pandas Series.__getitem__", "10 dgemm_kernel:0"));
    EXPECT_THAT(functions(), ElementsAre("40 Series.__init__:7", "30 Series.__getitem__:50",
                                         "20 sanitize:9 > lib.so infer", "10 dgemm_kernel:0"));
}

TEST_F(HotSpots, ACallFromAnUnknownLineJoinsTheOnlyLineThatMakesIt) {
    const Frame rows = python("iterrows", 100, "pandas");
    add(5, {python("enrich", 7), rows});
    add(2, {python("enrich", 0), rows});
    add(3, {python("enrich", 8), python("get", 1, "pandas")});
    EXPECT_THAT(places(), ElementsAre("70 enrich:7 > pandas iterrows", "30 enrich:8 > pandas get"));
}

TEST_F(HotSpots, KernelTimeIsARowOrItsCallers) {
    const Frame print = native("fprintf", "libc.so", Origin::system);
    add(7, {own("emit", 11), print, native("write", "libc.so", Origin::system), kernel()});
    add(3, {own("main", 3), inlined("exchange", 40), native("MPI_Waitall", "libmpi.so", Origin::mpi)});
    EXPECT_THAT(functions(), ElementsAre("70 (kernel):0", "30 MPI_Waitall:0"));
    EXPECT_THAT(places(),
                ElementsAre("70 emit:11 > libc.so fprintf", "30 exchange:40 > libmpi.so MPI_Waitall"));
}

TEST_F(HotSpots, AScriptsTopLevelIsSplitByLine) {
    add(6, {python("<module>", 3)});
    add(4, {python("<module>", 9)});
    EXPECT_THAT(places(), ElementsAre("60 <module>:3", "40 <module>:9"));
}

TEST_F(HotSpots, CodeWithoutSymbolsIsOnePlace) {
    add(6, {{"libz.so+0x10", "", "libz.so", 0, Kind::unnamed}});
    add(4, {{"libz.so+0x90", "", "libz.so", 0, Kind::unnamed}});
    EXPECT_THAT(functions(), ElementsAre("60 libz.so+0x10:0", "40 libz.so+0x90:0"));
    EXPECT_THAT(places(), ElementsAre("100 (no symbols):0"));
}

}  // namespace
}  // namespace sextant::analysis
