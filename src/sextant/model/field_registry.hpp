#pragma once

#include <array>
#include <string_view>

#include "sextant/base/text/units.hpp"
#include "sextant/table/column.hpp"

// Every sampled field that Sextant understands. Extracts, totals, charts and the export all follow this list.
namespace sextant::profile {

enum class SeriesKind { tasks, energy, network, filesystem, gpus, processes, other };

/// How a field is totalled.
enum class FieldKind {
    clock,         ///< The time of the sample.
    level,         ///< True at the moment of the sample.
    amount,        ///< What happened since the previous sample.
    counter,       ///< Recorded as a running total; cleaning turns it into amounts.
    rate,          ///< A mean over the interval before the sample.
    power,         ///< A rate whose integral is energy.
    running_mean,  ///< A mean since the start, so that only the last value counts.
    unknown,       ///< Never summed over time.
};

struct FieldEntry {
    /// Where Slurm's profiles have it. They store no units, which are the same in every version.
    struct InSlurm {
        SeriesKind series = SeriesKind::other;
        std::string_view name;
        std::string_view unit;
        double scale = 1;      ///< From that unit to ours.
        std::string_view key;  ///< Its column in an extract of that series, if not the entry's name.
    };
    /// A figure of each node, step and job: the sum of an amount, or the peak of a level's sum.
    struct Total {
        std::string_view name;
        std::string_view heading;
        std::string_view meaning;
    };
    /// A curve of the whole job, per second for an amount. Fields with the same place share a chart; a
    /// comparison of jobs draws them apart, under the headings of their totals.
    struct Chart {
        int place = 0;  ///< From the top.
        std::string_view title;
        std::string_view curve;  ///< Empty to draw the mean beside the peak.
        bool hide_zero = false;  ///< For hardware that most jobs never touch.
    };

