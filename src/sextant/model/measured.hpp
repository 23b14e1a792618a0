#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sextant::accounting {

/// What a profile or a recording offers towards a run's figures. It is small, so that every command can keep
/// one for each job. analysis/figures makes it, and chooses between it and the record.
struct Measured {
    struct Total {
        std::optional<double> value;
        bool partial = false;  ///< Some step or node is not in it.
    };

    struct Memory {
        double bytes = 0;  ///< The most that all nodes held at once.
        double node_at_least_bytes = 0;
        double node_at_most_bytes = 0;
        std::string node;
        double samples = 0;
        bool recorded = false;  ///< By `sextant record`, which leaves out file cache.
        bool counts_shared_pages_again = false;
    };

    /// The first recorded command that failed.
    struct Failure {
        std::string command;
        std::optional<std::int64_t> exit_code;
        std::optional<std::int64_t> signal;
        double at_s = 0;  ///< Since the job started.
    };

    std::optional<double> elapsed_s;
    Total cpu_s;
    Total energy_j;
    Total read_bytes;
    Total written_bytes;
    Total busy_gpus;               ///< On average.
    std::optional<Memory> memory;  ///< Unknown also if the record shows a higher peak that was not sampled.
    std::optional<Failure> failure;
    std::optional<double> queued_share;  ///< Of the time that threads were ready to run.
    std::optional<double> input_left_s;  ///< At its end, for its main input to be read to the end.
    std::int64_t most_ranks = 0;         ///< Of any one recorded srun or mpirun.
    bool is_recording = false;
    bool has_gaps = false;  ///< Part of the job is known to be missing.
    bool ran_jvm = false;
    bool hung = false;  ///< It was stopped after its work had ceased, so more time would not have helped.
};

}  // namespace sextant::accounting
