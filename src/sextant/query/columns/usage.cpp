#include "sextant/query/columns/usage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "sextant/analysis/usage/wasteful_job.hpp"
#include "sextant/base/text/strings.hpp"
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
    std::string words;
};

void add_resource_fields(table::Fields<analysis::UsageRow>& fields,
                         analysis::ResourceUse analysis::UsageAmounts::* resource, const ResourceNames& names,
                         double scale) {
    const auto add = [&](std::string name, Unit unit, std::string meaning, std::string heading, auto get) {
        add_usage_field(fields, std::move(name), unit, std::move(meaning), std::move(heading),
                        [resource, get](const analysis::UsageRow& row) { return get(row.*resource); });
    };
    using Use = const analysis::ResourceUse&;
    add(names.hours, Unit::hours, names.words + " allocated", names.label,
        [scale](Use use) { return in_hours(use.allocated, scale); });
    add("used_" + names.hours, Unit::hours, names.words + " used, where that was measured",
        "USED " + names.label,
        [scale](Use use) { return use.measured.ratio() ? in_hours(use.measured.used, scale) : Cell(); });
    add("wasted_" + names.hours, Unit::hours, names.words + " allocated and shown not to have been used",
        "IDLE " + names.label, [scale](Use use) { return in_hours(use.wasted, scale); });
    add(names.efficiency, Unit::fraction, names.words + " used over those allocated",
        names.efficiency_heading, [](Use use) { return Cell(use.measured.ratio()); });
    add(names.measured, Unit::fraction, names.words + " whose use is known, as a share of all", "MEASURED",
        [](Use use) { return Cell(use.measured_share()); });
}

struct BoundNames {
    analysis::ResourceUse analysis::UsageAmounts::* resource;
    std::string_view efficiency;
};
constexpr std::array<BoundNames, 3> usage_bounds{{{&analysis::UsageAmounts::cpu, "cpu_efficiency"},
                                                  {&analysis::UsageAmounts::gpu, "gpu_utilization"},
                                                  {&analysis::UsageAmounts::memory, "mem_efficiency"}}};

