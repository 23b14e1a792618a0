#include "sextant/analysis/thresholds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"

namespace sextant::analysis {
namespace {

struct Setting {
    std::string_view name;
    double Thresholds::* member;
    double lowest;
    double highest;
    std::string_view meaning;
};

constexpr auto settings = std::to_array<Setting>({
    {"min_elapsed_s", &Thresholds::min_elapsed_s, 0, 1e9, "shorter jobs are not judged for unused resources"},
    {"min_samples", &Thresholds::min_samples, 3, 1e9, "samples a step needs before its ranks are compared"},
    {"busy_cores", &Thresholds::busy_cores, 0.001, 1000,
     "cores that count as work, and as a material difference between ranks"},
    {"idle_cores", &Thresholds::idle_cores, 0, 1000, "cores below which a rank or node is idle"},
    {"imbalance_ratio", &Thresholds::imbalance_ratio, 1.01, 1000,
     "CPU time against the median rank's, or its inverse"},
    {"imbalance_deviations", &Thresholds::imbalance_deviations, 0, 1000,
     "robust standard deviations from the median rank"},
    {"growth_min_samples", &Thresholds::growth_min_samples, 12, 1e9,
     "samples a rank needs before growth is judged"},
    {"growth_min_mib", &Thresholds::growth_min_mib, 0, 1e9, "least growth after start-up"},
    {"growth_min_share", &Thresholds::growth_min_share, 0, 1000,
     "least growth, as a share of the memory held before"},
    {"phase_min_s", &Thresholds::phase_min_s, 0, 1e9, "shortest serial or I/O phase to report"},
    {"phase_min_share", &Thresholds::phase_min_share, 0, 1,
     "share of the job that such phases must take together"},
    {"phase_major_share", &Thresholds::phase_major_share, 0, 1,
     "share of the job from which I/O is a warning"},
    {"waiting_share", &Thresholds::waiting_share, 0, 1,
     "CPU use of waiting ranks, as a share of the working rank's"},
    {"io_mib_per_s", &Thresholds::io_mib_per_s, 0.001, 1e9, "I/O of the mean rank in an I/O phase"},
    {"io_cpu_share", &Thresholds::io_cpu_share, 0, 1,
     "CPU use in an I/O phase, as a share of that when computing"},
    {"low_cpu", &Thresholds::low_cpu, 0, 1, "CPU efficiency below this is low"},
    {"suspect_cpu", &Thresholds::suspect_cpu, 1, 1000, "CPU efficiency above this is suspect"},
    {"low_gpu", &Thresholds::low_gpu, 0, 1, "GPU utilisation below this is idle"},
    {"waste_core_hours", &Thresholds::waste_core_hours, 0, 1e9,
     "unused core-hours that turn a note into a warning"},
    {"low_memory", &Thresholds::low_memory, 0, 1, "memory efficiency below this is an over-request"},
    {"unused_memory_mib", &Thresholds::unused_memory_mib, 0, 1e9, "least unused memory on a node to report"},
    {"high_memory", &Thresholds::high_memory, 0, 10, "share of a node's memory that is near the limit"},
    {"low_time", &Thresholds::low_time, 0, 1, "share of the time limit below which it is an over-request"},
    {"unused_time_s", &Thresholds::unused_time_s, 0, 1e9, "least unused time to report"},
    {"memory_margin", &Thresholds::memory_margin, 1, 100, "advised memory over the peak"},
    {"time_margin", &Thresholds::time_margin, 1, 100, "advised time over the elapsed time"},
    {"retry_factor", &Thresholds::retry_factor, 1, 100, "advised request over one that ran out"},
});
static_assert(sizeof(Thresholds) == settings.size() * sizeof(double), "every threshold needs a setting");

void apply_setting(std::string_view line, const std::string& place, Thresholds& thresholds) {
    const auto equals = line.find('=');
    if (equals == std::string_view::npos) throw Error(place + ": expected NAME = NUMBER");
    const auto name = trim(line.substr(0, equals));
    const auto* setting = std::find_if(settings.begin(), settings.end(), [&](const Setting& known) {
        return equal_ignoring_case(known.name, name);
    });
    if (setting == settings.end()) {
        throw Error(fmt::format("{}: no threshold is named '{}'\n  `sextant job --show-config` lists them",
                                place, shorten(printable(name), 40)));
    }
    const auto value = parse_real(trim(line.substr(equals + 1)));
    if (!value || *value < setting->lowest || *value > setting->highest) {
        throw Error(fmt::format("{}: {} must be a number from {} to {}", place, setting->name,
                                setting->lowest, setting->highest));
    }
    thresholds.*setting->member = *value;
}

}  // namespace

Thresholds parse_thresholds(std::string_view text, std::string_view source, Thresholds base) {
    std::size_t number = 0;
    for (const auto whole_line : split(text, "\n")) {
        ++number;
        const auto line = trim(whole_line.substr(0, whole_line.find('#')));
        if (!line.empty()) apply_setting(line, fmt::format("{}: line {}", source, number), base);
    }
    return base;
}

std::string format_thresholds(const Thresholds& thresholds) {
    std::string text;
    for (const auto& setting : settings) {
        text += fmt::format("{:<27} # {}\n", fmt::format("{} = {}", setting.name, thresholds.*setting.member),
                            setting.meaning);
    }
    return text;
}

}  // namespace sextant::analysis
