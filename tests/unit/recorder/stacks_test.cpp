#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "recorder/probes/stacks/profiler/function_names.hpp"
#include "recorder/probes/stacks/profiler/tally.hpp"
#include "recorder/probes/stacks/profiler/window_writer.hpp"

namespace sextant::recorder {
namespace {

// The symbols are those that GCC, Clang, gfortran, ifort, Cython, rustc and Go give to these names.
TEST(FunctionNames, AreAsTheirAuthorsWroteThem) {
    const std::initializer_list<std::pair<const char*, const char*>> cases{
        {"relax", "relax"},
        {"relax.isra.0.cold", "relax"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"step._omp_fn.0", "step (parallel)"},
        {"_Z4stepPdi.omp_outlined_debug__", "step (parallel)"},
        {".omp_outlined..3", "(parallel region)"},
        {"__heat_MOD_diffuse", "heat::diffuse"},
        {"__heat_MOD_diffuse._omp_fn.1", "heat::diffuse (parallel)"},
        {"heat_mp_diffuse_", "heat::diffuse"},
        {"dgemm_", "dgemm"},
        {"inner.3", "inner"},
        {"PMPI_Allreduce", "MPI_Allreduce"},
        {"_ZN4grid5FieldIdLi4EE6smoothEl", "grid::Field<double, 4>::smooth"},
        {"_ZNK4grid7DampingIdEclEd", "grid::Damping<double>::operator()"},
        {"_Z3maxIiET_S0_S0_", "max<int>"},
        {"_Z4rowsIiESt6vectorIT_SaIS1_EEv", "rows<int>"},
        {"_ZN12_GLOBAL__N_14workEv", "work"},
        {"_ZZ4mainENKUliE_clEi", "main::{lambda#1}::operator()"},
        {"_ZltIiEbRK1AIT_ES4_", "operator< <int>"},
        {"_ZN1AlsEi", "A::operator<<"},
        {"_Znwm", "operator new"},
        {"_ZNK1AcvbEv", "A::operator bool"},
        {"_ZN1A4nameB5cxx11Ev", "A::name"},
        {"_ZN1AD2Ev", "A::~A"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"__pyx_pw_6pandas_5_libs_7missing_7isnaobj", "pandas._libs.missing.isnaobj"},
        {"runtime.mallocgc", "runtime.mallocgc"},
        {"_Znot_mangled", "_Znot_mangled"},
    };
    for (const auto& [symbol, name] : cases) EXPECT_EQ(function_name(symbol), name) << symbol;
}

/// Reads back what a WindowWriter wrote, by the comments of journal/records.hpp.
struct ReadBack {
    void take(journal::Type type, std::string_view payload) {
        bytes += journal::header_size + payload.size() + journal::checksum_size;
        if (type == journal::Type::stacks) {
            Count number = 0;
            journal::read_rows<3>(journal::text_in(payload, journal::Stacks::values), [&](const auto& row) {
                ms_by_leaf[leaves.at(number += row[0])] += row[2];
            });
            return;
        }
        journal::read_fields<journal::Names>(
            payload, [](auto, Count) {},
            [&](journal::Names key, std::string_view text) {
                if (key == journal::Names::string) strings.emplace_back(text);
                if (key == journal::Names::frames)
                    journal::read_rows<6>(text,
                                          [&](const auto& row) { functions.push_back(strings.at(row[0])); });
                if (key == journal::Names::stacks)
                    journal::read_rows<2>(text,
                                          [&](const auto& row) { leaves.push_back(functions.at(row[1])); });
            });
    }

    std::vector<std::string> strings{""}, functions{""}, leaves{""};
    std::map<std::string, Count> ms_by_leaf;
    Count bytes = 0;
};

// As in a compiler, hardly any stack comes twice.
TEST(WindowWriter, KeepsADayOfEverNewStacksSmallAndEachFunctionsShareRight) {
    FramePool pool;
    ReadBack back;
    WindowWriter writer(pool,
                        [&](journal::Type type, std::string_view payload) { back.take(type, payload); });
    std::vector<const Frame*> functions;
    functions.reserve(500);
    for (int number = 0; number < 500; ++number)
        functions.push_back(
            pool.keep({"a_function_with_a_long_name_" + std::to_string(number), "a.c", "cc", 1}));
    const Frame* program = pool.keep({.function = "cc", .kind = FrameKind::program});
    // NOLINTNEXTLINE(bugprone-random-generator-seed): every run must be the same.
    std::minstd_rand random(1);
    constexpr Count day_ms = 86'400'000;
    std::map<std::string, Count> truth;
    Count total_ms = 0;
    Count first_day_bytes = 0;
    for (Count from_ms = 0; from_ms < 2 * day_ms; from_ms += window_length_ms(from_ms)) {
        for (int sample = 0; sample < 300; ++sample, total_ms += 20) {
            WindowWriter::Stack stack{program};
            while (stack.size() < 12) stack.push_back(functions[random() % 500]);
            stack.push_back(functions[random() % (1 + (random() % 20))]);
            truth[std::string(stack.back()->function)] += 20;
            writer.add(std::nullopt, stack, {1, 20 * ns_per_ms});
        }
        writer.end_window(from_ms, from_ms + window_length_ms(from_ms), true);
        if (from_ms < day_ms) first_day_bytes = back.bytes;
    }
    EXPECT_LT(first_day_bytes, 500'000U);
    EXPECT_LT(back.bytes - first_day_bytes, first_day_bytes / 2);
    for (const auto& [function, ms] : truth)
        EXPECT_NEAR(back.ms_by_leaf[function], ms, 0.002 * total_ms) << function;
}

TEST(Tally, TellsAChangeOfWorkFromChance) {
    Locations locations;
    // NOLINTNEXTLINE(bugprone-random-generator-seed): every run must be the same.
    std::minstd_rand random(1);
    const auto slice_of = [&](Tally& tally, int first_function) {
        for (int sample = 0; sample < 49; ++sample) {
            const std::string name = "f" + std::to_string(first_function + static_cast<int>(random() % 30));
            tally.add(std::nullopt, {locations.word(FrameKind::native, first_function < 0 ? "lone" : name)},
                      {1, 20 * ns_per_ms});
        }
    };
    Tally tally;
    int false_alarms = 0;
    for (Count second = 0; second < 100; ++second) {
        slice_of(tally, 0);
        false_alarms += tally.has_changed(1000 * second, 1000) ? 1 : 0;
        tally.join_slice();
    }
    EXPECT_LE(false_alarms, 2);
    slice_of(tally, -1);
    EXPECT_TRUE(tally.has_changed(100'000, 1000));
}

}  // namespace
}  // namespace sextant::recorder
