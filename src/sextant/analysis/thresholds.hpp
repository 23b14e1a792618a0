#pragma once

#include <string>
#include <string_view>

namespace sextant::analysis {

/// The numbers behind findings and advice that a site may tune. docs/findings.md explains each.
struct Thresholds {
    double min_elapsed_s = 20;
    double min_samples = 10;
    double busy_cores = 0.05;
    double idle_cores = 0.005;

    double imbalance_ratio = 1.3;
    double imbalance_deviations = 5;

    double growth_min_samples = 20;
    double growth_min_mib = 32;
    double growth_min_share = 0.1;

    double phase_min_s = 10;
    double phase_min_share = 0.05;
    double phase_major_share = 0.33;
    double waiting_share = 0.1;
    double io_mib_per_s = 1;
    double io_cpu_share = 0.5;

    double low_cpu = 0.5;
    double suspect_cpu = 1.1;
    double low_gpu = 0.15;
    double waste_core_hours = 1;
    double low_memory = 0.35;
    double unused_memory_mib = 1024;
    double high_memory = 0.85;
    double low_time = 0.2;
    double unused_time_s = 1200;

    double memory_margin = 1.2;
    double time_margin = 1.5;
    double retry_factor = 2;
};

/// Applies lines of "name = number"; # starts a comment. Throws Error naming `source` and the line.
Thresholds parse_thresholds(std::string_view text, std::string_view source, Thresholds base = {});

/// A configuration file that sets every threshold to these values.
std::string format_thresholds(const Thresholds& thresholds);

}  // namespace sextant::analysis
