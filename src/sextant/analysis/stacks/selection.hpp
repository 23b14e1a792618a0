#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "sextant/model/stacks.hpp"

namespace sextant::analysis {

using OwnerTest = std::function<bool(const profile::StackOwner&)>;

/// Without `launch`, in every srun or mpirun.
OwnerTest only_rank(std::int64_t rank, std::optional<std::int64_t> launch = {});

/// Whose stacks, and when. An empty member selects all.
struct StackFilter {
    OwnerTest owners;
    std::vector<profile::Period> periods;  ///< Unix times; disjoint.
};

/// Samples are fractional where a window counts in part.
struct Weight {
    double value = 0;
    double samples = 0;

    Weight& operator+=(const Weight& other) {
        value += other.value;
        samples += other.samples;
        return *this;
    }
};

struct WeightedStack : Weight {
    std::uint32_t stack = 0;
};

/// Its own weight is the sum of its stacks'.
struct StackSelection : Weight {
    std::vector<WeightedStack> stacks;  ///< Each once, in order of index.
    /// How much of it was sampled within the periods. A window that straddles an end counts in proportion,
    /// but brings along what ran outside: where this is low, the stacks are mostly of other times.
    double inside_share = 1;
};

/// Calls `visit` with each window that passes, and the part of its length that lies in the periods.
void visit_windows(const profile::Stacks& stacks, const StackFilter& filter,
                   const std::function<void(const profile::StackWindow&, double)>& visit);

/// Takes time in proportion to all of the job's stacks, so do not call it for each of many ranks.
StackSelection select_stacks(const profile::Stacks& stacks, const StackFilter& filter = {});

/// Outermost first.
std::vector<std::uint32_t> frames_of(const profile::Stacks& stacks, std::uint32_t stack);

}  // namespace sextant::analysis
