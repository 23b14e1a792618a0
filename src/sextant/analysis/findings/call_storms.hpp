#pragma once

#include "sextant/analysis/findings/rule.hpp"

// What small_io and metadata_storm share.
namespace sextant::analysis {

/// A finding without words, and the call that it is most likely about.
struct FoundStorm {
    Finding finding;
    profile::CallSite main;
    /// Its path, or the folder that most of its paths share; empty if they share none.
    std::string path;
    bool is_folder = false;
    std::string cost;  ///< A sentence, with a blank before it.
};

/// Nothing unless calls of this kind took `min_share` of the job's time on CPUs and blocked on storage.
std::optional<FoundStorm> find_storm(const JobReport& report, profile::CallKind kind, double min_share);

/// "1,200,000" of 1,234,567.
std::string describe_rate(double per_s);

}  // namespace sextant::analysis
