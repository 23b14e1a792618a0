#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/analysis/report/job_report.hpp"

namespace sextant::analysis {

/// Why a run's time may not be what its size gives.
enum class RunDoubt { none, unfinished, partial, waited };

/// "unfinished", "partial", "waited"; empty for none.
std::string_view doubt_name(RunDoubt doubt);

struct ComparedRun {
    const JobReport* report = nullptr;
    std::string letter;  ///< "A"
    std::string input;   ///< As it was named.
    std::optional<double> ranks;
    std::optional<double> threads;  ///< That worked, in each rank.
    std::optional<double> size;
    std::optional<double> cpus;  ///< That it held, or else could keep busy.
    std::optional<double> elapsed_s;
    std::optional<double> core_s;
    std::optional<double> mpi_share;     ///< Of its ranks' CPU time.
    std::optional<double> queued_share;  ///< Of the time that its threads were ready to run.
    std::optional<double> speedup;       ///< Against the smallest run, as is the next.
    std::optional<double> efficiency;
    RunDoubt doubt = RunDoubt::none;
    std::string remark;       ///< The doubt as a sentence.
    bool lacks_part = false;  ///< Its recording does.
    bool is_best = false;
};

struct ComparedRuns {
    std::vector<ComparedRun> runs;  ///< In the order given.
    std::string unit = "CPU";       ///< Of the sizes; or "GPU".
    std::vector<std::string> notes;
};

/// A run's size is its GPUs if those differ, or else its allocated CPUs. Where it had no allocation of its
/// own, or all in a study had the same, it is what it ran: ranks times working threads.
ComparedRuns size_up(std::span<const JobReport* const> reports, std::span<const std::string> inputs);

}  // namespace sextant::analysis
