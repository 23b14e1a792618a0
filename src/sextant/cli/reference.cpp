#include "sextant/cli/reference.hpp"

#include <fmt/format.h>

#include <array>

#include "sextant/analysis/figures/job_fields.hpp"
#include "sextant/cli/help.hpp"
#include "sextant/commands/command.hpp"
#include "sextant/model/scheduler.hpp"
#include "sextant/query/columns/advise.hpp"
#include "sextant/query/columns/compare.hpp"
#include "sextant/query/columns/top.hpp"
#include "sextant/query/columns/usage.hpp"
#include "sextant/store/export/schema.hpp"
#include "sextant/table/json.hpp"

namespace sextant::cli {
namespace {

void describe_command(table::JsonBuilder& json, commands::Command& command) {
    const commands::CommandInfo info = command.info();
    commands::Flags flags;
    commands::CommonFlags common;
    command.declare(flags);
    if (info.has_common_flags) common.declare(flags, info.prints_results, info.has_metrics);
    json.key(info.name).begin_object().member("summary", info.summary).key("flags").begin_array();
    for (const commands::Flag& flag : flags.all())
        json.begin_object().member("name", spelling_of(flag)).member("meaning", flag.help).end_object();
    json.end_array().end_object();
}

void describe_columns(table::JsonBuilder& json, std::string_view name, const table::Schema& schema) {
    constexpr std::array types{"text", "integer", "real", "boolean", "time"};
    json.key(name).begin_array();
    for (const table::Column& column : schema) {
        // Other units end the column's name.
        const char* type = column.unit == table::Unit::fraction
                               ? "fraction"
                               : types.at(static_cast<std::size_t>(column.type));
        json.begin_object().member("name", column.name).member("type", type);
        json.member("meaning", column.meaning).end_object();
    }
    json.end_array();
}

void describe_command_tables(table::JsonBuilder& json) {
    const analysis::UsageQuery widest{
        .by = {analysis::UsageKey::node}, .rates = std::vector<analysis::Rate>(1), .with_capacity = true};
    describe_columns(json, "jobs", schema_of(analysis::listing_fields()));
    describe_columns(json, "usage", schema_of(query::usage_fields(widest)));
    describe_columns(json, "top", schema_of(query::top_fields({.by_job = true}, /*for_screen=*/false)));
    describe_columns(json, "advise", schema_of(query::history_fields({}, /*brief=*/false)));
    describe_columns(json, "compare --table figures", schema_of(query::compared_fields()));
    describe_columns(json, "compare --table runs", schema_of(query::compared_run_fields()));
    describe_columns(json, "compare --table functions", schema_of(query::function_change_fields()));
}

void describe_scheduler_settings(table::JsonBuilder& json) {
    json.key("scheduler_settings").begin_array();
    for (const accounting::Scheduler* scheduler : accounting::all_schedulers) {
        for (const accounting::SiteSetting* setting : scheduler->settings) {
            const std::string choices =
                setting->choices.empty() ? "" : fmt::format(" (one of: {})", setting->choices);
            json.begin_object().member("name", setting->name);
            json.member("meaning", fmt::format("{}{}", setting->meaning, choices)).end_object();
        }
    }
    json.end_array();
}

}  // namespace

std::string reference_json() {
    table::JsonBuilder json(Zone::utc());
    json.begin_object().key("commands").begin_object();
    for (const auto& command : commands::all_commands()) describe_command(json, *command);
    json.end_object().key("tables").begin_object();
    describe_command_tables(json);
    json.end_object().member("schema_version", exports::schema_version).key("export").begin_object();
    for (const store::Table stored : store::all_tables) {
        if (!stored.name.starts_with('_')) describe_columns(json, stored.name, store::schema_of(stored));
    }
    describe_scheduler_settings(json.end_object());
    return json.end_object().finish();
}

}  // namespace sextant::cli
