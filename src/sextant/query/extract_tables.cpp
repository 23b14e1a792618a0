#include "sextant/query/extract_tables.hpp"

#include <algorithm>
#include <map>

#include "sextant/analysis/timeline/statistics.hpp"
#include "sextant/model/samples.hpp"
#include "sextant/model/scan.hpp"
#include "sextant/model/series_columns.hpp"

namespace sextant::query {
namespace {

using table::Type;
using table::Unit;

enum class Statistic { sample, sum, last, min, max, mean, integral };

/// A column that is worked out from one field.
struct FieldColumn {
    table::Column column;
    Statistic statistic = Statistic::sample;
};

Type type_of(const profile::Field& field) {
    const bool whole = field.unit == Unit::bytes || field.unit == Unit::count;
    return whole && field.kind != profile::FieldKind::unknown ? Type::integer : Type::real;
}

std::vector<FieldColumn> sample_columns(const profile::Field& field) {
    return {{{field.key, type_of(field), field.unit, field.meaning}}};
}

std::vector<FieldColumn> total_columns(const profile::Field& field) {
    const auto column = [&](const char* suffix, Statistic statistic, const char* remark) {
        const Type type = statistic == Statistic::mean ? Type::real : type_of(field);
        return FieldColumn{{field.key + suffix, type, field.unit, field.meaning + remark}, statistic};
    };
    if (field.adds_over_time()) return {column("", Statistic::sum, ": total")};
    if (field.kind == profile::FieldKind::running_mean) return {column("", Statistic::last, ": last value")};
    std::vector columns = {column("_min", Statistic::min, ": least"),
                           column("_mean", Statistic::mean, ": mean over time"),
                           column("_max", Statistic::max, ": greatest")};
    if (field.kind == profile::FieldKind::power) {
        const std::string sensor = field.key.substr(0, field.key.rfind("power_w"));
        columns.push_back({{sensor + "energy_j", Type::real, Unit::joules, "Power integrated over time"},
                           Statistic::integral});
    }
    return columns;
}

/// The columns of all selected series together, and which of its fields gives each series' value.
class ColumnPlan {
public:
    struct ColumnSource {
        std::size_t field;
        Statistic statistic;
    };
    using Sources = std::vector<std::optional<ColumnSource>>;

    ColumnPlan(std::span<const profile::SeriesRef> series, const table::Schema& leading,
               std::vector<FieldColumn> (*columns_of)(const profile::Field&)) {
        schema_ = {profile::step_column(),
                   {"node", Type::text, Unit::none, "Host name"},
                   {"series", Type::text, Unit::none, "Tasks, Energy, Network or Filesystem"}};
        for (const profile::Label* label : labels_in(series)) {
            labels_.push_back(label->key);
            schema_.push_back(label_column(*label));
        }
        schema_.insert(schema_.end(), leading.begin(), leading.end());
        first_field_column_ = schema_.size();
        for (const profile::SeriesRef& one : series) {
            if (const auto [entry, added] = sources_.try_emplace(one.series->fields.get()); added) {
                add_fields(*entry->first, columns_of, entry->second);
            }
        }
        for (auto& [fields, sources] : sources_) sources.resize(schema_.size() - first_field_column_);
    }

    [[nodiscard]] const table::Schema& schema() const { return schema_; }
    [[nodiscard]] const Sources& sources(const profile::Series& series) const {
        return sources_.at(series.fields.get());
    }

    /// Fills the columns that say whose rows these are, and returns the index of the next.
    std::size_t identify(const profile::SeriesRef& where, std::size_t rows, table::Batch& batch) const {
        const std::string step = where.step->id.name();
        const std::string_view kind = where.series->kind_name();
        for (std::size_t row = 0; row < rows; ++row) {
            batch.column(0).push_text(step);
            batch.column(1).push_text(where.node->name);
            batch.column(2).push_text(kind);
        }
        std::size_t next = 3;
        for (const profile::LabelKey& key : labels_) {
            const table::Cell value = label_cell(*where.series, key);
            table::ColumnData& column = batch.column(next++);
            const auto* number = std::get_if<std::int64_t>(&value.value());
            for (std::size_t row = 0; row < rows; ++row)
                number != nullptr ? column.push_integer(*number) : column.push(value);
        }
        return next;
    }

private:
    void add_fields(const profile::FieldList& fields,
                    std::vector<FieldColumn> (*columns_of)(const profile::Field&), Sources& sources) {
        for (std::size_t field = 0; field < fields.size(); ++field) {
            if (fields[field].kind == profile::FieldKind::clock) continue;
            for (FieldColumn& wanted : columns_of(fields[field])) {
                const std::size_t position = position_of(std::move(wanted.column));
                sources.resize(std::max(sources.size(), position + 1));
                // Recorded joules come before, and win over, integrated watts.
                if (!sources[position]) sources[position] = ColumnSource{field, wanted.statistic};
            }
        }
    }

    std::size_t position_of(table::Column column) {
        const auto find = [&] {
            return static_cast<std::size_t>(std::ranges::find(schema_, column.name, &table::Column::name) -
                                            schema_.begin());
        };
        if (find() < first_field_column_) column.name = "field_" + column.name;
        const std::size_t index = find();
        if (index == schema_.size()) schema_.push_back(std::move(column));
        return index - first_field_column_;
    }