    std::string_view name;  ///< Its key in totals and timelines, and its column in the export.
    FieldKind kind = FieldKind::unknown;
    table::Unit unit = table::Unit::none;
    std::string_view meaning;
    InSlurm slurm;
    Total total;
    Chart chart;
    bool by_rank = false;     ///< The timeline also keeps each task's curve.
    bool looks_back = false;  ///< A level that describes the interval before its sample.
    bool exported = true;
};

// clang-format off
inline constexpr auto field_registry = [] {
    using enum FieldKind;
    using table::Unit;
    using Of = SeriesKind;
    return std::to_array<FieldEntry>({
        {.name = "elapsed_s", .kind = clock, .unit = Unit::seconds, .meaning = "Time since the step began on this node",
         .slurm = {Of::other, "ElapsedTime", "s"}, .exported = false},
        {.name = "epoch_s", .kind = clock, .meaning = "Unix time",
         .slurm = {Of::other, "EpochTime", "s"}, .exported = false},
        {.name = "cpu_frequency", .kind = running_mean, .unit = Unit::count, .meaning = "Mean clock since the start; unreliable",
         .slurm = {Of::tasks, "CPUFrequency", "MHz or kHz"}, .exported = false},
        {.name = "cpu_s", .kind = amount, .unit = Unit::seconds, .meaning = "User and system CPU time",
         .slurm = {Of::tasks, "CPUTime", "s"},
         .total = {"cpu_s", "CPU time", "CPU time used"},
         .chart = {10, "CPUs busy"}, .by_rank = true},
        {.name = "cpu_utilization", .kind = rate, .unit = Unit::fraction, .meaning = "Cores kept busy",
         .slurm = {Of::tasks, "CPUUtilization", "% of a core", 0.01}},
        {.name = "rss_bytes", .kind = level, .unit = Unit::bytes, .meaning = "Resident memory",
         .slurm = {Of::tasks, "RSS", "KiB", kib},
         .total = {"mem_peak_bytes", "Peak mem", "The most that the job's tasks held at once"},
         .chart = {20, "Memory", "whole job"}, .by_rank = true},
        {.name = "vm_bytes", .kind = level, .unit = Unit::bytes, .meaning = "Virtual memory",
         .slurm = {Of::tasks, "VMSize", "KiB", kib}},
        {.name = "major_faults", .kind = counter, .unit = Unit::count, .meaning = "Major page faults",
         .slurm = {Of::tasks, "Pages", "faults"}},
        {.name = "read_bytes", .kind = amount, .unit = Unit::bytes, .meaning = "Data passed to read calls",
         .slurm = {Of::tasks, "ReadMB", "MiB", mib},
         .total = {"read_bytes", "Read", "Read by the job's tasks"},
         .chart = {40, "I/O", "read"}, .by_rank = true},
        {.name = "write_bytes", .kind = amount, .unit = Unit::bytes, .meaning = "Data passed to write calls",
         .slurm = {Of::tasks, "WriteMB", "MiB", mib},
         .total = {"written_bytes", "Written", "Written by the job's tasks"},
         .chart = {40, "I/O", "written"}, .by_rank = true},
        {.name = "gpu_utilization", .kind = level, .unit = Unit::fraction, .meaning = "GPUs kept busy",
         .slurm = {Of::tasks, "GPUUtilization", "%", 0.01},
         .chart = {30, "GPUs busy", {}, true}, .looks_back = true},
        {.name = "gpu_mem_bytes", .kind = level, .unit = Unit::bytes, .meaning = "GPU memory in use",
         .slurm = {Of::tasks, "GPUMemMB", "MiB", mib},
         .total = {"gpu_mem_peak_bytes", "Peak GPU mem", "The most GPU memory held at once"},
         .chart = {35, "GPU memory", "whole job", true}},
        {.name = "power_w", .kind = power, .unit = Unit::watts, .meaning = "Power of the node",
         .slurm = {Of::energy, "Power", "W"},
         .chart = {70, "Power", "whole nodes"}},
        {.name = "energy_j", .kind = amount, .unit = Unit::joules, .meaning = "Energy used by the node",
         .slurm = {Of::energy, "Energy", "J"},
         .total = {"energy_j", "Energy", "Used by the whole node"}},
        {.name = "network_in_bytes", .kind = amount, .unit = Unit::bytes, .meaning = "Data received by the node",
         .slurm = {Of::network, "InMB", "MiB", mib, "in_bytes"},
         .total = {"network_in_bytes", "Net in", "Received by the whole nodes"}},
        {.name = "network_out_bytes", .kind = amount, .unit = Unit::bytes, .meaning = "Data sent by the node",
         .slurm = {Of::network, "OutMB", "MiB", mib, "out_bytes"},
         .total = {"network_out_bytes", "Net out", "Sent by the whole nodes"},
         .chart = {60, "Network", "sent by the nodes"}},
        {.name = "network_packets_in", .kind = amount, .unit = Unit::count, .meaning = "Packets received by the node",
         .slurm = {Of::network, "PacketsIn", "packets", 1, "packets_in"}},
        {.name = "network_packets_out", .kind = amount, .unit = Unit::count, .meaning = "Packets sent by the node",
         .slurm = {Of::network, "PacketsOut", "packets", 1, "packets_out"}},
        {.name = "filesystem_read_bytes", .kind = amount, .unit = Unit::bytes, .meaning = "Data read from Lustre by the node",
         .slurm = {Of::filesystem, "ReadMB", "MiB", mib, "read_bytes"},
         .total = {"filesystem_read_bytes", "Lustre read", "Read from Lustre by the whole nodes"},
         .chart = {50, "Lustre", "read by the nodes", true}},
        {.name = "filesystem_write_bytes", .kind = amount, .unit = Unit::bytes, .meaning = "Data written to Lustre by the node",
         .slurm = {Of::filesystem, "WriteMB", "MiB", mib, "write_bytes"},
         .total = {"filesystem_written_bytes", "Lustre written", "Written to Lustre by the whole nodes"},
         .chart = {50, "Lustre", "written by the nodes", true}},
        {.name = "filesystem_reads", .kind = amount, .unit = Unit::count, .meaning = "Lustre reads by the node",
         .slurm = {Of::filesystem, "Reads", "calls", 1, "reads"}},
        {.name = "filesystem_writes", .kind = amount, .unit = Unit::count, .meaning = "Lustre writes by the node",
         .slurm = {Of::filesystem, "Writes", "calls", 1, "writes"}},

        // Only a recording has these.
        {.name = "useful_cpu_s", .kind = amount, .unit = Unit::seconds, .meaning = "CPU time outside MPI and the OpenMP runtime",
         .exported = false},
        {.name = "queued_s", .kind = amount, .unit = Unit::seconds, .meaning = "Time that threads waited for a CPU",
         .exported = false},
        {.name = "summed_rss_bytes", .kind = level, .unit = Unit::bytes, .meaning = "Sum of resident sets, as Slurm counts memory",
         .exported = false},
        {.name = "gpu_power_w", .kind = rate, .unit = Unit::watts, .meaning = "Power of the GPU",
         .chart = {37, "GPU power", "whole job", true}, .exported = false},
    });
}();
// clang-format on

}  // namespace sextant::profile
