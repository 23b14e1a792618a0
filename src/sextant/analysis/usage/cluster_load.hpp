#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "sextant/analysis/usage/sinks.hpp"
#include "sextant/analysis/usage/split.hpp"

namespace sextant::analysis {

/// The mean number of CPUs and GPUs in use between each two edges. A curve is empty if it is unknown.
struct Load {
    std::vector<Instant> edges;
    std::vector<double> allocated_cpus;
    std::vector<double> used_cpus;
    std::vector<double> allocated_gpus;
};

/// The jobs that the totals count, by their CPUs.
struct JobSizes {
    std::vector<std::uint64_t> counts;  ///< Up to 1, 2, 4, 8 and so on.
    std::uint64_t unknown = 0;
};

class LoadMeter final : public SerialSink {
public:
    LoadMeter(const UsageQuery& query, unsigned threads);

    [[nodiscard]] Load load() const;
    [[nodiscard]] const JobSizes& sizes() const { return sizes_; }

private:
    static constexpr std::int64_t max_intervals = 800;

    /// The steps of one curve within one interval.
    struct Steps {
        double sum = 0;
        double delay_s = 0;  ///< The sum of each step times its time since the interval began.
    };
    using Intervals = std::map<std::int64_t, std::array<Steps, 3>>;

    void add(std::span<const accounting::Job> jobs) override;
    void add_run(const accounting::Run& run);
    void add_size(const accounting::Job& job);
    void double_intervals();

    UsageQuery window_;
    RunSplitter splitter_;
    std::optional<HeldSpan> span_;
    int width_bits_ = 0;  ///< Intervals are a power of two long, and double as the span grows.
    Intervals intervals_;
    std::array<bool, 3> known_{};
    JobSizes sizes_;
};

}  // namespace sextant::analysis
