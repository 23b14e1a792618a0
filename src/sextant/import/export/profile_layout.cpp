#include "sextant/import/export/profile_layout.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>

#include "sextant/import/export/model_json.hpp"
#include "sextant/import/export/tables.hpp"
#include "sextant/import/export/upgrade/packed_recording.hpp"
#include "sextant/import/records/values.hpp"
#include "sextant/model/series_columns.hpp"
#include "sextant/table/json.hpp"

namespace sextant::exports {
namespace {

using profile::Field;
using profile::FieldId;
using profile::FieldList;
using table::JsonBuilder;

// In the order of table::Unit.
constexpr std::array<std::string_view, 9> stored_unit_names{
    "", "count", "bytes", "bytes_per_s", "s", "h", "fraction", "j", "w"};

/// `last` if none has that name.
template <typename Kind>
Kind kind_named(std::string_view name, Kind last) {
    for (int number = 0; number < static_cast<int>(last); ++number) {
        if (profile::name_of(static_cast<Kind>(number)) == name) return static_cast<Kind>(number);
    }
    return last;
}

/// A label's key only borrows its texts, and may outlive its profile.
std::string_view lasting_text(std::string text) {
    static std::mutex mutex;
    static std::set<std::string> texts;
    const std::lock_guard lock(mutex);
    return *texts.insert(std::move(text)).first;
}

StepId stored_step_id(const StoredJson& json) {
    return accounting::parse_step_id(json.text()).value_or(StepId());
}

void write_field(JsonBuilder& json, const Field& field) {
    json.begin_object()
        .member("name", field.name)
        .member("key", field.key)
        .member("kind", name_of(field.kind));
    json.member("unit", stored_unit_names.at(static_cast<std::size_t>(field.unit)));
    json.member("stored_unit", field.stored_unit).member("is_real", field.is_real);
    if (field.id) json.member("id", (*field.id)->name);
    if (!field.id || (*field.id)->meaning != field.meaning) json.member("meaning", field.meaning);
    json.end_object();
}

Field stored_field(const StoredJson& json) {
    const std::string id = json["id"].text();
    const auto known = FieldId::where([&](const profile::FieldEntry& entry) { return entry.name == id; });
    Field field = known.empty() ? Field() : field_for(known.front());
    field.name = json["name"].text();
    field.key = json["key"].text();
    field.kind = kind_named(json["kind"].text(), profile::FieldKind::unknown);
    const auto unit = std::ranges::find(stored_unit_names, json["unit"].text()) - stored_unit_names.begin();
    field.unit = static_cast<table::Unit>(unit % std::ssize(stored_unit_names));
    field.stored_unit = json["stored_unit"].text();
    field.is_real = json["is_real"].flag();
    if (json["meaning"].is_text()) field.meaning = json["meaning"].text();
    return field;
}

class LayoutWriter {
public:
    explicit LayoutWriter(const std::unordered_map<const profile::Series*, SeriesNotes>& notes)
        : notes_(notes) {}

    std::string write(const std::vector<profile::Profile>& runs) {
        json_.begin_object();
        write_members(runs.front());
        json_.key("earlier_runs").begin_array();
        for (const profile::Profile& earlier : std::span(runs).subspan(1)) {
            json_.begin_object();
            write_members(earlier);
            json_.end_object();
        }
        json_.end_array().key("fields").begin_array();
        for (const FieldList* fields : lists_) {
            json_.begin_array();
            for (const Field& field : *fields) write_field(json_, field);
            json_.end_array();
        }
        return json_.end_array().end_object().finish();
    }

private:
    void write_members(const profile::Profile& profile) {
        json_.member("job_id", profile.job_id).key("steps").begin_array();
        for (const profile::Step& step : profile.steps) write(step);
        json_.end_array().key("gaps").begin_array();
        for (const profile::Gap& gap : profile.gaps) {
            json_.begin_object().member("node", gap.node).member("reason", gap.reason);
            if (gap.step) json_.member("step", gap.step->name());
            json_.end_object();
        }
        json_.end_array();
        if (profile.recording) write_recording(json_.key("recording"), *profile.recording);
    }

    void write(const profile::Step& step) {
        json_.begin_object().member("id", step.id.name()).member("stored_name", step.stored_name);
        json_.member("start", step.start).member("from_earlier_run", step.from_earlier_run);
        json_.key("nodes").begin_array();
        for (const profile::Node& node : step.nodes) {
            json_.begin_object()
                .member("name", node.name)
                .member("index", node.index)
                .member("tasks", node.tasks);
            json_.member("cpus_per_task", node.cpus_per_task)
                .member("from_earlier_run", node.from_earlier_run);
            json_.key("series").begin_array();
            for (const profile::Series& series : node.series) write(series);
            json_.end_array().end_object();
        }
        json_.end_array().end_object();
    }

    void write(const profile::Series& series) {
        const auto found = notes_.find(&series);
        if (found == notes_.end()) return;
        const SeriesNotes& notes = found->second;
        json_.begin_object().member("kind", name_of(series.kind)).member("name", series.name);
        json_.member("fields", number_of(*series.fields))
            .member("rows", notes.rows)
            .member("start", notes.start);
        json_.member("caveats", notes.caveats.to_ulong());
        json_.key("labels").begin_array();
        for (const profile::Label& label : series.labels) {
            json_.begin_object().member("key", label.key.name).member("meaning", label.key.meaning);
            json_.member("value", label_cell(series, label.key)).end_object();
        }
        json_.end_array().end_object();
    }

