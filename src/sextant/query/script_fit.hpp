#pragma once

#include <string>
#include <vector>

#include "sextant/model/script_settings.hpp"

// How far a request can fall before the script's own commands no longer fit it.
namespace sextant::query {

struct ScriptFloor {
    double amount = 0;                 ///< 0 if nothing holds the cut back. At most what the job has.
    std::vector<std::string> reasons;  ///< Clauses: "line 8 has --threads 16".
};

/// Reads the script again for each amount that it tries, so that whatever follows Slurm's variables does.
class ScriptFit {
public:
    ScriptFit(std::string script, const batch::Allocation& held, const batch::Allocation& used);

    /// The least amount that fits, if `wanted` does not.
    [[nodiscard]] ScriptFloor floor_of(batch::Resource resource, double wanted) const;
    /// Whether the script gives a JVM a heap limit.
    [[nodiscard]] bool sets_heap() const;

private:
    [[nodiscard]] batch::ScriptSettings read_with(batch::Resource resource, double amount) const;

    std::string script_;
    batch::Allocation held_;  ///< Before the cut.
    batch::Allocation used_;  ///< By the runs.
    batch::ScriptSettings before_;
};

}  // namespace sextant::query