table::Field<analysis::UsageRow> bound_field(const BoundNames& names) {
    return {{.name = fmt::format("{}_bound", names.efficiency),
             .type = Type::text,
             .meaning = fmt::format("Whether {} is exact, a lower or upper bound, or an estimate",
                                    names.efficiency)},
            [resource = names.resource](const analysis::UsageRow& row) {
                const analysis::ResourceUse& use = row.*resource;
                return use.measured.ratio() ? Cell(bound_name(use.bound())) : Cell();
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

void add_failure_fields(table::Fields<analysis::UsageRow>& fields, const analysis::UsageQuery& query) {
    using Row = const analysis::UsageRow&;
    add_usage_field(fields, "ended_jobs", Unit::count, "Jobs that have ended, in any way", "ENDED",
                    [](Row row) { return row.has_states ? Cell(row.ended_jobs) : Cell(); });
    add_usage_field(fields, "failed_jobs", Unit::count, "Jobs that failed or were killed at a limit",
                    "FAILED", [](Row row) { return row.has_states ? Cell(row.failed_jobs) : Cell(); });
    add_usage_field(fields, "failure_rate", Unit::fraction, "Failed jobs over those that have ended",
                    "FAIL RATE", [](Row row) {
                        return analysis::Ratio{static_cast<double>(row.failed_jobs),
                                               static_cast<double>(row.ended_jobs)}
                            .ratio();
                    });
    if (!query.place_of(analysis::UsageKey::node)) return;
    fields.push_back({{"suspect", Type::boolean, Unit::none,
                       "The node fails far more than its mix of users and jobs explains", "SUSPECT NODE",
                       [](double is_suspect) { return is_suspect != 0 ? Tone::bad : Tone::plain; }},
                      [](Row row) { return row.suspect_node; }});
}

void add_charge_fields(table::Fields<analysis::UsageRow>& fields, const analysis::UsageQuery& query) {
    using Row = const analysis::UsageRow&;
    add_usage_field(fields, "weighted_waste_hours", Unit::hours,
                    "Idle CPUs, GPUs and memory together: in billing hours where the site has set weights, "
                    "else in core-hours with a GPU as 32 cores and 8 GiB as one",
                    "WASTE WEIGHTED-H", [](Row row) { return in_hours(row.weighted_waste_s); });
    add_usage_field(fields, "billing_hours", Unit::hours,
                    "Billing hours: the billing TRES times the elapsed time", "BILLING-H",
                    [](Row row) { return in_hours(row.billing_s.amount()); });
    add_usage_field(fields, "billing_known_share", Unit::fraction,
                    "Share of the core-hours whose billing is known", "BILLING KNOWN",
                    [](Row row) { return row.billing_s.known_share(); });
    if (query.rates.empty()) return;
    add_usage_field(fields, "cost", Unit::none, "At the rates given", "COST",
                    [](Row row) { return row.cost.amount(); });
    add_usage_field(fields, "cost_known_share", Unit::fraction, "Share of the core-hours whose cost is known",
                    "COST KNOWN", [](Row row) { return row.cost.known_share(); });
}

void add_capacity_fields(table::Fields<analysis::UsageRow>& fields) {
    using Row = const analysis::UsageRow&;
    const auto add = [&](std::string_view name, std::string_view hours, std::string_view label, double scale,
                         auto resource, auto capacity) {
        add_usage_field(fields, fmt::format("capacity_{}", hours), Unit::hours, "What there was to allocate",
                        fmt::format("{} CAPACITY", label),
                        [=](Row row) { return in_hours(row.capacity_s.*capacity, scale); });
        add_usage_field(
            fields, fmt::format("{}_capacity_utilization", name), Unit::fraction, "Allocated over capacity",
            fmt::format("OF {}", label), [=](Row row) {
                const auto allocated = (row.*resource).allocated;
                return allocated ? analysis::Ratio{*allocated, (row.capacity_s.*capacity).value_or(0)}.ratio()
                                 : std::nullopt;
            });
    };
    add("cpu", "core_hours", "CPUS", 1, &analysis::UsageAmounts::cpu, &analysis::Capacity::cpu);
    add("gpu", "gpu_hours", "GPUS", 1, &analysis::UsageAmounts::gpu, &analysis::Capacity::gpu);
    add("mem", "mem_gib_hours", "MEM", gib, &analysis::UsageAmounts::memory, &analysis::Capacity::memory);
}

std::vector<std::string_view> usage_view_columns(UsageView view, bool by_node) {
    constexpr auto lists = std::to_array<std::string_view>({
        "core_hours cpu_capacity_utilization wasted_core_hours cpu_efficiency cpu_measured_share gpu_hours "
        "gpu_capacity_utilization wasted_gpu_hours gpu_utilization mem_efficiency billing_hours cost "
        "failed_core_hours "
        "requeued_core_hours wait_p50_s wait_p90_s energy_j suspect_runs",
        "core_hours cpu_capacity_utilization gpu_hours gpu_capacity_utilization billing_hours cost "
        "wait_p50_s "
        "wait_p90_s energy_j suspect_runs",
        "weighted_waste_hours wasted_core_hours cpu_efficiency cpu_measured_share wasted_gpu_hours "
        "gpu_utilization "
        "mem_efficiency failure_rate failed_core_hours requeued_core_hours",
        "core_hours cpu_efficiency gpu_hours billing_hours cost",
    });
    std::vector<std::string_view> columns = split(lists.at(static_cast<std::size_t>(view)), " ");
    if (by_node && view != UsageView::use)
        columns.insert(columns.begin(), {"failed_jobs", "failure_rate", "suspect"});
    if (by_node && view == UsageView::use) columns.insert(columns.begin(), "suspect");
    if (view != UsageView::waste) columns.insert(columns.begin(), by_node ? "active_jobs" : "jobs");
    return columns;
}

bool usage_field_says_something(const table::Field<analysis::UsageRow>& field,
                                std::span<const analysis::UsageRow> rows) {
    const std::string& name = field.column.name;
    if (name == "jobs" || name == "active_jobs" || name == "core_hours" || name == "cost") return true;
    return std::ranges::any_of(rows, [&](const analysis::UsageRow& row) {
        // Without weights, billing only repeats the core-hours.
        if (name == "billing_hours" && !row.cost.any_known &&
            row.billing_s.amount() == row.cpu.allocated.get())
            return false;
        const Cell cell = field.get(row);
        return name == "suspect" ? cell.known() : cell.number().value_or(0) != 0;
    });
}

}  // namespace

table::Column key_column(analysis::UsageKey key) {
    const std::string name(analysis::key_name(key));
    std::string heading = name;
    for (char& character : heading)
        character = character == '_' ? ' ' : static_cast<char>(character - 'a' + 'A');
    return {name, Type::text, Unit::none, "What the row is about", heading};
}

table::Fields<analysis::UsageRow> usage_fields(const analysis::UsageQuery& query) {
    const std::vector<analysis::UsageKey>& by = query.by;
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
    add_resource_fields(
        fields, &analysis::UsageAmounts::cpu,
        {"core_hours", "cpu_efficiency", "cpu_measured_share", "CORE-H", "CPU EFF", "Core-hours"}, 1);
    add_resource_fields(
        fields, &analysis::UsageAmounts::gpu,
        {"gpu_hours", "gpu_utilization", "gpu_measured_share", "GPU-H", "GPU USE", "GPU-hours"}, 1);
    add_resource_fields(
        fields, &analysis::UsageAmounts::memory,
        {"mem_gib_hours", "mem_efficiency", "mem_measured_share", "GIB-H", "MEM EFF", "GiB-hours of memory"},
        gib);
    add_usage_field(fields, "failed_core_hours", Unit::hours,
                    "Core-hours of jobs that failed or were killed at a limit", "FAILED CORE-H",
                    [](Row row) { return in_hours(row.failed_core_s); });
    add_usage_field(fields, "requeued_core_hours", Unit::hours, "Core-hours of runs that were requeued",
                    "REQUEUED CORE-H", [](Row row) { return in_hours(row.requeued_core_s); });
    add_wait_fields(fields, &analysis::UsageRow::waits, "wait", "WAIT", "submission");
    add_usage_field(fields, "energy_j", Unit::joules, "Energy, where it was measured", "ENERGY",
                    [](Row row) { return row.energy_j.get(); });
    add_wait_fields(fields, &analysis::UsageRow::eligible_waits, "eligible_wait", "QUEUED",
                    "becoming eligible");
    add_usage_field(fields, "suspect_runs", Unit::count,
                    "Runs with a value that cannot be true, which was left out", "SUSPECT",
                    [](Row row) { return row.suspect_runs; });
    for (const BoundNames& names : usage_bounds) fields.push_back(bound_field(names));
    add_failure_fields(fields, query);
    add_charge_fields(fields, query);
    if (query.with_capacity) add_capacity_fields(fields);
    fields.push_back(
        {{.name = "core_hours_bound",
          .type = Type::text,
          .meaning =
              "Of all hours and the cost: lower if the records lack runs of restarted jobs, else exact"},
         [](Row row) { return row.cpu.allocated ? Cell(bound_name(row.hours_bound)) : Cell(); }});
    fields.push_back(
        {{.name = "energy_bound",
          .type = Type::text,
          .meaning = "upper if runs may have shared their nodes with others that are not in the input"},
         [](Row row) {
             return row.energy_j ? Cell(bound_name(row.energy_bound | row.hours_bound)) : Cell();
         }});
    return fields;
}

std::string_view usage_mark(std::string_view column, const analysis::UsageRow& row) {
    for (const BoundNames& names : usage_bounds) {
        const analysis::ResourceUse& use = row.*names.resource;
        if (column == names.efficiency && use.measured.ratio()) return bound_mark(use.bound());
    }
    if (column == "energy_j" && row.energy_j) return bound_mark(row.energy_bound | row.hours_bound);
    constexpr auto allocations = std::to_array<std::string_view>(
        {"core_hours", "gpu_hours", "mem_gib_hours", "requeued_core_hours", "billing_hours", "cost"});
    if (row.hours_bound != analysis::Bound::exact &&
        (std::ranges::count(allocations, column) > 0 || column.ends_with("_capacity_utilization")))
        return bound_mark(row.hours_bound);
    const bool is_partial = (column == "billing_hours" && row.billing_s.is_partial()) ||
                            (column == "cost" && row.cost.is_partial());
    return is_partial ? bound_mark(analysis::Bound::lower) : "";
}

table::Fields<analysis::UsageRow> brief_usage_fields(const analysis::UsageQuery& query,
                                                     std::span<const analysis::UsageRow> rows, UsageView view,
                                                     std::span<const std::string> also) {
    const auto all = usage_fields(query);
    table::Fields<analysis::UsageRow> fields(all.begin(), all.begin() + std::ssize(query.by));
    for (auto& key : fields) key.column.meaning.clear();  // Its heading says it all.
    std::vector<std::string_view> names =
        usage_view_columns(view, query.place_of(analysis::UsageKey::node).has_value());
    for (const std::string& name : also) {
        if (std::ranges::count(names, name) == 0) names.insert(names.begin(), name);
    }
    for (const std::string_view name : names) {
        const auto* field = table::field_named(all, name);
        if (field == nullptr || table::field_named(fields, name) != nullptr) continue;
        if (std::ranges::count(also, name) == 0 && !usage_field_says_something(*field, rows)) continue;
        fields.push_back({{.marks_next = true}, [marked = *field](const analysis::UsageRow& row) {
                              return marked.get(row).known() ? usage_mark(marked.column.name, row) : "";
                          }});
        fields.push_back(*field);
    }
    return fields;
}

table::Fields<analysis::WastefulJob> wasteful_job_fields(analysis::UsageKey owner,
                                                         std::span<const analysis::WastefulJob> jobs) {
    using Job = const analysis::WastefulJob&;
    table::Fields<analysis::WastefulJob> fields;
    const auto add = [&](std::string heading, Unit unit, std::string meaning, std::function<Cell(Job)> get) {
        const auto says_something = [&](Job job) {
            return get(job).text() || get(job).number().value_or(0) > 0;
        };
        if (std::ranges::none_of(jobs, says_something)) return;
        const Type type = unit == Unit::none ? Type::text : Type::real;
        fields.push_back(
            {{std::move(heading), unit == Unit::count ? Type::integer : type, unit, std::move(meaning)},
             std::move(get)});
    };
    add("JOB", Unit::none, "Its id, for \"sextant job\"",
        [](Job job) { return table::unless_empty(job.id); });
    add("TASKS", Unit::count, "The tasks of an array",
        [](Job job) { return job.tasks > 1 ? Cell(job.tasks) : Cell(); });
    if (std::ranges::any_of(jobs, [&](Job job) { return job.cluster != jobs.front().cluster; }))
        add("CLUSTER", Unit::none, "Where it ran", [](Job job) { return table::unless_empty(job.cluster); });
    add("NAME", Unit::none, "The job's name", [](Job job) { return table::unless_empty(job.name); });
    if (owner != analysis::UsageKey::user)
        add("USER", Unit::none, "Whose job it is", [](Job job) { return table::unless_empty(job.user); });
    add("FINDINGS", Unit::none, "The worst, or else how it ended; for an array, how its tasks did",
        [](Job job) {
            std::string text = fmt::format("{}", fmt::join(job.findings, ", "));
            if (text.empty() || job.outcomes.size() > 1)
                text = job.outcome() + (text.empty() ? "" : ". " + text);
            return table::unless_empty(std::move(text));
        });
    const std::string idle = " allocated and shown not to have been used";
    add("IDLE CORE-H", Unit::hours, "Core-hours" + idle, [](Job job) { return in_hours(job.cpu.wasted); });
    add("IDLE GPU-H", Unit::hours, "GPU-hours" + idle, [](Job job) { return in_hours(job.gpu.wasted); });
    add("IDLE GIB-H", Unit::hours, "GiB-hours of memory" + idle,
        [](Job job) { return in_hours(job.memory.wasted, gib); });
    add("LOST CORE-H", Unit::hours, "Core-hours of runs that failed or were requeued",
        [](Job job) { return job.failed_core_s ? in_hours(job.lost_core_s()) : Cell(); });
    if (std::ranges::none_of(jobs, [](Job job) { return job.wastes.largest().has_value(); }))
        add("CORE-H", Unit::hours, "Core-hours allocated",
            [](Job job) { return in_hours(job.cpu.allocated); });
    add("REMEDY", Unit::none, "For the job's largest waste",
        [](Job job) { return table::unless_empty(job.remedy()); });
    fields.push_back({{"SHOULD HAVE REQUESTED", Type::text, Unit::none,
                       "What \"sextant job\" advises, if the record allows"},
                      [](Job job) { return table::unless_empty(job.options()); }});
    return fields;
}

}  // namespace sextant::query