    /// Equal lists are written once, whether or not they are shared.
    std::size_t number_of(const FieldList& fields) {
        const auto [place, is_new] = numbers_.try_emplace(&fields);
        if (!is_new) return place->second;
        JsonBuilder text(Zone::utc(), /*indented=*/false);
        for (const Field& field : fields) write_field(text, field);
        const auto [equal, is_first] = numbers_by_text_.try_emplace(text.finish(), lists_.size());
        if (is_first) lists_.push_back(&fields);
        return place->second = equal->second;
    }

    const std::unordered_map<const profile::Series*, SeriesNotes>& notes_;
    JsonBuilder json_{Zone::utc(), /*indented=*/false};
    std::vector<const FieldList*> lists_;
    std::unordered_map<const FieldList*, std::size_t> numbers_;
    std::map<std::string, std::size_t> numbers_by_text_;
};

using FieldLists = std::vector<std::shared_ptr<const FieldList>>;

profile::Series stored_series(const StoredJson& json, const FieldLists& lists,
                              std::vector<SeriesNotes>& notes) {
    const std::int64_t list = json["fields"].integer().value_or(-1);
    const std::int64_t rows = json["rows"].integer().value_or(-1);
    if (list < 0 || list >= std::ssize(lists) || rows < 0 || rows > INT32_MAX)
        throw Error("a series of its profile is damaged");
    profile::Series series{.kind = kind_named(json["kind"].text(), profile::SeriesKind::other),
                           .name = json["name"].text(),
                           .fields = lists[static_cast<std::size_t>(list)],
                           .rows = static_cast<std::uint64_t>(rows),
                           .table = notes.size()};
    for (const StoredJson& label : json["labels"].items()) {
        series.labels.push_back({{lasting_text(label["key"].text()), lasting_text(label["meaning"].text())},
                                 label["value"].integer().value_or(0)});
        if (label["value"].is_text()) series.labels.back().value = label["value"].text();
    }
    notes.push_back({notes.empty() ? 0 : notes.back().first_row + notes.back().rows, rows,
                     json["start"].real().value_or(0),
                     static_cast<std::uint64_t>(json["caveats"].integer().value_or(0))});
    return series;
}

profile::Profile stored_run(const StoredJson& json, const FieldLists& lists,
                            std::vector<SeriesNotes>& notes) {
    profile::Profile run{.job_id = json["job_id"].text()};
    for (const StoredJson& step : json["steps"].items()) {
        std::vector<profile::Node> nodes;
        for (const StoredJson& node : step["nodes"].items()) {
            nodes.push_back({.name = node["name"].text(),
                             .index = node["index"].integer(),
                             .tasks = node["tasks"].integer(),
                             .cpus_per_task = node["cpus_per_task"].integer(),
                             .from_earlier_run = node["from_earlier_run"].flag()});
            for (const StoredJson& series : node["series"].items())
                nodes.back().series.push_back(stored_series(series, lists, notes));
        }
        run.steps.push_back({stored_step_id(step["id"]), step["stored_name"].text(), std::move(nodes),
                             step["start"].real(), step["from_earlier_run"].flag()});
    }
    for (const StoredJson& gap : json["gaps"].items()) {
        run.gaps.push_back({gap["step"].is_text() ? std::optional(stored_step_id(gap["step"])) : std::nullopt,
                            gap["node"].text(), gap["reason"].text()});
    }
    if (const StoredJson recording = json["recording"]; !recording.is_absent())
        run.recording =
            recording.is_text() ? packed_recording(recording.text()) : stored_recording(recording);
    return run;
}

}  // namespace

const table::Schema& profile_schema() {
    static const table::Schema schema{
        key_column(), {.name = "layout", .meaning = "Its steps, nodes, series and fields, as JSON"}};
    return schema;
}

std::string layout_text(const std::vector<profile::Profile>& runs,
                        const std::unordered_map<const profile::Series*, SeriesNotes>& notes) {
    return LayoutWriter(notes).write(runs);
}

ProfileLayout parse_layout(std::string_view text) {
    StoredJson::Parser parser;
    const StoredJson json = StoredJson::parse(parser, text, "layout");
    FieldLists lists;
    for (const StoredJson& list : json["fields"].items()) {
        FieldList fields;
        for (const StoredJson& field : list.items()) fields.push_back(stored_field(field));
        if (!find_field(fields, "epoch_s") || !find_field(fields, "elapsed_s"))
            throw Error("a series of its profile has no clock");
        describe_as_clean(fields);
        lists.push_back(std::make_shared<const FieldList>(std::move(fields)));
    }
    ProfileLayout layout;
    layout.runs.push_back(stored_run(json, lists, layout.notes));
    for (const StoredJson& earlier : json["earlier_runs"].items())
        layout.runs.push_back(stored_run(earlier, lists, layout.notes));
    return layout;
}

void describe_as_clean(FieldList& fields) {
    for (Field& field : fields) {
        field.scale = 1;
        field.is_real |= field.kind != profile::FieldKind::clock;
        if (field.kind == profile::FieldKind::counter) field.kind = profile::FieldKind::amount;
    }
}

}  // namespace sextant::exports
