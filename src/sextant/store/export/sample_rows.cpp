#include "sextant/store/export/sample_rows.hpp"

#include <algorithm>
#include <array>

#include "sextant/model/scan.hpp"
#include "sextant/model/selection.hpp"
#include "sextant/table/json.hpp"

namespace sextant::store {
namespace {

using profile::SeriesKind;
using table::Type;

/// A column that holds one field of one kind of series.
struct Measure {
    SeriesKind series;
    std::string_view field;
    std::string_view name;
    Type type;
    std::string_view meaning;
};

// clang-format off
constexpr std::array measures = std::to_array<Measure>({
    {SeriesKind::tasks, "cpu_s", "cpu_s", Type::real, "CPU time of the task in the interval"},
    {SeriesKind::tasks, "cpu_utilization", "cpu_utilization", Type::real, "Cores that the task kept busy; 1 is one core"},
    {SeriesKind::tasks, "rss_bytes", "rss_bytes", Type::integer, "Resident memory of the task"},
    {SeriesKind::tasks, "vm_bytes", "vm_bytes", Type::integer, "Virtual memory of the task"},
    {SeriesKind::tasks, "major_faults", "major_faults", Type::integer, "Major page faults in the interval"},
    {SeriesKind::tasks, "read_bytes", "read_bytes", Type::real, "Read by the task in the interval"},
    {SeriesKind::tasks, "write_bytes", "write_bytes", Type::real, "Written by the task in the interval"},
    {SeriesKind::tasks, "gpu_utilization", "gpu_utilization", Type::real, "GPUs that the task kept busy; 1 is one GPU"},
    {SeriesKind::tasks, "gpu_mem_bytes", "gpu_mem_bytes", Type::integer, "GPU memory of the task"},
    {SeriesKind::energy, "power_w", "power_w", Type::real, "Power of the node"},
    {SeriesKind::energy, "energy_j", "energy_j", Type::real, "Energy of the node in the interval, where the plugin records it"},
    {SeriesKind::network, "in_bytes", "network_in_bytes", Type::real, "Received by the node in the interval"},
    {SeriesKind::network, "out_bytes", "network_out_bytes", Type::real, "Sent by the node in the interval"},
    {SeriesKind::network, "packets_in", "network_packets_in", Type::integer, "Packets received in the interval"},
    {SeriesKind::network, "packets_out", "network_packets_out", Type::integer, "Packets sent in the interval"},
    {SeriesKind::filesystem, "read_bytes", "filesystem_read_bytes", Type::real, "Read from Lustre by the node in the interval"},
    {SeriesKind::filesystem, "write_bytes", "filesystem_write_bytes", Type::real, "Written to Lustre by the node in the interval"},
    {SeriesKind::filesystem, "reads", "filesystem_reads", Type::integer, "Lustre read calls in the interval"},
    {SeriesKind::filesystem, "writes", "filesystem_writes", Type::integer, "Lustre write calls in the interval"},
});
// clang-format on

/// Writes the rows of one series.
class SeriesRows {
public:
    SeriesRows(const Entry& entry, const profile::SeriesRef& where, const profile::Samples& samples)
        : entry_(entry),
          where_(where),
          samples_(samples),
          raw_id_(entry.raw_id ? std::to_string(*entry.raw_id) : ""),
          step_(where.step->id.name()) {
        const SeriesKind kind = where.series->kind;
        for (std::size_t index = 0; index < measures.size(); ++index) {
            const Measure& measure = measures[index];
            if (measure.series != kind) continue;
            values_[index] =
                measure.field == "power_w" ? samples.node_power() : samples.column(measure.field);
        }
        for (std::size_t index = 0; index < samples.values.size(); ++index) {
            const std::string& key = (*samples.fields)[index].key;
            const auto holds = [&](const Measure& measure) {
                return measure.series == kind && measure.field == key;
            };
            if (!samples.values[index].empty() && std::ranges::none_of(measures, holds))
                others_.push_back(index);
        }
    }

    void add(table::Batch& batch, std::size_t row) {
        std::size_t next = 0;
        const auto push = [&](const table::Cell& cell) { batch.column(next++).push(cell); };
        const Instant time = samples_.time[row];
        push(std::string_view(entry_.key));
        push(raw_id_.empty() ? table::Cell() : std::string_view(raw_id_));
        push(std::string_view(step_));
        push(where_.node->from_earlier_run);
        push(std::string_view(where_.node->name));
        push(where_.series->label());
        push(where_.series->rank);
        push(time);
        push(time - samples_.start);
        push(row == 0 ? table::Cell() : table::Cell(time - samples_.time[row - 1]));
        for (const std::span<const double> values : values_)
            push(values.empty() ? table::Cell() : values[row]);
        push(other_fields(row));
    }

private:
    table::Cell other_fields(std::size_t row) {
        if (others_.empty()) return {};
        json_.clear();
        for (const std::size_t index : others_) {
            json_ += json_.empty() ? '{' : ',';
            table::append_json_string(json_, (*samples_.fields)[index].key);
            json_ += ':';
            table::append_json_value(json_, samples_.values[index][row], Type::real, utc_);
        }
        json_ += '}';
        return std::string_view(json_);
    }

    const Entry& entry_;
    const profile::SeriesRef& where_;
    const profile::Samples& samples_;
    std::string raw_id_;
    std::string step_;
    std::array<std::span<const double>, measures.size()> values_;
    std::vector<std::size_t> others_;
    std::string json_;
    Zone utc_ = Zone::utc();
};

}  // namespace

table::Schema sample_schema() {
    const auto column = [](std::string_view name, Type type, std::string_view meaning) {
        return table::Column{.name = std::string(name), .type = type, .meaning = std::string(meaning)};
    };
    table::Schema schema{
        column("step", Type::text, "A number, batch, extern or interactive"),
        column("earlier_run", Type::boolean,
               "The step on this node is left over from before the job was requeued"),
        column("node", Type::text, "Host name"),
        column("series", Type::text, "Tasks, Energy, Network, Filesystem, or another as stored"),
        column("rank", Type::integer, "The task's number in its step"),
        column("time", Type::instant, "When the sample was taken"),
        column("elapsed_s", Type::integer, "Since the step began on this node"),
        column("interval_s", Type::integer, "Since the series' previous sample"),
    };
    for (const Measure& measure : measures)
        schema.push_back(column(measure.name, measure.type, measure.meaning));
    schema.push_back(column("other", Type::text, "A JSON object of the fields that have no column"));
    return schema;
}

std::int64_t add_samples(Store& store, const Entry& entry, const profile::Profile& profile,
                         const Context& context) {
    std::int64_t count = 0;
    const auto add_series = [&](const profile::SeriesRef& where, const profile::Samples& samples) {
        SeriesRows rows(entry, where, samples);
        for (std::size_t row = 0; row < samples.size(); ++row) rows.add(store.rows(Table::samples), row);
        count += std::ssize(samples.time);
    };
    profile::for_each_cleaned(profile, profile::select(profile), profile::Repeats::keep, context, add_series);
    return count;
}

}  // namespace sextant::store
