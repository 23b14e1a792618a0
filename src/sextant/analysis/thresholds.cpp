#include "sextant/analysis/thresholds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "sextant/analysis/findings/rule.hpp"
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
    {"sampling_interval_s", &Thresholds::sampling_interval_s, 0, 60000,
     "time between accounting's samples; 0 reads it from slurm.conf"},
    {"min_samples", &Thresholds::min_samples, 3, 1e9, "samples a step needs before its ranks are compared"},
    {"busy_cores", &Thresholds::busy_cores, 0.001, 1000,
     "cores that count as work, or as a real difference between ranks"},
    {"idle_cores", &Thresholds::idle_cores, 0, 1000, "cores below which a rank or node is idle"},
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
    {"waste_core_hours", &Thresholds::waste_core_hours, 0, 1e9,
     "unused core-hours that turn a note into a warning"},
    {"memory_margin", &Thresholds::memory_margin, 1, 100, "advised memory over the peak"},
    {"time_margin", &Thresholds::time_margin, 1, 100, "advised time over the elapsed time"},
    {"retry_factor", &Thresholds::retry_factor, 1, 100, "advised request over one that ran out"},
});

struct BoundSetting {
    Threshold threshold;
    double* value;
};

/// Every threshold, with the place of its value in `thresholds`.
std::vector<BoundSetting> settings_of(Thresholds& thresholds) {
    std::vector<BoundSetting> all;
    all.reserve(settings.size());
    for (const auto& [name, member, lowest, highest, meaning] : settings)
        all.push_back({{name, Thresholds().*member, lowest, highest, meaning}, &(thresholds.*member)});
    for (const Rule* rule : all_rules()) {
        for (const Threshold* own : rule->thresholds)
            all.push_back({*own, &thresholds.configured.try_emplace(own, own->preset).first->second});
    }
    return all;
}

/// False if no scheduler has a setting of that name.
bool apply_to_scheduler(std::string_view name, std::string_view value, const std::string& place,
                        accounting::SiteSettings& given) {
    for (const accounting::Scheduler* scheduler : accounting::all_schedulers) {
        for (const accounting::SiteSetting* setting : scheduler->settings) {
            if (!equal_ignoring_case(setting->name, name)) continue;
            const bool is_choice = !setting->choices.empty();
            if (is_choice && std::ranges::count(split(setting->choices, " "), to_lower(value)) == 0)
                throw Error(fmt::format("{}: {} must be one of: {}", place, setting->name, setting->choices));
            given[std::string(setting->name)] = is_choice ? to_lower(value) : std::string(value);
            return true;
        }
    }
    return false;
}

void apply_setting(std::string_view line, const std::string& place, const std::vector<BoundSetting>& known,
                   accounting::SiteSettings& of_schedulers) {
    const auto equals = line.find('=');
    if (equals == std::string_view::npos) throw Error(place + ": expected NAME = NUMBER");
    const auto name = trim(line.substr(0, equals));
    if (apply_to_scheduler(name, trim(line.substr(equals + 1)), place, of_schedulers)) return;
    const auto setting = std::ranges::find_if(
        known, [&](const BoundSetting& one) { return equal_ignoring_case(one.threshold.name, name); });
    if (setting == known.end()) {
        throw Error(fmt::format("{}: no threshold is named '{}'\n  `sextant job --show-config` lists them",
                                place, shorten(printable(name), 40)));
    }
    const Threshold& threshold = setting->threshold;
    const auto value = parse_real(trim(line.substr(equals + 1)));
    if (!value || *value < threshold.lowest || *value > threshold.highest) {
        throw Error(fmt::format("{}: {} must be a number from {} to {}", place, threshold.name,
                                threshold.lowest, threshold.highest));
    }
    *setting->value = *value;
}

}  // namespace

double Thresholds::operator[](const Threshold& threshold) const {
    const auto found = configured.find(&threshold);
    return found == configured.end() ? threshold.preset : found->second;
}

Thresholds parse_thresholds(std::string_view text, std::string_view source, Thresholds base) {
    const auto known = settings_of(base);
    std::size_t number = 0;
    for (const auto whole_line : split(text, "\n")) {
        ++number;
        const auto line = trim(whole_line.substr(0, whole_line.find('#')));
        // The site's own settings share the file.
        if (!line.empty() && !line.starts_with("site."))
            apply_setting(line, fmt::format("{}: line {}", source, number), known, base.of_schedulers);
    }
    return base;
}

std::string format_thresholds(Thresholds thresholds) {
    std::string text;
    for (const auto& [threshold, value] : settings_of(thresholds))
        text +=
            fmt::format("{:<27} # {}\n", fmt::format("{} = {}", threshold.name, *value), threshold.meaning);
    for (const auto& [name, value] : thresholds.of_schedulers) text += fmt::format("{} = {}\n", name, value);
    return text;
}

}  // namespace sextant::analysis
