#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sextant/options.hpp"

namespace sextant::api {

/// One table of samples: a task's, or a node's Energy, Network or Filesystem.
struct Series {
    std::string step;  ///< "0", "batch", "extern" or "interactive".
    std::string node;
    std::string name;  ///< "Tasks", "Energy", "Network" or "Filesystem".
    std::optional<std::int64_t> rank;
    std::vector<std::int64_t> time;  ///< Strictly increasing.
    /// By the column names of `sextant extract`, such as "cpu_s" and "rss_bytes". NaN is unknown.
    std::map<std::string, std::vector<double>> columns;
};

/// What one step used.
struct StepUsage {
    std::string step;
    std::vector<std::string> nodes;
    std::int64_t tasks = 0;
    std::optional<double> elapsed_s;
    std::optional<double> cpu_s;
    std::optional<double> mem_peak_bytes;  ///< The largest sum over its tasks at one moment.
    std::optional<double> read_bytes;
    std::optional<double> write_bytes;
    std::optional<double> energy_j;
};

/// The Slurm profile of one job, in any layout. Samples stay on disk until they are asked for.
class SEXTANT_API Profile {
public:
    /// `inputs` are merged files, node-step files or folders. `raw_id` is needed if they hold several jobs.
    explicit Profile(const std::vector<std::string>& inputs, const std::string& raw_id = {},
                     const Options& options = {});

    /// Empty if no file's name gives it.
    [[nodiscard]] const std::string& raw_id() const;
    /// Reads all samples.
    [[nodiscard]] std::vector<StepUsage> steps() const;
    /// Reads all samples, and shows each series in order of step, node and rank: one at a time, from any
    /// thread.
    void for_each_series(const std::function<void(const Series&)>& visit) const;

    struct State;
    /// For the library's own use.
    [[nodiscard]] const State& state() const { return *state_; }

private:
    std::shared_ptr<const State> state_;
};

}  // namespace sextant::api
