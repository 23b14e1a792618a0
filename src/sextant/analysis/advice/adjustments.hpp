#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "sextant/analysis/advice/amounts.hpp"

// The part of the rule that was chosen by replaying real histories. With n completed runs, and s the standard
// deviation of their logarithms up to 1:
//
//                   time                                        memory
//   many_runs       margin * sqrt(5/n), down to a quarter       margin * 5/n, likewise
//   spread          margin + 2.5 s/sqrt(n)                      margin + s/sqrt(n)
//   spare           + 5 s^2 core-hours                          + 1.25 sqrt(s) GiB
//   larger_request  400 s core-hours more are left uncut
//   deepest_cut     at least 1/12 of the recent requests        1/6, and 500 MiB
//   ten_minutes     at least 10 minutes
//
// `advise --replay --without NAME` shows what each is worth.
namespace sextant::analysis {

/// An amount to request, in seconds or bytes, as the adjustments shape it.
struct Estimate {
    const Amounts& seen;
    std::optional<double> request;
    double cpus = 1;
    double need = 0;      ///< The most that a run needed.
    double margin = 0;    ///< As a share of that.
    double spare = 0;     ///< Added to it.
    double at_least = 0;  ///< Stands in for the need with its margin, if it is more.
    double floor = 0;     ///< No cut goes below it. It raises no request.

    [[nodiscard]] double amount() const { return std::max(need * (1 + margin), at_least) + spare; }
};

using AdjustmentNames = std::vector<std::string>;

AdjustmentNames adjustment_names();

void adjust_time(Estimate& time, const AdjustmentNames& without);
void adjust_memory(Estimate& memory, const AdjustmentNames& without);

}  // namespace sextant::analysis
