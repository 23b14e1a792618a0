#pragma once

#include <map>
#include <string>
#include <tuple>

#include "sextant/analysis/stacks/selection.hpp"

// Time by function, for setting two selections side by side. The rows of hot_spots.hpp would not do, as they
// depend on what else is in the selection.

namespace sextant::analysis {

/// The innermost function that is the user's own, with the libraries that it calls; where there is none, the
/// innermost. A call that a script makes at its top level is one of its own, as is each call that waits.
struct FunctionUse : Weight {
    profile::Frame frame;  ///< At its hottest line.
    bool waits = false;    ///< It is in MPI or the OpenMP runtime.
};

struct FunctionUses : Weight {
    using Key = std::tuple<std::string, std::string>;  ///< The same in every recording.

    std::map<Key, FunctionUse> functions;
    Weight work;  ///< Of those that do not wait.

    /// Zero if it was never sampled.
    [[nodiscard]] Weight of(const Key& key) const;
    /// Of a function's time, from sampling alone. What was never seen may just have been missed.
    [[nodiscard]] double variance(const Key& key) const;
};

FunctionUses function_uses(const profile::Stacks& stacks, const StackSelection& selection);

/// Of a difference that counts as real. Many functions are tried, so it is more than the usual two.
inline constexpr double deviations_beyond_noise = 3.5;

/// "refine (mesh.c:40)", "dgemm_kernel (libopenblas.so.0)": short, and safe to print.
std::string describe_function(const profile::Frame& frame);
/// What that has in brackets.
std::string describe_home(const profile::Frame& frame);

}  // namespace sextant::analysis
