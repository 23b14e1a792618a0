#include "sextant/analysis/figures/job_fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sextant/base/error.hpp"

namespace sextant::analysis {
namespace {

using accounting::Extreme;
using accounting::Record;
using accounting::Run;
using accounting::Step;
using table::Cell;
using table::Type;
using table::Unit;
using RowField = table::Field<JobRow>;
using RowFields = table::Fields<JobRow>;
using Words = const char*;

// More than the whole of an allocation means that the accounting is at fault.
constexpr double implausible_ratio = 1.05;

Tone tone_of_use(double ratio) {
    if (ratio < 0.2 || ratio > implausible_ratio) return Tone::bad;
    return ratio > 0.8 ? Tone::good : Tone::caution;
}

// A request fits when it is well used and still leaves a margin.
Tone tone_of_fit(double ratio) {
    if (ratio < 0.2 || ratio > 1) return Tone::bad;
    return ratio > 0.6 && ratio <= 0.9 ? Tone::good : Tone::caution;
}

RowField text_field(Words name, Words heading, Words meaning, accounting::Text Run::* member) {
    return {{name, Type::text, Unit::none, meaning, heading},
            [member](const JobRow& row) { return (row.run->*member).get(); }};
}

RowField figure_field(Words name, Words heading, Unit unit, Words meaning,
                      std::optional<double> Figures::* member, Tone (*tone)(double) = nullptr) {
    const bool whole = unit == Unit::count || unit == Unit::bytes;
    return {{name, whole ? Type::integer : Type::real, unit, meaning, heading, tone},
            [member, unit](const JobRow& row) {
                const std::optional<double>& value = row.figures.*member;
                return value && unit == Unit::hours ? Cell(*value / 3600) : Cell(value);
            }};
}

RowField bound_field(Words name, std::optional<double> Figures::* figure, Bound Figures::* bound) {
    return {{name, Type::text, Unit::none, "That figure's bound: exact, lower, upper or estimate"},
            [figure, bound](const JobRow& row) {
                return row.figures.*figure ? Cell(bound_name(row.figures.*bound)) : Cell();
            }};
}

RowField instant_field(Words name, Words heading, Words meaning, std::optional<Instant> JobRow::* member) {
    return {{name, Type::instant, Unit::none, meaning, heading},
            [member](const JobRow& row) { return row.*member; }};
}

/// A value of one record, which a row that folds many does not have.
template <typename Number>
RowField record_field(Words name, Words heading, Unit unit, Words meaning,
                      accounting::Maybe<Number> Record::* member) {
    return {{name, Type::integer, unit, meaning, heading}, [member](const JobRow& row) {
                return row.is_folded() ? Cell() : Cell((row.record().*member).get());
            }};
}

template <typename Value>
RowField spread_field(table::Column column, Value JobRow::Spread::* member) {
    return {std::move(column),
            [member](const JobRow& row) { return row.spread ? Cell((*row.spread).*member) : Cell(); }};
}

void append(RowFields& fields, const RowFields& more) {
    fields.insert(fields.end(), more.begin(), more.end());
}

RowFields owner_fields() {
    return {
        text_field("user", "User", "Who submitted it", &Run::user),
        text_field("group", "Group", "The user's group", &Run::group),
        text_field("account", "Account", "The account charged", &Run::account),
        text_field("partition", "Partition", "Where it ran, or may run", &Run::partition),
        text_field("qos", "QOS", "Its quality of service", &Run::qos),
        text_field("cluster", "Cluster", "The cluster's name", &Run::cluster),
    };
}

RowFields outcome_fields() {
    return {
        {{"name", Type::text, Unit::none, "Its name", "Name"},
         [](const JobRow& row) { return row.record().name.get(); }},
        {{"state", Type::text, Unit::none, "How it ended, or what it is doing", "State"},
         [](const JobRow& row) { return table::unless_empty(state_name(row.state)); }},
        record_field("exit_code", "Exit", Unit::none, "Its exit status", &Record::exit_code),
        record_field("signal", "Signal", Unit::none, "The signal that ended it, or 0", &Record::signal),
        instant_field("start", "Start", "When it first started", &JobRow::start),
        instant_field("end", "End", "When it last ended", &JobRow::end),
        figure_field("elapsed_s", "Elapsed", Unit::seconds, "Time running, without time suspended",
                     &Figures::elapsed_s),
        record_field("suspended_s", "Suspended", Unit::seconds, "Time suspended, in its last run",
                     &Record::suspended_s),
        record_field("nodes", "Nodes", Unit::count, "Nodes allocated", &Record::nodes),
        {{"node_list", Type::text, Unit::none, "Its nodes, as in node[01-04]", "Node list"},
         [](const JobRow& row) { return row.is_folded() ? Cell() : Cell(row.record().node_list.get()); }},
        {{"tasks", Type::integer, Unit::count, "Tasks of the step, or of its widest step", "Ranks"},
         [](const JobRow& row) { return (row.step != nullptr ? row.step->tasks : row.run->tasks).get(); }},
    };
}

RowFields resource_fields() {
    return {
        figure_field("cpus", "CPUs", Unit::count, "CPUs allocated", &Figures::cpus),
        figure_field("gpus", "GPUs", Unit::count, "GPUs allocated", &Figures::gpus),
        figure_field("core_hours", "Core-h", Unit::hours, "CPUs times hours elapsed", &Figures::core_s),
        figure_field("gpu_hours", "GPU-h", Unit::hours, "GPUs times hours elapsed", &Figures::gpu_s),
        figure_field("cpu_s", "CPU time", Unit::seconds, "CPU time used", &Figures::cpu_s),
        figure_field("cpu_efficiency", "CPU", Unit::fraction, "CPU time used over CPU time allocated",
                     &Figures::cpu_efficiency, tone_of_use),
        figure_field("mem_peak_bytes", "Peak mem", Unit::bytes, "Peak memory of all tasks together",
                     &Figures::mem_peak_bytes),
        figure_field("mem_alloc_bytes", "Mem given", Unit::bytes, "Memory allocated on all nodes",
                     &Figures::mem_alloc_bytes),
        figure_field("mem_efficiency", "Mem", Unit::fraction, "Peak memory over memory allocated",
                     &Figures::mem_efficiency, tone_of_fit),
        {{"mem_source", Type::text, Unit::none, "Where the memory peak comes from", "Mem source"},
         [](const JobRow& row) { return table::unless_empty(source_name(row.figures.mem_source)); }},
        figure_field("gpu_utilization", "GPU", Unit::fraction,
                     "Mean utilisation of the measured GPUs, or a bound on it", &Figures::gpu_utilization,
                     tone_of_use),
        figure_field("gpu_mem_bytes", "GPU mem", Unit::bytes, "Peak GPU memory", &Figures::gpu_mem_bytes),
        figure_field("energy_j", "Energy", Unit::joules, "Energy that its nodes drew", &Figures::energy_j),
        figure_field("read_bytes", "Read", Unit::bytes, "Read by all tasks", &Figures::read_bytes),
        figure_field("written_bytes", "Written", Unit::bytes, "Written by all tasks",
                     &Figures::written_bytes),
    };
}

Cell gpu_floor(const JobRow& row) {
    const Figures& figures = row.figures;
    const bool watched =
        figures.gpu_utilization ? !may_be_lower(figures.gpu_bound) : figures.gpu_mem_efficiency.has_value();
    return watched ? Cell(Ratio{figures.gpu.used, figures.gpu_s.value_or(0)}.ratio()) : Cell();
}

RowFields request_fields() {
    return {
        instant_field("submit", "Submit", "When it was first submitted", &JobRow::submit),
        figure_field("wait_s", "Wait", Unit::seconds, "Time from submission to start", &Figures::wait_s),
        {{"time_limit_s", Type::integer, Unit::seconds, "Its time limit", "Limit"},
         [](const JobRow& row) { return row.run->limit_s.get(); }},
        figure_field("time_efficiency", "Time", Unit::fraction, "Elapsed time over the limit",
                     &Figures::time_efficiency, tone_of_fit),
        {{"runs", Type::integer, Unit::count, "Times it was queued", "Runs"},
         [](const JobRow& row) { return row.runs; }},
        figure_field("lost_core_hours", "Lost core-h", Unit::hours,
                     "Core-hours of runs that were interrupted", &Figures::lost_core_s),
        text_field("gpu_types", "GPU types", "GPUs by type, as a100=2", &Run::gpu_types),
        {{"gpu_utilization_floor", Type::real, Unit::fraction,
          "Mean utilisation if each GPU with no reading was idle", "GPU floor"},
         gpu_floor},
        figure_field("gpu_mem_efficiency", "GPU mem use", Unit::fraction, "Peak GPU memory over its capacity",
                     &Figures::gpu_mem_efficiency),
    };
}

void append_extreme(RowFields& fields, const std::string& stem, const std::string& meaning,
                    Extreme Step::* member) {
    const bool is_time = member == &Step::min_cpu;
    const auto part = [member](auto Extreme::* which) {
        return [member, which](const JobRow& row) {
            return row.step == nullptr ? Cell() : Cell((row.step->*member.*which).get());
        };
    };
    fields.push_back({{stem + (is_time ? "_s" : "_bytes"), is_time ? Type::real : Type::integer,
                       is_time ? Unit::seconds : Unit::bytes, meaning},
                      part(&Extreme::value)});
    fields.push_back(
        {{stem + "_node", Type::text, Unit::none, "The node of that task"}, part(&Extreme::node)});
    fields.push_back(
        {{stem + "_task", Type::integer, Unit::none, "The rank of that task"}, part(&Extreme::task)});
}

RowFields place_fields() {
    return {
        {{"run", Type::integer, Unit::none, "Which run of the job, from 1", "Run"},
         [](const JobRow& row) { return row.run_number; }},
        {{"step", Type::text, Unit::none, "The step's number or kind", "Step"},
         [](const JobRow& row) { return row.step == nullptr ? Cell() : Cell(row.step->id.name()); }},
    };
}

RowFields extreme_fields() {
    RowFields fields;
    append_extreme(fields, "max_rss", "The largest task's peak resident memory", &Step::max_rss);
    append_extreme(fields, "max_vm", "The largest task's peak virtual memory", &Step::max_vm);
    append_extreme(fields, "min_cpu", "CPU time of the task that used least", &Step::min_cpu);
    return fields;
}

RowFields array_fields() {
    using Spread = JobRow::Spread;
    return {
        spread_field({"array_tasks", Type::integer, Unit::count, "Tasks in the array", "Tasks"},
                     &Spread::tasks),
        spread_field({"array_failed", Type::integer, Unit::count,
                      "Tasks that ended unfinished, other than by being cancelled", "Failed"},
                     &Spread::failed),
        {{"array_failed_tasks", Type::text, Unit::none, "Which, as sbatch --array takes them",
          "Failed tasks"},
         [](const JobRow& row) {
             return row.spread && row.spread->failed > 0 ? Cell(row.spread->failed_tasks) : Cell();
         }},
        spread_field({"elapsed_min_s", Type::real, Unit::seconds, "Of the shortest task", "Shortest"},
                     &Spread::elapsed_min_s),
        spread_field({"elapsed_max_s", Type::real, Unit::seconds, "Of the longest task", "Longest"},
                     &Spread::elapsed_max_s),
        spread_field(
            {"cpu_efficiency_min", Type::real, Unit::fraction, "Of the least efficient task", "CPU min"},
            &Spread::cpu_efficiency_min),
        spread_field(
            {"cpu_efficiency_max", Type::real, Unit::fraction, "Of the most efficient task", "CPU max"},
            &Spread::cpu_efficiency_max),
        spread_field({"mem_peak_min_bytes", Type::integer, Unit::bytes, "Of the smallest task", "Least mem"},
                     &Spread::mem_peak_min_bytes),
    };
}

}  // namespace

const RowFields& job_fields() {
    static const RowFields all = [] {
        RowFields fields{
            {{"id", Type::text, Unit::none, "The id as sacct shows it", "Job"},
             [](const JobRow& row) { return row.id(); }},
            {{"raw_id", Type::text, Unit::none, "The number in profile file names", "Raw id"},
             [](const JobRow& row) {
                 const auto raw = row.is_folded() ? row.run->id.number : row.run->raw_id;
                 return raw ? Cell(std::to_string(*raw)) : Cell();
             }},
        };
        for (const auto& more : {owner_fields(), outcome_fields(), resource_fields(), request_fields()})
            append(fields, more);
        return fields;
    }();
    return all;
}

const RowFields& step_fields() {
    static const RowFields all = [] {
        RowFields fields{{{"job_id", Type::text, Unit::none, "The id of its job", "Job"},
                          [](const JobRow& row) { return row.run->id_text(); }}};
        for (const auto& more :
             {place_fields(), outcome_fields(), resource_fields(), extreme_fields(), evidence_fields()})
            append(fields, more);
        return fields;
    }();
    return all;
}

const RowFields& evidence_fields() {
    static const RowFields all{
        bound_field("cpu_s_bound", &Figures::cpu_s, &Figures::cpu_bound),
        bound_field("mem_peak_bound", &Figures::mem_peak_bytes, &Figures::mem_bound),
        bound_field("gpu_utilization_bound", &Figures::gpu_utilization, &Figures::gpu_bound),
        {{"suspect_runs", Type::integer, Unit::count,
          "Runs with a value that cannot be true, which was left unknown", "Suspect"},
         [](const JobRow& row) { return std::int64_t{row.figures.suspect_runs}; }},
        figure_field("eligible_wait_s", "Queued", Unit::seconds, "Time from being eligible to starting",
                     &Figures::eligible_wait_s),
    };
    return all;
}

const RowFields& listing_fields() {
    static const RowFields all = [] {
        RowFields fields = job_fields();
        fields.push_back({{"kind", Type::text, Unit::none, "job, run, step, array or het_job", "Kind"},
                          [](const JobRow& row) {
                              constexpr std::array names{"job", "run", "step", "array", "het_job"};
                              return names.at(static_cast<std::size_t>(row.kind));
                          }});
        for (const auto& more : {array_fields(), place_fields(), extreme_fields(), evidence_fields()})
            append(fields, more);
        return fields;
    }();
    return all;
}

const table::Field<JobRow>& listing_field(std::string_view name) {
    const auto& fields = listing_fields();
    if (const auto* found = table::field_named(fields, name)) return *found;
    std::string names;
    for (const auto& field : fields) names.append(names.empty() ? "" : ", ").append(field.column.name);
    throw UsageError(fmt::format("there is no field '{}'\n  The fields are {}.", name, names));
}

}  // namespace sextant::analysis
