#pragma once

#include <map>
#include <string>
#include <string_view>

#include "sextant/model/scheduler.hpp"

namespace sextant::analysis {

/// A number that a site may tune, declared beside the one rule that uses it.
struct Threshold {
    std::string_view name;
    double preset;
    double lowest;
    double highest;
    std::string_view meaning;
};

/// The values in force. The members are those that several rules, or the advice, share.
struct Thresholds {
    double min_elapsed_s = 20;
    double sampling_interval_s = 0;
    double min_samples = 10;
    double busy_cores = 0.05;
    double idle_cores = 0.005;

    double phase_min_s = 10;
    double phase_min_share = 0.05;
    double phase_major_share = 0.33;
    double waiting_share = 0.1;
    double io_mib_per_s = 1;
    double io_cpu_share = 0.5;

    double waste_core_hours = 1;

    double memory_margin = 1.2;
    double time_margin = 1.5;
    double retry_factor = 2;

    accounting::SiteSettings of_schedulers;
    std::map<const Threshold*, double> configured;  ///< Of single rules.

    double operator[](const Threshold& threshold) const;
};

/// Applies lines of "name = number"; # starts a comment. Throws Error naming `source` and the line.
Thresholds parse_thresholds(std::string_view text, std::string_view source, Thresholds base = {});

/// A configuration file that sets every threshold to these values.
std::string format_thresholds(Thresholds thresholds);

}  // namespace sextant::analysis
