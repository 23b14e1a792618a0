#include "sextant/query/columns/compare.hpp"

#include <cmath>

namespace sextant::query {

const table::Fields<analysis::ComparedFigure>& compared_fields() {
    using table::Type;
    using table::Unit;
    constexpr const char* meaning = "Whether that figure is exact, a lower or upper bound, or an estimate";
    const auto bound = [](std::optional<double> figure, analysis::Bound kind) {
        return figure ? table::Cell(bound_name(kind)) : table::Cell();
    };
    using Row = const analysis::ComparedFigure&;
    static const table::Fields<analysis::ComparedFigure> fields{
        {{"figure", Type::text, Unit::none, "What is compared, with its unit"},
         [](Row row) { return row.name; }},
        {{"a", Type::real, Unit::none, "The first job's"}, [](Row row) { return row.a; }},
        {{"b", Type::real, Unit::none, "The second job's"}, [](Row row) { return row.b; }},
        {{"ratio", Type::real, Unit::none, "b over a"}, [](Row row) { return row.ratio(); }},
        {{"a_bound", Type::text, Unit::none, meaning},
         [bound](Row row) { return bound(row.a, row.a_bound); }},
        {{"b_bound", Type::text, Unit::none, meaning},
         [bound](Row row) { return bound(row.b, row.b_bound); }},
    };
    return fields;
}

const table::Fields<analysis::ComparedRun>& compared_run_fields() {
    using table::Type;
    using table::Unit;
    using Row = const analysis::ComparedRun&;
    const auto hours = [](std::optional<double> seconds) { return seconds.value_or(NAN) / 3600; };
    static const table::Fields<analysis::ComparedRun> fields{
        {{"run", Type::text, Unit::none, "Its letter, in the order given", "Run"},
         [](Row row) { return row.letter; }},
        {{"input", Type::text, Unit::none, "As it was named", "Input"}, [](Row row) { return row.input; }},
        {{"id", Type::text, Unit::none, "The job's id", "Job"},
         [](Row row) { return table::unless_empty(row.report->id); }},
        {{"ranks", Type::integer, Unit::count, "Of the step that did most of the work", "Ranks"},
         [](Row row) { return row.ranks; }},
        {{"threads", Type::integer, Unit::count, "Threads or processes that worked, in each rank", "Threads"},
         [](Row row) { return row.threads; }},
        {{"size", Type::integer, Unit::count, "CPUs or GPUs allocated, or else ranks times threads", "Size"},
         [](Row row) { return row.size; }},
        {{"elapsed_s", Type::real, Unit::seconds, "How long it ran", "Time"},
         [](Row row) { return row.elapsed_s; }},
        {{"speedup", Type::real, Unit::none, "The smallest run's time over its own", "Speed-up"},
         [](Row row) { return row.speedup; }},
        {{"efficiency", Type::real, Unit::fraction, "Its speed-up divided by how many times larger it is",
          "Efficiency"},
         [](Row row) { return row.efficiency; }},
        {{"mpi_share", Type::real, Unit::fraction, "The share of its ranks' CPU time in MPI", "In MPI"},
         [](Row row) { return row.mpi_share; }},
        {{"core_hours", Type::real, Unit::hours, "Its cost in CPUs", "Core-hours"},
         [hours](Row row) { return hours(row.core_s); }},
        {{"gpu_hours", Type::real, Unit::hours, "Its cost in GPUs", "GPU-hours"},
         [hours](Row row) { return hours(row.report->last_run.gpu_s); }},
        {{"queued_share", Type::real, Unit::fraction,
          "The share of their time that its threads waited for a CPU", "Queued"},
         [](Row row) { return row.queued_share; }},
        {{"doubt", Type::text, Unit::none, "Why it is not counted: unfinished, partial or waited", "Doubt"},
         [](Row row) { return table::unless_empty(doubt_name(row.doubt)); }},
        {{"best", Type::boolean, Unit::none, "A study advises this one", "Best"},
         [](Row row) { return row.is_best; }},
    };
    return fields;
}

const table::Fields<analysis::FunctionChange>& function_change_fields() {
    using table::Type;
    using table::Unit;
    using table::unless_empty;
    using Row = const analysis::FunctionChange&;
    static const table::Fields<analysis::FunctionChange> fields{
        {{"function", Type::text, Unit::none, "With the libraries that it calls, if it is the user's own"},
         [](Row row) { return row.frame.function; }},
        {{"file", Type::text, Unit::none, "Its source file"},
         [](Row row) { return unless_empty(row.frame.file); }},
        {{"line", Type::integer, Unit::none, "Its hottest line"},
         [](Row row) { return row.frame.line > 0 ? table::Cell(row.frame.line) : table::Cell(); }},
        {{"library", Type::text, Unit::none, "Its program, library or package"},
         [](Row row) { return unless_empty(row.frame.library); }},
        {{"change", Type::text, Unit::none, "grew, shrank, or in a study serial"},
         [](Row row) { return row.change; }},
        {{"a_run", Type::text, Unit::none, "The first run, or a study's smallest"},
         [](Row row) { return row.run_before; }},
        {{"b_run", Type::text, Unit::none, "The second run, or a study's largest"},
         [](Row row) { return row.run_after; }},
        {{"a_cpu_s", Type::real, Unit::seconds, "Its CPU time in a_run"},
         [](Row row) { return row.before.value; }},
        {{"b_cpu_s", Type::real, Unit::seconds, "Its CPU time in b_run"},
         [](Row row) { return row.after.value; }},
        {{"change_s", Type::real, Unit::seconds, "b_cpu_s less a_cpu_s"},
         [](Row row) { return row.difference_s(); }},
        {{"a_samples", Type::integer, Unit::count, "Stack samples behind a_cpu_s"},
         [](Row row) { return row.before.samples; }},
        {{"b_samples", Type::integer, Unit::count, "Stack samples behind b_cpu_s"},
         [](Row row) { return row.after.samples; }},
    };
    return fields;
}

}  // namespace sextant::query
