#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/model/scan.hpp"

namespace sextant::profile {

/// What a step, a node or the whole job used. What was not recorded is unknown.
struct Usage {
    std::optional<Instant> start;
    std::optional<Instant> end;  ///< The last sample.
    std::optional<double> cpu_s;
    std::optional<double> mem_peak_bytes;  ///< The largest sum over tasks at one moment.
    std::optional<double> read_bytes;
    std::optional<double> write_bytes;
    // From node-wide series, in which each second of a node counts once however many steps recorded it.
    std::optional<double> energy_j;
    std::optional<double> network_in_bytes;
    std::optional<double> network_out_bytes;
    std::optional<double> filesystem_read_bytes;
    std::optional<double> filesystem_write_bytes;

    [[nodiscard]] std::optional<double> elapsed_s() const;
};

struct StepSummary {
    StepId id;
    bool from_earlier_run = false;
    std::vector<std::string> nodes;
    std::vector<std::string> outlived_nodes;  ///< Of an earlier run, and left out of the rest.
    std::int64_t tasks = 0;
    std::optional<std::int64_t> cpus;  ///< Tasks times the step's CPUs per task.
    Usage usage;
    Caveats caveats;
};

struct NodeSummary {
    std::string name;
    Usage usage;
};

/// `nodes` and `usage` leave out steps from an earlier run of a requeued job.
struct Summary {
    std::vector<StepSummary> steps;
    std::vector<NodeSummary> nodes;  ///< In natural order.
    Usage usage;
};

/// Reads the whole profile once. An observer can build its own view in the same pass.
Summary summarise(const Profile& profile, const Context& context, const SampleObserver& observer = {});

}  // namespace sextant::profile
