#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sextant/base/error.hpp"
#include "sextant/model/scan.hpp"
#include "sextant/model/series_columns.hpp"
#include "sextant/query/extract_tables.hpp"

namespace sextant::query {
namespace {

using table::Type;
using table::Unit;

struct Extreme {
    double value = 0;
    const profile::SeriesRef* holder = nullptr;
};

/// All series of a step at one moment.
struct Moment {
    FineInstant time = 0;
    std::int64_t count = 0;
    double sum = 0;
    Extreme min;
    Extreme max;

    void add(double value, const profile::SeriesRef& holder) {
        if (std::isnan(value)) return;
        if (count == 0 || value < min.value) min = {value, &holder};
        if (count == 0 || value > max.value) max = {value, &holder};
        sum += value;
        ++count;
    }
};

std::optional<std::size_t> field_called(const profile::Series& series, std::string_view name) {
    for (std::size_t index = 0; index < series.fields->size(); ++index) {
        const profile::Field& field = (*series.fields)[index];
        if (field.kind != profile::FieldKind::clock && field.is_called(name)) return index;
    }
    return std::nullopt;
}

// Every sample's time is a moment, so each moment's interval lies within one interval of the series.
// A level holds until the next sample, a rate stands for the interval before it, and an amount is
// shared out over that interval so that nothing is lost or counted twice.
void add_series(const profile::SeriesRef& where, const profile::Samples& samples, std::size_t field,
                std::vector<Moment>& moments) {
    const profile::Field& described = (*samples.fields)[field];
    const bool is_rate =
        described.kind == profile::FieldKind::rate || described.kind == profile::FieldKind::power;
    const std::vector<double>& values = samples.values[field];
    auto moment = std::ranges::lower_bound(moments, samples.time.front(), {}, &Moment::time);
    for (std::size_t row = 0; row < values.size(); ++row) {
        for (; moment != moments.end() && moment->time <= samples.time[row]; ++moment) {
            double value = values[row];
            if (row > 0 && described.adds_over_time()) {
                const double part = moment->time - std::prev(moment)->time;
                const double interval = samples.time[row] - samples.time[row - 1];
                if (part != interval) value *= part / interval;
            } else if (row > 0 && !is_rate && moment->time < samples.time[row]) {
                value = values[row - 1];
            }
            moment->add(value, where);
        }
    }
}

/// What names the holder of an extreme besides its node: always the rank, and any other label.
std::vector<profile::Label> holder_labels(std::span<const profile::SeriesRef> series) {
    std::vector<profile::Label> labels{{profile::rank_label, 0}};
    for (const profile::Label* label : labels_in(series)) {
        if (label->key != profile::rank_label) labels.push_back(*label);
    }
    return labels;
}

table::Schema item_schema(const profile::Field& field, Type time, const std::vector<profile::Label>& labels) {
    table::Schema schema{profile::step_column(),
                         {"elapsed_s", time, Unit::none, "Seconds since the step began on its first node"},
                         {"epoch_s", time, Unit::none, "Unix time"},
                         {"count", Type::integer, Unit::count, "Tasks or nodes with a value at this moment"}};
    const auto add_value = [&](const char* name, const char* meaning) {
        schema.push_back({fmt::format("{}_{}", field.key, name), Type::real, field.unit, meaning});
    };
    for (const auto& [extreme, meaning] :
         {std::pair("min", "Least value"), std::pair("max", "Greatest value")}) {
        add_value(extreme, meaning);
        schema.push_back({fmt::format("{}_node", extreme), Type::text, Unit::none, "Who held it"});
        for (const profile::Label& label : labels)
            schema.push_back({fmt::format("{}_{}", extreme, label.key.name), label_column(label).type,
                              Unit::none, "Who held it"});
    }
    add_value("sum", "Sum over tasks or nodes");
    add_value("mean", "Mean over tasks or nodes");
    schema.push_back({"peak", Type::boolean, Unit::none, "The step's first moment with the largest sum"});
    return schema;
}

/// One step's item. It takes two passes, so that memory follows the moments and not the samples.
class StepItem {
public:
    StepItem(std::span<const profile::SeriesRef> series, const std::string& field, const Context& context)
        : step_(series.front().step->id.name()) {
        std::vector<FineInstant> times;
        std::vector<FineInstant> joined;
        for_each_cleaned(series, profile::Repeats::fold, context,
                         [&](const profile::SeriesRef& where, const profile::Samples& samples) {
                             report_caveats(where, samples.caveats, context.diagnostics);
                             if (samples.size() > 0) start_ = std::min(start_, samples.start);
                             if (samples.time == times) return;
                             joined.clear();
                             std::ranges::set_union(times, samples.time, std::back_inserter(joined));
                             times.swap(joined);
                         });
        for (const FineInstant time : times) moments_.push_back({time});
        for_each_cleaned(
            series, profile::Repeats::fold, context,
            [&](const profile::SeriesRef& where, const profile::Samples& samples) {
                if (samples.size() == 0 || moments_.empty() || samples.time.front() < moments_.front().time)
                    return;
                if (const auto index = field_called(*where.series, field))
                    add_series(where, samples, *index, moments_);
            });
    }

