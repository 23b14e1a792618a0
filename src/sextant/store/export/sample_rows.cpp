#include "sextant/store/export/sample_rows.hpp"

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "sextant/import/export/stored_profile.hpp"
#include "sextant/model/scan.hpp"
#include "sextant/model/selection.hpp"
#include "sextant/model/series_columns.hpp"
#include "sextant/table/json.hpp"

namespace sextant::store {
namespace {

using exports::exported_fields;
using profile::FieldId;
using table::Type;

/// Writes the rows of one series.
class SeriesRows {
public:
    SeriesRows(const Entry& entry, const profile::SeriesRef& where, const profile::Samples& samples)
        : entry_(entry),
          where_(where),
          samples_(samples),
          raw_id_(entry.raw_id ? std::to_string(*entry.raw_id) : ""),
          step_(where.step->id.name()),
          rank_(where.series->rank()),
          fine_clock_(where.series->has_fine_clock()) {
        for (const FieldId id : exported_fields()) values_.push_back(samples[id]);
        for (std::size_t index = 0; index < samples.values.size(); ++index) {
            const auto id = (*samples.fields)[index].id;
            if (!samples.values[index].empty() && !(id && (*id)->exported)) others_.push_back(index);
        }
        for (const profile::Label& label : where.series->labels) {
            if (label.key == profile::rank_label) continue;
            add_member(other_labels_, label.key.name, label_cell(*where.series, label.key),
                       label_column(label).type);
        }
    }

    void add(table::PackedRows& rows, std::size_t row) {
        std::size_t next = 0;
        const auto push = [&](const table::Cell& cell) { rows.columns[next++].push(cell); };
        const auto time = static_cast<Instant>(samples_.time[row]);
        push(std::string_view(entry_.key));
        push(raw_id_.empty() ? table::Cell() : std::string_view(raw_id_));
        push(std::string_view(step_));
        push(where_.node->from_earlier_run);
        push(std::string_view(where_.node->name));
        push(where_.series->kind_name());
        push(rank_);
        push(time);
        push(time - static_cast<Instant>(samples_.start));
        push(row == 0 ? table::Cell() : table::Cell(time - static_cast<Instant>(samples_.time[row - 1])));
        for (const std::span<const double> values : values_)
            push(values.empty() ? table::Cell() : values[row]);
        push(other_fields(row));
    }

private:
    void add_member(std::string& json, std::string_view key, const table::Cell& value, Type type) const {
        json += json.empty() ? '{' : ',';
        table::append_json_string(json, key);
        json += ':';
        table::append_json_value(json, value, type, utc_);
    }

    table::Cell other_fields(std::size_t row) {
        json_ = other_labels_;
        // The columns of time hold whole seconds.
        if (fine_clock_) add_member(json_, "epoch_s", samples_.time[row], Type::real);
        for (const std::size_t index : others_)
            add_member(json_, (*samples_.fields)[index].key, samples_.values[index][row], Type::real);
        if (json_.empty()) return {};
        json_ += '}';
        return std::string_view(json_);
    }

    const Entry& entry_;
    const profile::SeriesRef& where_;
    const profile::Samples& samples_;
    std::string raw_id_;
    std::string step_;
    std::optional<std::int64_t> rank_;
    bool fine_clock_;
    std::vector<std::span<const double>> values_;
    std::string other_labels_;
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
        column("earlier_run", Type::boolean, "The sample is from before the job was requeued"),
        column("node", Type::text, "The node's name"),
        column("series", Type::text, "Tasks, Energy, Network, Filesystem, Processes, GPUs or another"),
        column("rank", Type::integer, "The task's number in its step"),
        column("time", Type::instant, "When the sample was taken"),
        column("elapsed_s", Type::integer, "Since the step began on this node"),
        column("interval_s", Type::integer, "Since the series' previous sample"),
    };
    for (const FieldId id : exported_fields()) schema.push_back(exports::sample_column(id));
    schema.push_back(column("other", Type::text, "A JSON object of the fields that have no column"));
    return schema;
}

std::int64_t add_profile(Rows& rows, const Entry& entry, const std::vector<profile::Profile>& runs,
                         const Context& context, const std::function<void()>& flush) {
    std::int64_t count = 0;
    std::unordered_map<const profile::Series*, exports::SeriesNotes> notes;
    const auto add_series = [&](const profile::SeriesRef& where, const profile::Samples& samples) {
        SeriesRows series(entry, where, samples);
        for (std::size_t row = 0; row < samples.size(); ++row) {
            series.add(rows[Table::samples], row);
            if (rows[Table::samples].rows() >= table::rows_per_batch) flush();
        }
        count += std::ssize(samples.time);
        notes[where.series] = exports::notes_on(where, samples);
    };
    for (const profile::Profile& run : runs)
        profile::for_each_cleaned(profile::select(run), profile::Repeats::keep, context, add_series);
    rows[Table::profiles].columns[0].push_text(entry.key);
    rows[Table::profiles].columns[1].push_text(exports::layout_text(runs, notes));
    return count;
}

}  // namespace sextant::store
