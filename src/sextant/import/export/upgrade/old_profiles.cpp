#include "sextant/import/export/upgrade/old_profiles.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "sextant/import/export/stored_json.hpp"
#include "sextant/import/records/values.hpp"
#include "sextant/import/slurm_profile/fields.hpp"

namespace sextant::exports {
namespace {

using profile::FieldId;
using profile::SeriesKind;

/// The fields that the rows of one series have values for.
struct FieldsSeen {
    SeriesKind kind = SeriesKind::other;
    std::set<std::string_view> columns;
    std::vector<std::string> others;

    auto operator<=>(const FieldsSeen&) const = default;
};

profile::FieldList fields_from(const FieldsSeen& seen) {
    std::vector<std::string> others = seen.others;
    const bool has_sensors =
        std::ranges::any_of(others, [](const std::string& key) { return key.ends_with("_w"); });
    profile::FieldList fields;
    for (const profile::FieldEntry& entry : profile::field_registry) {
        const bool is_clock = entry.kind == profile::FieldKind::clock;
        if (entry.slurm.name.empty() || (!is_clock && entry.slurm.series != seen.kind)) continue;
        const bool is_other = std::erase(others, entry.name) > 0;
        // Beside sensors, the column of power is only their sum.
        if (has_sensors && entry.kind == profile::FieldKind::power) continue;
        if (is_clock || is_other || seen.columns.contains(entry.name))
            fields.push_back(profile::describe_field(seen.kind, std::string(entry.slurm.name), false));
    }
    for (const std::string& key : others) {
        const bool is_sensor = seen.kind == SeriesKind::energy && key.ends_with("_w");
        fields.push_back(profile::describe_field(seen.kind, is_sensor ? "Sensor Power" : "", true));
        fields.back().name = fields.back().key = key;
    }
    describe_as_clean(fields);
    return fields;
}

class LayoutFinder {
public:
    enum Place : std::uint8_t { step, earlier_run, node, series, rank, time, elapsed_s, other, first_field };

    static table::Schema columns() {
        using enum table::Type;
        table::Schema schema{
            {"step"},          {"earlier_run", boolean}, {"node"}, {"series"}, {"rank", integer},
            {"time", instant}, {"elapsed_s", integer},   {"other"}};
        for (const FieldId id : exported_fields()) schema.push_back(sample_column(id));
        return schema;
    }

    void add(const table::Batch& batch, std::size_t row) {
        const auto text = [&](Place place) { return batch.column(place).text(row); };
        const auto number = [&](Place place) { return batch.column(place).integer(row); };
        const auto task = batch.column(rank).known(row) ? std::optional(number(rank)) : std::nullopt;
        const auto where = std::tuple(text(step), text(node), text(series), task);
        if (layout_.notes.empty() || where != where_ || number(time) < time_) {
            finish_series();
            where_ = where;
            begin_series(number(earlier_run) != 0,
                         static_cast<FineInstant>(number(time) - number(elapsed_s)));
            if (!text(other).empty()) {
                StoredJson::parse(parser_, text(other), "other")
                    .for_each_member(
                        [&](std::string_view key, const auto&) { seen_.others.emplace_back(key); });
            }
        }
        time_ = number(time);
        ++layout_.notes.back().rows;
        for (std::size_t field = 0; field < exported_fields().size(); ++field) {
            if (batch.column(first_field + field).known(row))
                seen_.columns.insert(exported_fields()[field]->name);
        }
    }

    ProfileLayout finish() {
        finish_series();
        for (profile::Step& one : layout_.runs.front().steps)
            one.from_earlier_run = std::ranges::all_of(one.nodes, &profile::Node::from_earlier_run);
        return std::move(layout_);
    }

private:
    void begin_series(bool earlier, FineInstant start) {
        const auto& [step_name, node_name, series_name, task] = where_;
        std::vector<profile::Step>& steps = layout_.runs.front().steps;
        if (steps.empty() || steps.back().stored_name != step_name)
            steps.push_back({accounting::parse_step_id(step_name).value_or(StepId()), step_name, {}, start});
        std::vector<profile::Node>& nodes = steps.back().nodes;
        if (!earlier && std::ranges::all_of(nodes, &profile::Node::from_earlier_run))
            steps.back().start = start;
        if (nodes.empty() || nodes.back().name != node_name)
            nodes.push_back({.name = node_name, .from_earlier_run = earlier});

        seen_ = {};
        for (const SeriesKind kind :
             {SeriesKind::tasks, SeriesKind::energy, SeriesKind::network, SeriesKind::filesystem}) {
            if (name_of(kind) == series_name) seen_.kind = kind;
        }
        std::vector<SeriesNotes>& notes = layout_.notes;
        profile::Series found{.kind = seen_.kind, .name = series_name, .table = notes.size()};
        if (task) {
            found.name = std::to_string(*task);
            found.labels.push_back({profile::rank_label, *task});
            nodes.back().tasks = nodes.back().tasks.value_or(0) + 1;
        }
        nodes.back().series.push_back(std::move(found));
        notes.push_back(
            {.first_row = notes.empty() ? 0 : notes.back().first_row + notes.back().rows, .start = start});
    }

    void finish_series() {
        if (layout_.notes.empty()) return;
        profile::Series& open = layout_.runs.front().steps.back().nodes.back().series.back();
        auto& fields = lists_[seen_];
        if (!fields) fields = std::make_shared<const profile::FieldList>(fields_from(seen_));
        open.fields = fields;
        open.rows = static_cast<std::uint64_t>(layout_.notes.back().rows);
    }

    ProfileLayout layout_{std::vector<profile::Profile>(1)};
    std::tuple<std::string, std::string, std::string, std::optional<std::int64_t>> where_;
    Instant time_ = 0;
    FieldsSeen seen_;
    std::map<FieldsSeen, std::shared_ptr<const profile::FieldList>> lists_;
    StoredJson::Parser parser_;
};

}  // namespace

ProfileLayout layout_of_samples(const JobSamples& samples) {
    constexpr auto at_once = static_cast<std::int64_t>(table::rows_per_batch);
    if (samples.rows == 0) return {};
    const table::Schema schema = LayoutFinder::columns();
    const table::ReadRows read = samples.select(schema);
    LayoutFinder finder;
    for (std::int64_t first = 0; first < samples.rows; first += at_once) {
        table::PackedRows rows(schema);
        table::Batch batch(schema);
        read(first, std::min(at_once, samples.rows - first), rows);
        rows.append_to(batch);
        for (std::size_t row = 0; row < batch.rows(); ++row) finder.add(batch, row);
    }
    return finder.finish();
}

}  // namespace sextant::exports