    void write(Moments wanted, const std::vector<profile::Label>& labels, const table::Schema& schema,
               table::Writer& writer) const {
        const auto peak = std::ranges::max_element(
            moments_, {}, [](const Moment& one) { return std::pair(one.count > 0, one.sum); });
        table::Batch batch(schema);
        for (const Moment& moment : moments_) {
            const bool is_peak = &moment == &*peak && moment.count > 0;
            if (wanted == Moments::all || is_peak) add_row(moment, is_peak, labels, batch);
            if (batch.rows() < table::rows_per_batch) continue;
            writer.write(batch);
            batch.clear();
        }
        writer.write(batch);
    }

private:
    void add_row(const Moment& moment, bool is_peak, const std::vector<profile::Label>& labels,
                 table::Batch& batch) const {
        using table::Cell;
        std::size_t next = 0;
        const auto push = [&](const Cell& cell) { batch.column(next++).push(cell); };
        const bool known = moment.count > 0;
        push(std::string_view(step_));
        push(profile::seconds_between(start_, moment.time));
        push(moment.time);
        push(moment.count);
        for (const Extreme& extreme : {moment.min, moment.max}) {
            push(known ? extreme.value : Cell());
            push(known ? std::string_view(extreme.holder->node->name) : Cell());
            for (const profile::Label& label : labels)
                push(known ? label_cell(*extreme.holder->series, label.key) : Cell());
        }
        push(known ? moment.sum : Cell());
        push(known ? moment.sum / static_cast<double>(moment.count) : Cell());
        push(is_peak);
    }

    std::string step_;
    FineInstant start_ = HUGE_VAL;
    std::vector<Moment> moments_;
};

[[noreturn]] void refuse_unknown_item(std::span<const profile::SeriesRef> series, const std::string& field) {
    std::vector<std::string_view> names;
    std::string listed;
    for (const profile::SeriesRef& one : series) {
        for (const profile::Field& known : *one.series->fields) {
            if (known.kind == profile::FieldKind::clock ||
                std::ranges::find(names, known.name) != names.end())
                continue;
            listed += (names.empty() ? "" : ", ") + known.name;
            names.push_back(known.name);
        }
    }
    throw Error(fmt::format("no field '{}' to compare; there are {}", field, listed));
}

}  // namespace

void extract_item(std::span<const profile::SeriesRef> series, const std::string& field, Moments moments,
                  const Context& context, const table::OpenTable& open) {
    std::vector<profile::SeriesRef> holders;
    std::ranges::copy_if(series, std::back_inserter(holders), [&](const profile::SeriesRef& one) {
        return field_called(*one.series, field).has_value();
    });
    if (holders.empty()) refuse_unknown_item(series, field);
    // Tasks and Filesystem both have a ReadMB, which must not be added together.
    const auto kind_of = [](const profile::SeriesRef& one) { return one.series->kind; };
    const profile::SeriesKind kind = kind_of(*std::ranges::min_element(holders, {}, kind_of));
    if (std::erase_if(holders, [&](const profile::SeriesRef& one) { return kind_of(one) != kind; }) > 0) {
        context.diagnostics.note(fmt::format(
            "several series have {}; using {}, unless --series names another", field, name_of(kind)));
    }
    const profile::Series& first = *holders.front().series;
    const std::vector<profile::Label> labels = holder_labels(holders);
    const table::Schema schema =
        item_schema((*first.fields)[field_called(first, field).value_or(0)], time_type(holders), labels);
    table::Writer& writer = open(schema);
    for (auto from = holders.begin(); from != holders.end();) {
        const auto to = std::find_if(from, holders.end(),
                                     [&](const profile::SeriesRef& one) { return one.step != from->step; });
        StepItem({from, to}, field, context).write(moments, labels, schema, writer);
        from = to;
    }
}

}  // namespace sextant::query
