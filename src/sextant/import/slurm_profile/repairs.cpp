#include "sextant/import/slurm_profile/repairs.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "sextant/base/text/units.hpp"

namespace sextant::profile {
namespace {

using Column = std::span<double>;

Column writable(Samples& samples, FieldId id) {
    const auto index = samples.places[id];
    return index ? Column(samples.values[*index]) : Column();
}

double known_sum(std::span<const double> column) {
    double sum = 0;
    for (const double value : column) sum += std::isnan(value) ? 0 : value;
    return sum;
}

// The sysfs plugin stores bytes as packets, and packets / 65536 as MiB. That makes a packet seem
// smaller than one byte, which no real one is.
void unswap_network(Samples& samples) {
    constexpr double packets_per_stored_byte = 65536 / mib;
    const std::array packets = {writable(samples, "network_packets_in"),
                                writable(samples, "network_packets_out")};
    const std::array bytes = {writable(samples, "network_in_bytes"), writable(samples, "network_out_bytes")};
    if (packets[0].empty() || packets[1].empty() || bytes[0].empty() || bytes[1].empty()) return;
    if (known_sum(bytes[0]) + known_sum(bytes[1]) >= known_sum(packets[0]) + known_sum(packets[1])) return;
    samples.add(Caveat::network_swapped);
    for (std::size_t direction = 0; direction < 2; ++direction) {
        std::ranges::swap_ranges(packets[direction], bytes[direction]);
        for (double& value : packets[direction]) value = std::round(value * packets_per_stored_byte);
    }
}

// Counters never fall, except once when the file system is mounted again.
bool look_like_counters(std::span<const Column> columns, std::size_t rows) {
    constexpr std::size_t min_rows_for_reset = 8;
    std::size_t falls = 0;
    std::size_t idle_rows = 0;
    for (std::size_t row = 1; row < rows; ++row) {
        falls += std::ranges::any_of(columns, [&](Column column) { return column[row] < column[row - 1]; })
                     ? 1
                     : 0;
        idle_rows += std::ranges::all_of(columns, [&](Column column) { return column[row] == 0; }) ? 1 : 0;
    }
    if (idle_rows + 1 >= rows) return false;
    return falls == 0 || (falls == 1 && idle_rows <= 1 && rows >= min_rows_for_reset);
}

// Tasks have GPU fields from Slurm 23.02 on.
bool predates_gpu_fields(const Node& node) {
    return std::ranges::any_of(node.series, [](const Series& series) {
        return series.kind == SeriesKind::tasks && !find_field(*series.fields, "gpu_mem_bytes");
    });
}

// After differencing: whether the second row is what the node did before the step, not during it.
// A program's start reads a little in any case, and mistaking so small a total costs little.
bool starts_with_lifetime_total(const Node& node, Samples& samples) {
    constexpr double plausible_excess = 2;
    constexpr double start_up_bytes_per_second = 64 * mib;
    if (samples.time[1] == samples.time[0] || predates_gpu_fields(node)) return true;
    const double first_interval = samples.time[1] - samples.time[0];
    const std::array volumes = {writable(samples, "filesystem_read_bytes"),
                                writable(samples, "filesystem_write_bytes")};
    return std::ranges::any_of(volumes, [&](Column column) {
        double fastest = start_up_bytes_per_second;
        for (std::size_t row = 2; row < column.size(); ++row) {
            const double interval = std::max(1.0, samples.time[row] - samples.time[row - 1]);
            fastest = std::fmax(fastest, column[row] / interval);
        }
        return !column.empty() && column[1] > plausible_excess * fastest * first_interval;
    });
}

// Lustre fields are amounts up to Slurm 18.08.5, the node's lifetime counters after a first row of zeros
// up to 25.05, and counters since the step began from 25.11.
void difference_filesystem(const Node& node, Samples& samples) {
    std::vector<Column> columns;
    for (const FieldId id : std::initializer_list<FieldId>{"filesystem_reads", "filesystem_read_bytes",
                                                           "filesystem_writes", "filesystem_write_bytes"}) {
        if (const Column column = writable(samples, id); !column.empty()) columns.push_back(column);
    }
    if (columns.empty() || !look_like_counters(columns, samples.size())) return;
    samples.add(Caveat::filesystem_counters);
    const bool starts_at_zero = std::ranges::all_of(columns, [](Column column) { return column[0] == 0; });
    for (const Column column : columns) difference_counter(column, samples);
    if (starts_at_zero && !starts_with_lifetime_total(node, samples)) return;
    for (const Column column : columns) column[starts_at_zero ? 1 : 0] = unknown_value;
}

// Without GPU accounting Slurm never sets the GPU fields, and with it not the first row's memory.
void discard_unset_gpu_fields(Samples& samples) {
    constexpr double no_memory_reading = 17592186044415 * mib;  // (2^64 - 1) bytes, rounded down to MiB.
    constexpr double no_utilization_reading = 1e17;             // 2^64 - 1 percent.
    constexpr double max_gpu_memory = 16384 * gib;
    constexpr double max_gpus = 128;
    constexpr double min_utilization = 1e-9;  // Pointers read as doubles are far smaller.
    const Column memory = writable(samples, "gpu_mem_bytes");
    const Column utilization = writable(samples, "gpu_utilization");
    bool garbage = false;
    for (double& value : memory) {
        const bool first_of_several = &value == memory.data() && memory.size() > 1;
        if (!first_of_several && value != no_memory_reading)
            garbage |= !(value >= 0 && value < max_gpu_memory);
        if (&value == memory.data() || value == no_memory_reading) value = unknown_value;
    }
    for (double& value : utilization) {
        const bool possible = value == 0 || (value >= min_utilization && value <= max_gpus);
        const bool no_reading = value > no_utilization_reading && value < 2 * no_utilization_reading;
        garbage |= !possible && !no_reading && &value != utilization.data();
        if (!possible) value = unknown_value;
    }
    if (!garbage) return;
    samples.add(Caveat::gpu_unset);
    std::ranges::fill(memory, unknown_value);
    std::ranges::fill(utilization, unknown_value);
}

// "CPUs per Task" can understate the allocation, so a spike must also stand far out from the task's habit.
bool is_cpu_spike(const Node& node, double busiest, double mean) {
    constexpr double over_allocation = 2;
    constexpr double over_mean = 4;
    if (!node.cpus_per_task) return false;
    const auto cpus =
        static_cast<double>(*node.cpus_per_task * std::max<std::int64_t>(1, node.tasks.value_or(1)));
    return busiest > over_allocation * cpus && busiest > over_mean * mean;
}

}  // namespace

void repair_slurm_rows(const Node& node, const Series& series, bool holds_amounts, Samples& samples) {
    if (series.kind == SeriesKind::tasks) discard_unset_gpu_fields(samples);
    // Slurm has no way to say "unknown", so outside the GPU fields even a NaN is a fault.
    for (const std::size_t index : samples.unchecked) {
        const auto id = (*samples.fields)[index].id;
        if (id != FieldId("gpu_mem_bytes") && id != FieldId("gpu_utilization"))
            samples.add(Caveat::impossible_value);
    }
    discard_impossible_values(samples);
    if (series.kind == SeriesKind::network) unswap_network(samples);
    if (series.kind == SeriesKind::filesystem && !holds_amounts) difference_filesystem(node, samples);
}

void settle_task_values(const Node& node, Repeats repeats, Samples& samples) {
    const Column cpu = writable(samples, "cpu_s");
    const Column utilization = writable(samples, "cpu_utilization");
    const bool recompute = repeats == Repeats::fold && !cpu.empty();
    double busiest = 0;
    double sum = 0;
    for (std::size_t row = 0; row < utilization.size(); ++row) {
        const double interval = row == 0 ? 0 : samples.time[row] - samples.time[row - 1];
        if (interval == 0) {
            utilization[row] = unknown_value;
            continue;
        }
        if (recompute) utilization[row] = cpu[row] / interval;
        busiest = std::max(busiest, utilization[row]);
        sum += utilization[row];
    }
    if (is_cpu_spike(node, busiest, sum / static_cast<double>(std::max<std::size_t>(1, samples.size())))) {
        samples.add(Caveat::cpu_spike);
    }
    if (repeats == Repeats::keep) return;
    for (const Column memory : {writable(samples, "rss_bytes"), writable(samples, "vm_bytes")}) {
        for (std::size_t row = memory.size(); row > 0 && memory[row - 1] == 0; --row)
            memory[row - 1] = unknown_value;
    }
}

}  // namespace sextant::profile
