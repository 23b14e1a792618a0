#include "sextant/model/samples.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

namespace sextant::profile {
namespace {

constexpr double latest_plausible_epoch = 0x1p33;  // The year 2242.

// In base units: far above any real machine, and below what a wrapped counter or stray pointer gives.
double plausible_limit(const Field& field) {
    switch (field.unit) {
        case table::Unit::bytes:
            return field.kind == FieldKind::level ? 0x1p52 : 0x1p62;
        case table::Unit::seconds:
            return 1e9;
        case table::Unit::fraction:
        case table::Unit::watts:
            return 1e7;
        case table::Unit::joules:
            return 1e13;
        default:
            return 0x1p60;
    }
}

double stored_value(const RawTable& raw, const Field& field, std::size_t row, std::size_t index) {
    return field.is_real ? raw.real(row, index)
                         : static_cast<double>(static_cast<std::int64_t>(raw.integer(row, index)));
}

// The hottest loop of an extraction. Fills `values` from row `first` on, and returns whether all are
// plausible.
template <typename Stored>
bool load_scaled(const RawTable& raw, std::size_t index, std::size_t first, double scale, double limit,
                 std::span<double> values) {
    const std::size_t stride = 8 * raw.width;
    const std::size_t count = values.size();
    const std::byte* cell = raw.cells.data() + (first * stride) + (8 * index);
    // As unsigned bits, negative numbers and NaN are above every limit.
    std::uint64_t highest = 0;
#pragma GCC unroll 4
    for (std::size_t row = 0; row < count; ++row) {
        std::uint64_t bits = 0;
        std::memcpy(&bits, cell + (row * stride), sizeof bits);
        values[row] = static_cast<double>(std::bit_cast<Stored>(bits)) * scale;
        highest = std::max(highest, bits);
    }
    const double largest = static_cast<double>(std::bit_cast<Stored>(highest)) * scale;
    return std::bit_cast<std::uint64_t>(largest) < std::bit_cast<std::uint64_t>(limit);
}

bool load_values(const RawTable& raw, const Field& field, std::size_t index, std::size_t first,
                 std::span<double> values) {
    if (field.kind == FieldKind::unknown) {
        for (std::size_t row = first; double& value : values) {
            value = field.is_real ? raw.real(row, index) : static_cast<double>(raw.integer(row, index));
            if (!std::isfinite(value)) value = unknown_value;
            ++row;
        }
        return true;
    }
    // Percentages are divided: 7 / 100 prints as 0.07, and 7 * 0.01 does not.
    const bool divided = field.scale < 1;
    const double scale = divided ? 1 : field.scale;
    const double limit = plausible_limit(field);
    const bool plausible = field.is_real ? load_scaled<double>(raw, index, first, scale, limit, values)
                                         : load_scaled<std::int64_t>(raw, index, first, scale, limit, values);
    if (divided) {
        for (const double divisor = 1 / field.scale; double& value : values) value /= divisor;
    }
    return plausible;
}

void load_columns(const RawTable& raw, Samples& samples) {
    constexpr std::size_t tile_rows = 128;  // They stay in the first-level cache from column to column.
    const FieldList& fields = *samples.fields;
    const std::size_t rows = raw.rows();
    for (std::size_t index = 0; index < fields.size(); ++index)
        samples.values[index].resize(fields[index].kind == FieldKind::clock ? 0 : rows);
    for (std::size_t first = 0; first < rows; first += tile_rows) {
        for (std::size_t index = 0; index < fields.size(); ++index) {
            if (fields[index].kind == FieldKind::clock) continue;
            const auto tile =
                std::span(samples.values[index]).subspan(first, std::min(tile_rows, rows - first));
            if (!load_values(raw, fields[index], index, first, tile) &&
                std::ranges::count(samples.unchecked, index) == 0)
                samples.unchecked.push_back(index);
        }
    }
}

void load_times(const RawTable& raw, Samples& samples) {
    const FieldList& fields = *samples.fields;
    const auto epoch_field = samples.places["epoch_s"];
    const auto elapsed_field = samples.places["elapsed_s"];
    if (!epoch_field || !elapsed_field) throw std::logic_error("a series has no clock");
    const std::size_t epoch = *epoch_field;
    const std::size_t elapsed = *elapsed_field;
    const std::size_t rows = raw.rows();
    const auto plausible = [](double time) { return time >= 0 && time < latest_plausible_epoch; };
    samples.time.resize(rows);
    std::size_t first = 0;
    while (first < rows && !plausible(stored_value(raw, fields[epoch], first, epoch))) ++first;
    FineInstant previous = 0;
    samples.start = 0;
    if (first < rows) {
        previous = stored_value(raw, fields[epoch], first, epoch);
        const double offset = stored_value(raw, fields[elapsed], first, elapsed);
        samples.start = previous - (plausible(offset) ? offset : 0);
    }
    load_values(raw, fields[epoch], epoch, 0, samples.time);
    bool disordered = false;
    for (FineInstant& time : samples.time) {
        if (time >= previous && time < latest_plausible_epoch) {
            previous = time;
        } else {
            time = previous;
            disordered = true;
        }
    }
    if (disordered) samples.add(Caveat::time_disorder);
}

double combine_repeat(FieldKind kind, double earlier, double later) {
    if (std::isnan(earlier) || std::isnan(later)) return std::isnan(earlier) ? later : earlier;
    if (kind == FieldKind::amount || kind == FieldKind::counter) return earlier + later;
    if (kind == FieldKind::level) return std::max(earlier, later);
    return kind == FieldKind::running_mean ? later : earlier;
}

void fold_repeats(Samples& samples) {
    std::vector<FineInstant>& time = samples.time;
    const auto first_repeat = std::adjacent_find(time.begin(), time.end());
    if (first_repeat == time.end()) return;
    const auto from = static_cast<std::size_t>(first_repeat - time.begin());
    for (std::size_t index = 0; index < samples.values.size(); ++index) {
        std::vector<double>& column = samples.values[index];
        if (column.empty()) continue;
        std::size_t kept = from;
        for (std::size_t row = from + 1; row < time.size(); ++row) {
            if (time[row] == time[row - 1]) {
                column[kept] = combine_repeat((*samples.fields)[index].kind, column[kept], column[row]);
            } else {
                column[++kept] = column[row];
            }
        }
        column.resize(kept + 1);
    }
    time.erase(std::unique(first_repeat, time.end()), time.end());
}

// A sensor called Node measures all of it. Otherwise each measures a part.
void sum_power_sensors(Samples& samples) {
    samples.node_power.clear();
    if (samples.places["power_w"]) return;
    for (std::size_t index = 0; index < samples.values.size(); ++index) {
        const Field& field = (*samples.fields)[index];
        if (field.kind != FieldKind::power || field.id) continue;
        if (field.key == "node_power_w") {
            samples.node_power = samples.values[index];
            return;
        }
        samples.node_power.resize(samples.size());
        for (std::size_t row = 0; row < samples.size(); ++row)
            samples.node_power[row] += samples.values[index][row];
    }
}

}  // namespace

void Samples::set_fields(const FieldList& list) {
    fields = &list;
    values.resize(list.size());
    places = {};
    for (std::uint32_t index = 0; index < list.size(); ++index) {
        const auto id = list[index].id;
        if (id && !places[*id]) places[*id] = index;
    }
}

std::span<const double> Samples::operator[](FieldId id) const {
    if (const auto index = places[id]) return values[*index];
    return id == "power_w" ? node_power : std::span<const double>();
}

void discard_impossible_values(Samples& samples) {
    for (const std::size_t index : samples.unchecked) {
        const double limit = plausible_limit((*samples.fields)[index]);
        for (double& value : samples.values[index]) {
            if (std::isnan(value) || (value >= 0 && value < limit)) continue;
            value = unknown_value;
            samples.add(Caveat::impossible_value);
        }
    }
    samples.unchecked.clear();
}

void difference_counter(std::span<double> column, Samples& samples) {
    double previous = 0;
    for (double& value : column) {
        if (std::isnan(value)) continue;
        const double reading = value;
        // A task that has exited reads as 0, which is nothing to remark on.
        if (reading < previous && reading > 0) samples.add(Caveat::counter_reset);
        if (reading >= previous) value -= previous;
        previous = reading;
    }
}

void clean(const SeriesRef& where, const RawTable& raw, Repeats repeats, Samples& samples) {
    samples.set_fields(*where.series->fields);
    samples.caveats.reset();
    samples.unchecked.clear();
    load_times(raw, samples);
    load_columns(raw, samples);
    where.node->source->repair_rows(where, samples);
    discard_impossible_values(samples);
    for (std::size_t index = 0; index < samples.values.size(); ++index) {
        if ((*samples.fields)[index].kind == FieldKind::counter)
            difference_counter(samples.values[index], samples);
    }
    if (repeats == Repeats::fold) fold_repeats(samples);
    where.node->source->repair_cleaned(where, repeats, samples);
    sum_power_sensors(samples);
}

void report_caveats(const SeriesRef& where, Caveats caveats, Diagnostics& diagnostics) {
    using Level = Diagnostics::Level;
    // In the order of Caveat.
    constexpr std::array<std::pair<Level, std::string_view>, caveat_count> messages = {{
        {Level::warning,
         "Slurm's sysfs plugin swapped bytes and packets; they are swapped back, but Slurm 26.05 has been "
         "seen to "
         "record twice the real traffic"},
        {Level::note,
         "the Lustre fields are running counters; they are differenced into amounts per interval"},
        {Level::warning, "the GPU fields hold leftover memory, not readings; they are given as unknown"},
        {Level::warning, "impossible values are given as unknown and left out of totals"},
        {Level::warning, "a running counter fell, and is taken to have restarted from 0"},
        {Level::warning, "a time is absurd or runs backwards; its row is given the time before it"},
        {Level::warning,
         "one interval has more CPU time than the node's tasks were given CPUs for; it is kept"},
    }};
    for (std::size_t index = 0; index < caveat_count; ++index) {
        if (!caveats[index]) continue;
        const auto& [level, message] = messages[index];
        diagnostics.once(level, message, fmt::format("{} (first in {})", message, describe(where)));
    }
}

}  // namespace sextant::profile