    std::vector<profile::LabelKey> labels_;
    table::Schema schema_;
    std::size_t first_field_column_ = 0;
    std::map<const profile::FieldList*, Sources> sources_;
};

void add_sample_rows(const ColumnPlan& plan, const profile::SeriesRef& where, const profile::Samples& samples,
                     table::Batch& batch) {
    std::size_t next = plan.identify(where, samples.size(), batch);
    table::ColumnData& elapsed = batch.column(next++);
    table::ColumnData& epoch = batch.column(next++);
    for (const FineInstant time : samples.time) {
        if (epoch.type() == Type::real) {
            elapsed.push_real(profile::seconds_between(samples.start, time));
            epoch.push_real(time);
        } else {
            elapsed.push_integer(static_cast<std::int64_t>(time - samples.start));
            epoch.push_integer(static_cast<std::int64_t>(time));
        }
    }
    for (const auto& source : plan.sources(*where.series)) {
        table::ColumnData& column = batch.column(next++);
        if (source) column.push_numbers(samples.values[source->field]);
        for (std::size_t row = 0; !source && row < samples.size(); ++row) column.push_unknown();
    }
}

double statistic_of(Statistic statistic, const profile::Spread& spread) {
    if (statistic == Statistic::min) return spread.min;
    if (statistic == Statistic::max) return spread.max;
    return statistic == Statistic::mean ? spread.mean : spread.integral;
}

void add_total_row(const ColumnPlan& plan, const profile::SeriesRef& where, const profile::Samples& samples,
                   std::size_t recorded_rows, table::Batch& batch) {
    std::size_t next = plan.identify(where, 1, batch);
    const bool sampled = samples.size() > 0;
    batch.column(next++).push(recorded_rows);
    batch.column(next++).push(sampled ? profile::seconds_between(samples.start, samples.time.back())
                                      : table::Cell());
    batch.column(next++).push(sampled ? profile::seconds_between(samples.time.front(), samples.time.back())
                                      : table::Cell());
    std::optional<std::size_t> spread_field;
    profile::Spread spread{};
    for (const auto& source : plan.sources(*where.series)) {
        double value = profile::unknown_value;
        if (source && source->statistic == Statistic::sum) {
            value = profile::sum_of(samples.values[source->field]);
        } else if (source && source->statistic == Statistic::last) {
            value = profile::last_of(samples.values[source->field]);
        } else if (source) {
            if (spread_field != source->field)
                spread = profile::spread_of(samples.values[source->field], samples.time);
            spread_field = source->field;
            value = statistic_of(source->statistic, spread);
        }
        batch.column(next++).push(value);
    }
}

using AddRows = std::function<void(const profile::SeriesRef&, const profile::Samples&,
                                   std::size_t recorded_rows, table::Batch&)>;

void write_rows(std::span<const profile::SeriesRef> series, profile::Repeats repeats, const Context& context,
                const table::Schema& schema, table::Writer& writer, const AddRows& add_rows) {
    struct Worker {
        table::Batch batch;
        profile::Samples samples;
        std::string encoded;
        std::vector<std::pair<std::size_t, profile::Caveats>> caveats;
    };
    std::vector<Worker> workers(context.threads, Worker{table::Batch(schema)});
    const auto visit = [&](std::size_t index, unsigned worker_index, const profile::RawTable& raw) {
        Worker& worker = workers[worker_index];
        clean(series[index], raw, repeats, worker.samples);
        if (worker.samples.caveats.any()) worker.caveats.emplace_back(index, worker.samples.caveats);
        add_rows(series[index], worker.samples, raw.rows(), worker.batch);
        // Encoded rows are not needed again, and dropping them keeps a long batch's memory down.
        const std::size_t encoded_before = worker.encoded.size();
        writer.encode(worker.batch, worker.encoded);
        if (worker.encoded.size() > encoded_before) worker.batch.clear();
    };
    profile::Caveats reported;
    const auto flush = [&](unsigned worker_index) {
        Worker& worker = workers[worker_index];
        for (const auto& [index, caveats] : worker.caveats) {
            report_caveats(series[index], caveats & ~reported, context.diagnostics);
            reported |= caveats;
        }
        writer.append(worker.batch, worker.encoded);
        worker.batch.clear();
        worker.encoded.clear();
        worker.caveats.clear();
    };
    scan(series, context, {visit, flush});
}

}  // namespace

void extract_samples(std::span<const profile::SeriesRef> series, const Context& context,
                     const table::OpenTable& open) {
    const ColumnPlan plan(
        series,
        {{"elapsed_s", time_type(series), Unit::none, "Seconds since the step began on this node"},
         {"epoch_s", time_type(series), Unit::none, "Unix time"}},
        sample_columns);
    write_rows(
        series, profile::Repeats::keep, context, plan.schema(), open(plan.schema()),
        [&](const profile::SeriesRef& where, const profile::Samples& samples, std::size_t /*recorded_rows*/,
            table::Batch& batch) { add_sample_rows(plan, where, samples, batch); });
}

void extract_totals(std::span<const profile::SeriesRef> series, const Context& context,
                    const table::OpenTable& open) {
    const ColumnPlan plan(
        series,
        {{"samples", Type::integer, Unit::count, "Rows recorded"},
         {"elapsed_s", time_type(series), Unit::seconds, "From the step's start to the last sample"},
         {"covered_s", time_type(series), Unit::seconds, "From the first sample to the last"}},
        total_columns);
    write_rows(
        series, profile::Repeats::fold, context, plan.schema(), open(plan.schema()),
        [&](const profile::SeriesRef& where, const profile::Samples& samples, std::size_t recorded_rows,
            table::Batch& batch) { add_total_row(plan, where, samples, recorded_rows, batch); });
}

}  // namespace sextant::query
