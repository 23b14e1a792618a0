#include "sextant/query/columns/job.hpp"
#include "sextant/analysis/figures/job_fields.hpp"
#include "sextant/analysis/report/headline.hpp"

namespace sextant::query {
namespace {

using table::Cell;
using table::Type;
using table::Unit;

Type type_for(Unit unit) {
    return unit == Unit::bytes ? Type::integer : Type::real;
}

constexpr const char* bound_meaning = "Whether that figure is exact, a lower or upper bound, or an estimate";

Cell bound_cell(std::optional<double> figure, analysis::Bound bound) {
    return figure ? Cell(bound_name(bound)) : Cell();
}

Cell source_cell(std::optional<double> figure, analysis::Source source) {
    return figure ? Cell(source_name(source)) : Cell();
}

void add_situation_fields(table::Fields<analysis::JobReport>& fields) {
    using Row = const analysis::JobReport&;
    for (const char* name : {"kind", "array_tasks", "array_failed", "array_failed_tasks"}) {
        const auto& field = analysis::listing_field(name);
        fields.push_back({field.column, [&field](Row row) { return field.get(row.row); }});
    }
    const auto waiting = [](Row row) {
        return row.run().state == accounting::State::pending ? row.run().submission()
                                                             : accounting::Submission();
    };
    fields.insert(
        fields.end(),
        {{{"verdict", Type::text, Unit::none, "The outcome and the worst findings, in words"},
          [](Row row) { return row.findings.empty() ? row.headline + ' ' + row.verdict : row.headline; }},
         {{"time_left_s", Type::real, Unit::seconds, "Until a running job reaches its limit"},
          [](Row row) { return row.time_left_s(); }},
         {{"pending_reason", Type::text, Unit::none, "Slurm's word for why it waits"},
          [waiting](Row row) { return waiting(row).reason.get(); }},
         {{"expected_start", Type::instant, Unit::none, "When Slurm expects a pending job to start"},
          [waiting](Row row) { return waiting(row).expected_start.get(); }},
         {{"next_step", Type::text, Unit::none, "What to do about the first finding"},
          [](Row row) { return table::unless_empty(analysis::next_step_of(row)); }}});
}

table::Fields<analysis::JobReport> make_report_fields() {
    table::Fields<analysis::JobReport> fields;
    for (const auto& field : analysis::job_fields()) {
        const bool names_job = field.column.name == "id" || field.column.name == "raw_id";
        fields.push_back({field.column, [&field, names_job](const analysis::JobReport& report) {
                              if ((report.job && !report.id.empty()) || !names_job)
                                  return field.get(report.row);
                              return report.id.empty() ? Cell() : Cell(report.id);
                          }});
    }
    fields.push_back(
        {{"node_mem_peak_bytes", Type::integer, Unit::bytes, "The most memory that one node held"},
         [](const analysis::JobReport& report) { return report.need.memory.peak; }});
    profile::add_total_columns(fields, [](const analysis::JobReport& report) {
        return report.profile ? &report.profile->summary.usage : nullptr;
    });
    for (const auto& field : analysis::evidence_fields())
        fields.push_back(
            {field.column, [&field](const analysis::JobReport& report) { return field.get(report.row); }});
    using Row = const analysis::JobReport&;
    const auto add = [&](const char* name, const char* meaning, Cell (*get)(Row)) {
        fields.push_back({{name, Type::text, Unit::none, meaning}, get});
    };
    add("node_mem_peak_bound", bound_meaning,
        [](Row row) { return bound_cell(row.need.memory.peak, row.need.memory.bound); });
    add("energy_bound", bound_meaning,
        [](Row row) { return bound_cell(row.row.figures.energy_j, row.row.figures.energy_bound); });
    add("io_bound", bound_meaning,
        [](Row row) { return bound_cell(row.row.figures.read_bytes, row.row.figures.io_bound); });
    add("cpu_source", "accounting, jobstats or profile",
        [](Row row) { return source_cell(row.row.figures.cpu_s, row.row.figures.cpu_source); });
    add("gpu_source", "accounting, jobstats or profile",
        [](Row row) { return source_cell(row.row.figures.gpu_utilization, row.row.figures.gpu_source); });
    fields.push_back(
        {{"exclusive", Type::boolean, Unit::none, "It had whole nodes, as recorded"}, [](Row row) {
             const auto exclusive = row.run().exclusive;
             return exclusive == accounting::Exclusive::unknown
                        ? Cell()
                        : Cell(exclusive == accounting::Exclusive::yes);
         }});
    add_situation_fields(fields);
    return fields;
}

table::Fields<analysis::StepReport> make_step_report_fields() {
    using Row = const analysis::StepReport&;
    const auto figure = [](const char* name, Unit unit, const char* meaning, const char* heading,
                           std::optional<double> analysis::Figures::* member) {
        return table::Field<analysis::StepReport>{{name, type_for(unit), unit, meaning, heading},
                                                  [member](Row row) { return row.figures.*member; }};
    };
    const auto record_of = [](Row row) { return row.record != nullptr ? row.record : row.earlier_record; };
    table::Fields<analysis::StepReport> fields{
        {{"step", Type::text, Unit::none, "Its number, or batch, extern or interactive", "Step"},
         [](Row row) { return row.id.name(); }},
        {{"name", Type::text, Unit::none, "The program it ran", "Name"},
         [record_of](Row row) {
             return record_of(row) != nullptr ? Cell(record_of(row)->name.get()) : Cell();
         }},
        {{"state", Type::text, Unit::none, "How it ended", "State"},
         [record_of](Row row) {
             return record_of(row) != nullptr ? table::unless_empty(state_name(record_of(row)->state))
                                              : Cell();
         }},
        {{"nodes", Type::integer, Unit::count, "Nodes it ran on", "Nodes"},
         [](Row row) { return row.nodes; }},
        {{"tasks", Type::integer, Unit::count, "Tasks it launched", "Tasks"},
         [](Row row) { return row.tasks; }},
        {{"cpus", Type::integer, Unit::count, "CPUs allocated; from a profile, tasks times CPUs per task",
          "CPUs"},
         [](Row row) { return row.figures.cpus; }},
        {{"start_s", Type::real, Unit::seconds, "When it began, since the job started", "Start"},
         [](Row row) { return row.start_s; }},
        figure("elapsed_s", Unit::seconds, "How long it ran", "Elapsed", &analysis::Figures::elapsed_s),
        figure("cpu_s", Unit::seconds, "CPU time used", "CPU time", &analysis::Figures::cpu_s),
        figure("cpu_efficiency", Unit::fraction, "CPU time over elapsed time and CPUs", "CPU eff",
               &analysis::Figures::cpu_efficiency),
        figure("mem_peak_bytes", Unit::bytes, "Peak memory of all its tasks together", "Peak mem",
               &analysis::Figures::mem_peak_bytes),
        {{"mem_source", Type::text, Unit::none, "Where the peak comes from", "Source"},
         [](Row row) { return table::unless_empty(source_name(row.figures.mem_source)); }},
        figure("read_bytes", Unit::bytes, "Read by its tasks", "Read", &analysis::Figures::read_bytes),
        figure("written_bytes", Unit::bytes, "Written by its tasks", "Written",
               &analysis::Figures::written_bytes),
        figure("energy_j", Unit::joules, "Used by the whole nodes while it ran", "Energy",
               &analysis::Figures::energy_j),
    };
    profile::add_total_columns(fields, [](Row row) { return row.sampled ? &row.sampled->usage : nullptr; });
    fields.push_back({{"from_earlier_run", Type::boolean, Unit::none, "Left from before the job was requeued",
                       "Earlier run"},
                      [](Row row) { return row.sampled && row.sampled->from_earlier_run; }});
    fields.push_back({{"mem_peak_bound", Type::text, Unit::none, bound_meaning, "Peak is"},
                      [](Row row) { return bound_cell(row.figures.mem_peak_bytes, row.figures.mem_bound); }});
    return fields;
}

table::Fields<profile::NodeSummary> make_node_report_fields() {
    using Row = const profile::NodeSummary&;
    table::Fields<profile::NodeSummary> fields{
        {{"node", Type::text, Unit::none, "The node's name", "Node"}, [](Row row) { return row.name; }},
    };
    profile::add_total_columns(fields, [](Row row) { return &row.usage; });
    return fields;
}

}  // namespace

const table::Fields<analysis::JobReport>& report_fields() {
    static const auto fields = make_report_fields();
    return fields;
}

const table::Fields<analysis::StepReport>& step_report_fields() {
    static const auto fields = make_step_report_fields();
    return fields;
}

const table::Fields<profile::NodeSummary>& node_report_fields() {
    static const auto fields = make_node_report_fields();
    return fields;
}

const table::Fields<analysis::Request>& advice_fields() {
    using Row = const analysis::Request&;
    static const table::Fields<analysis::Request> fields{
        {{"option", Type::text, Unit::none, "The sbatch option"}, [](Row row) { return row.option; }},
        {{"value", Type::text, Unit::none, "Its value as sbatch spells it"},
         [](Row row) { return row.value; }},
        {{"amount", Type::real, Unit::none, "The value in bytes, seconds or a count"},
         [](Row row) { return row.amount; }},
        {{"lower_bound", Type::boolean, Unit::none, "The run was cut short, so more may be needed"},
         [](Row row) { return row.lower_bound; }},
        {{"basis", Type::text, Unit::none, "What it rests on"}, [](Row row) { return row.basis; }},
        {{"line", Type::text, Unit::none, "The line for a job script"}, [](Row row) { return row.line; }},
        {{"replaces", Type::text, Unit::none, "The script's own options that must go"},
         [](Row row) { return row.replaces; }},
        {{"part", Type::integer, Unit::none, "The part of a heterogeneous job that it is for"},
         [](Row row) { return row.part; }},
    };
    return fields;
}

}  // namespace sextant::query
