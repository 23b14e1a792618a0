#include "sextant/query/columns/recording.hpp"

#include <array>
#include <cmath>

#include "sextant/analysis/figures/measure.hpp"
#include "sextant/analysis/timeline/phases.hpp"

namespace sextant::query {

void add_recording_json(table::JsonBuilder& json, const analysis::JobReport& report,
                        const analysis::ChosenStacks& stacks) {
    for (const analysis::RecordingTable& table : analysis::recording_tables)
        add_rows_json(json.key(table.name), table.make(report, stacks));
    const profile::Recording* recording = report.recording();
    if (recording == nullptr) return;
    constexpr std::array<std::string_view, 4> states{"ended", "killed", "open", "left"};
    json.key("recording").begin_object();
    json.member("state", states.at(static_cast<std::size_t>(recording->state)));
    json.key("partial").value(report.lacks_part_of_recording(), table::Type::boolean);
    json.member("queued_share", analysis::queued_share(recording->nodes));
    const analysis::KernelTime time = analysis::kernel_time(recording->nodes);
    json.member("system_s", time.system_s).member("blocked_s", time.blocked_s);
    json.key("refused").begin_array();
    for (const auto& [source, reason] : recording->refusals)
        json.begin_object().member("source", source).member("reason", reason).end_object();
    json.end_array().key("stacks").begin_object();
    json.member("part", table::unless_empty(stacks.part))
        .member("samples", std::llround(stacks.selection.samples));
    json.member("cpu_s", stacks.selection.value).member("sampled_share", stacks.sampled_share);
    json.member("inside_share", stacks.selection.inside_share).end_object().end_object();
}

analysis::TableRows phase_rows(const analysis::JobReport& report) {
    using table::Type, table::Unit;
    const table::Schema schema{{"phase", Type::integer, Unit::none, "Its number, for --phase", "Phase"},
                               {"step", Type::text, Unit::none, "The step that it is a part of", "Step"},
                               {"activity", Type::text, Unit::none, "What the ranks did", "Activity"},
                               {"from_s", Type::real, Unit::seconds, "Its start, since the job's", "From"},
                               {"to_s", Type::real, Unit::seconds, "Its end", "To"}};
    table::Batch rows(schema);
    if (report.profile) {
        for (const auto& [step, activity, span] : analysis::job_phases(report.profile->timeline))
            rows.add_row({rows.rows() + 1, step.name(), activity_name(activity), span.from, span.to});
    }
    return {schema, std::move(rows)};
}

void add_rows_json(table::JsonBuilder& json, const analysis::TableRows& table) {
    json.begin_array();
    for (std::size_t row = 0; row < table.rows.rows(); ++row) {
        json.begin_object();
        for (std::size_t index = 0; index < table.schema.size(); ++index)
            json.key(table.schema[index].name)
                .value(table.rows.column(index).cell(row), table.schema[index].type);
        json.end_object();
    }
    json.end_array();
}

}  // namespace sextant::query
