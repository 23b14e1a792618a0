#include "sextant/query/columns/usage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sextant/base/text/units.hpp"

namespace sextant::query {
namespace {

using table::Cell;
using table::Type;
using table::Unit;
using UsageGetter = std::function<Cell(const analysis::UsageRow&)>;

void add_usage_field(table::Fields<analysis::UsageRow>& fields, std::string name, Unit unit,
                     std::string meaning, std::string heading, UsageGetter get) {
    const Type type = unit == Unit::count ? Type::integer : Type::real;
    fields.push_back({{std::move(name), type, unit, std::move(meaning), std::move(heading)}, std::move(get)});
}

Cell in_hours(accounting::Maybe<double> seconds, double scale = 1) {
    return seconds ? Cell(*seconds / scale / 3600) : Cell();
}

struct ResourceNames {
    std::string hours;
    std::string efficiency;
    std::string measured;
    std::string label;
    std::string efficiency_heading;
};

void add_resource_fields(table::Fields<analysis::UsageRow>& fields,
                         analysis::ResourceUse analysis::UsageAmounts::* resource, const ResourceNames& names,
                         double scale) {
    const auto add = [&](std::string name, Unit unit, std::string meaning, std::string heading, auto get) {
        add_usage_field(fields, std::move(name), unit, std::move(meaning), std::move(heading),
                        [resource, get](const analysis::UsageRow& row) { return get(row.*resource); });
    };
    using Use = const analysis::ResourceUse&;
    add(names.hours, Unit::hours, "Allocated", names.label,
        [scale](Use use) { return in_hours(use.allocated, scale); });
    add("used_" + names.hours, Unit::hours, "Used, where that was measured", "USED " + names.label,
        [scale](Use use) { return use.measured.ratio() ? in_hours(use.measured.used, scale) : Cell(); });
    add("wasted_" + names.hours, Unit::hours, "Allocated and shown not to have been used",
        "IDLE " + names.label, [scale](Use use) { return in_hours(use.wasted, scale); });
    add(names.efficiency, Unit::fraction, "Used over allocated, weighted by hours", names.efficiency_heading,
        [](Use use) { return Cell(use.measured.ratio()); });
    add(names.measured, Unit::fraction, "Share of the allocated hours whose use is known", "MEASURED",
        [](Use use) {
            return Cell(analysis::Ratio{use.measured.allocated, use.allocated.value_or(0)}.ratio());
        });
}

struct BoundNames {
    analysis::ResourceUse analysis::UsageAmounts::* resource;
    std::string_view efficiency;
};
constexpr std::array<BoundNames, 3> usage_bounds{{{&analysis::UsageAmounts::cpu, "cpu_efficiency"},
                                                  {&analysis::UsageAmounts::gpu, "gpu_utilization"},
                                                  {&analysis::UsageAmounts::memory, "mem_efficiency"}}};

table::Field<analysis::UsageRow> bound_field(const BoundNames& names, bool as_mark) {
    return {{.name = fmt::format("{}_bound", names.efficiency),
             .type = Type::text,
             .meaning =
                 fmt::format("Whether {} is exact, a lower or upper bound, or an estimate", names.efficiency),
             .marks_next = as_mark},
            [resource = names.resource, as_mark](const analysis::UsageRow& row) {
                const analysis::ResourceUse& use = row.*resource;
                return use.measured.ratio()
                           ? Cell(as_mark ? bound_mark(use.bound()) : bound_name(use.bound()))
                           : Cell();
            }};
}

void add_wait_fields(table::Fields<analysis::UsageRow>& fields, analysis::Waits analysis::UsageRow::* waits,
                     std::string_view name, std::string_view heading, std::string_view since) {
    for (std::size_t index = 0; index < analysis::wait_percents.size(); ++index) {
        const int percent = analysis::wait_percents[index];
        add_usage_field(fields, fmt::format("{}_p{}_s", name, percent), Unit::seconds,
                        fmt::format("{}% of runs started within this time of {}", percent, since),
                        fmt::format("{} P{}", heading, percent),
                        [waits, index](const analysis::UsageRow& row) {
                            const auto seconds = (row.*waits).percentiles[index];
                            return seconds ? Cell(static_cast<double>(*seconds)) : Cell();
                        });
    }
}

}  // namespace

table::Column key_column(analysis::UsageKey key) {
    const std::string name(analysis::usage_key_names[static_cast<std::size_t>(key)]);
    std::string heading = name;
    for (char& character : heading)
        character = character == '_' ? ' ' : static_cast<char>(character - 'a' + 'A');
    return {name, Type::text, Unit::none, "What the row is about", heading};
}

table::Fields<analysis::UsageRow> usage_fields(const std::vector<analysis::UsageKey>& by) {
    using Row = const analysis::UsageRow&;
    table::Fields<analysis::UsageRow> fields;
    for (std::size_t index = 0; index < by.size(); ++index) {
        fields.push_back(
            {key_column(by[index]), [index](Row row) { return table::unless_empty(row.keys[index]); }});
    }
    add_usage_field(fields, "jobs", Unit::count, "Jobs, each counted in one row", "JOBS",
                    [](Row row) { return row.jobs; });
    add_usage_field(fields, "active_jobs", Unit::count, "Jobs with any share in the row", "ACTIVE",
                    [](Row row) { return row.active_jobs; });
    add_resource_fields(fields, &analysis::UsageAmounts::cpu,
                        {"core_hours", "cpu_efficiency", "cpu_measured_share", "CORE-H", "CPU EFF"}, 1);
    add_resource_fields(fields, &analysis::UsageAmounts::gpu,
                        {"gpu_hours", "gpu_utilization", "gpu_measured_share", "GPU-H", "GPU USE"}, 1);
    add_resource_fields(fields, &analysis::UsageAmounts::memory,
                        {"mem_gib_hours", "mem_efficiency", "mem_measured_share", "GIB-H", "MEM EFF"}, gib);
    add_usage_field(fields, "failed_core_hours", Unit::hours,
                    "Allocated to jobs that failed or were killed at a limit", "FAILED CORE-H",
                    [](Row row) { return in_hours(row.failed_core_s); });
    add_usage_field(fields, "requeued_core_hours", Unit::hours, "Allocated to runs that were requeued",
                    "REQUEUED", [](Row row) { return in_hours(row.requeued_core_s); });
    add_wait_fields(fields, &analysis::UsageRow::waits, "wait", "WAIT", "submission");
    add_usage_field(fields, "energy_j", Unit::joules, "Energy, where it was measured", "ENERGY",
                    [](Row row) { return row.energy_j.get(); });
    add_wait_fields(fields, &analysis::UsageRow::eligible_waits, "eligible_wait", "QUEUED",
                    "becoming eligible");
    add_usage_field(fields, "suspect_runs", Unit::count,
                    "Runs with a value that cannot be true, which was left out", "SUSPECT",
                    [](Row row) { return row.suspect_runs; });
    for (const BoundNames& names : usage_bounds) fields.push_back(bound_field(names, false));
    return fields;
}

table::Fields<analysis::UsageRow> brief_usage_fields(const std::vector<analysis::UsageKey>& by,
                                                     const std::vector<analysis::UsageRow>& rows) {
    constexpr auto brief = std::to_array<std::string_view>(
        {"wasted_core_hours", "cpu_efficiency", "cpu_measured_share", "gpu_hours", "gpu_utilization",
         "mem_efficiency", "failed_core_hours", "requeued_core_hours", "wait_p50_s", "wait_p90_s", "energy_j",
         "suspect_runs"});
    const bool by_node = std::find(by.begin(), by.end(), analysis::UsageKey::node) != by.end();
    auto fields = usage_fields(by);
    fields.resize(fields.size() - usage_bounds.size());
    std::erase_if(fields, [&](const table::Field<analysis::UsageRow>& field) {
        const std::string& name = field.column.name;
        if (field.column.type == Type::text || name == "core_hours" ||
            name == (by_node ? "active_jobs" : "jobs"))
            return false;
        return std::find(brief.begin(), brief.end(), name) == brief.end() ||
               std::all_of(rows.begin(), rows.end(), [&](const analysis::UsageRow& row) {
                   return field.get(row).number().value_or(0) == 0;
               });
    });
    for (const BoundNames& names : usage_bounds) {
        const auto* efficiency = table::field_named(fields, names.efficiency);
        if (efficiency != nullptr)
            fields.insert(fields.begin() + (efficiency - fields.data()), bound_field(names, true));
    }
    return fields;
}

}  // namespace sextant::query
