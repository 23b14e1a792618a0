#include "sextant/import/slurm_profile/repairs.hpp"

#include <gmock/gmock.h>

#include "sextant/import/slurm_profile/fields.hpp"
#include "sextant/model/scan.hpp"
#include "support/memory_source.hpp"

namespace sextant::profile {
namespace {

using Columns = std::vector<std::vector<double>>;
constexpr double none = unknown_value;

/// Samples are 10 s apart.
struct RepairCase {
    const char* name;
    SeriesKind kind;
    std::vector<const char*> fields;
    Columns stored;    ///< In Slurm's units.
    Columns expected;  ///< In base units.
    std::optional<Caveat> caveat;
    bool holds_amounts = false;
    bool before_23_02 = false;
};

class SlurmLikeSource final : public testing::MemorySource {
public:
    explicit SlurmLikeSource(bool holds_amounts) : holds_amounts_(holds_amounts) {}

    void repair_rows(const SeriesRef& where, Samples& samples) const override {
        repair_slurm_rows(*where.node, *where.series, holds_amounts_, samples);
    }
    void repair_cleaned(const SeriesRef& where, Repeats repeats, Samples& samples) const override {
        settle_task_values(*where.node, repeats, samples);
    }

private:
    bool holds_amounts_;
};

std::vector<RepairCase> repair_cases() {
    using enum SeriesKind;
    const std::vector<const char*> net{"PacketsIn", "InMB", "PacketsOut", "OutMB"};
    const std::vector<const char*> gpu{"GPUMemMB", "GPUUtilization"};
    const Caveat counters = Caveat::filesystem_counters;
    // clang-format off
    return {
        {"SwappedNetwork", network, net, {{3000}, {2 / 65536.0}, {6000}, {4 / 65536.0}}, {{2}, {3000}, {4}, {6000}}, Caveat::network_swapped},
        {"SoundNetwork", network, net, {{700}, {1}, {1400}, {2}}, {{700}, {mib}, {1400}, {2 * mib}}},
        {"LustreAmounts", filesystem, {"Reads"}, {{0, 9, 2, 7}}, {{0, 9, 2, 7}}},
        {"LustreStepCounters", filesystem, {"ReadMB"}, {{0, 5, 7, 7}}, {{0, 5 * mib, 2 * mib, 0}}, counters},
        {"LustreLifetimeCounters", filesystem, {"ReadMB"}, {{0, 9e6, 9e6 + 2, 9e6 + 5}}, {{0, none, 2 * mib, 3 * mib}}, counters},
        {"LustreCountersOfAnOldSlurm", filesystem, {"Reads"}, {{0, 5, 7, 7}}, {{0, none, 2, 0}}, counters, false, true},
        {"RisingLustreAmountsOfTheLegacyLayout", filesystem, {"Reads"}, {{0, 5, 7, 7}}, {{0, 5, 7, 7}}, {}, true},
        {"FirstGpuMemory", tasks, gpu, {{1e14, 8, 9}, {0, 50, 100}}, {{none, 8 * mib, 9 * mib}, {0, 0.5, 1}}},
        {"LeftoverGpuMemory", tasks, gpu, {{0, 1.4e14, 9}, {0, 50, 100}}, {{none, none, none}, {none, none, none}}, Caveat::gpu_unset},
        {"PointerAsGpuUtilization", tasks, gpu, {{0, 0}, {0, 6.9e-310}}, {{none, none}, {none, none}}, Caveat::gpu_unset},
        {"NoGpuReading", tasks, gpu, {{0, 17592186044415, 9}, {0, 0x1p64, 100}}, {{none, none, 9 * mib}, {0, none, 1}}},
        {"NegativeCpuTime", tasks, {"CPUTime"}, {{0, -3, 4}}, {{0, none, 4}}, Caveat::impossible_value},
        {"NotANumber", tasks, {"CPUTime"}, {{0, none, 4}}, {{0, none, 4}}, Caveat::impossible_value},
        {"MemoryOfATaskThatExited", tasks, {"RSS"}, {{0, 4, 0, 0}}, {{0, 4 * kib, none, none}}},
        {"UtilizationFromCpuTime", tasks, {"CPUTime", "CPUUtilization"}, {{0, 5}, {70, 99}}, {{0, 5}, {none, 0.5}}},
        {"CpuSpike", tasks, {"CPUTime", "CPUUtilization"}, {{0, 0, 0, 0, 90}, {0, 0, 0, 0, 900}}, {{0, 0, 0, 0, 90}, {none, 0, 0, 0, 9}}, Caveat::cpu_spike},
    };
    // clang-format on
}

class SlurmRepairs : public ::testing::TestWithParam<RepairCase> {};

TEST_P(SlurmRepairs, GiveTheTrueValuesAndSaySo) {
    const RepairCase& given = GetParam();
    FieldList fields;
    for (const char* name : given.fields) fields.push_back(describe_field(given.kind, name, true));
    testing::Rows rows;
    for (std::size_t row = 0; row < given.stored.front().size(); ++row) {
        const double elapsed = 10.0 * static_cast<double>(row);
        rows.push_back({elapsed, 1e9 + elapsed});
        for (const auto& column : given.stored) rows.back().push_back(column[row]);
    }
    const auto source = std::make_shared<SlurmLikeSource>(given.holds_amounts);
    Node node{.source = source, .cpus_per_task = 1, .series = {source->add(given.kind, {}, fields, rows)}};
    if (given.before_23_02) node.series.push_back(source->add(SeriesKind::tasks, {}, {}, {}));

    Diagnostics diagnostics;
    Samples samples;
    clean({nullptr, &node, node.series.data()}, read_rows(node, node.series[0], {}, diagnostics),
          Repeats::fold, samples);
    for (std::size_t index = 0; index < fields.size(); ++index) {
        EXPECT_THAT(samples.values[2 + index],
                    ::testing::Pointwise(::testing::NanSensitiveDoubleEq(), given.expected[index]))
            << given.fields[index];
    }
    Samples wanted;
    if (given.caveat) wanted.add(*given.caveat);
    EXPECT_EQ(samples.caveats, wanted.caveats);
}

INSTANTIATE_TEST_SUITE_P(Cases, SlurmRepairs, ::testing::ValuesIn(repair_cases()),
                         [](const auto& one) { return one.param.name; });

}  // namespace
}  // namespace sextant::profile
