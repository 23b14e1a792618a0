#include "sextant/analysis/findings/finding.hpp"

#include <cmath>

#include "sextant/analysis/findings/rule.hpp"

namespace sextant::analysis {
namespace {

const Place& likeliest_place(const Finding& finding) {
    static const Place none;
    return finding.where.empty() ? none : finding.where.front();
}

}  // namespace

std::string_view severity_name(Severity severity) {
    if (severity == Severity::critical) return "critical";
    return severity == Severity::warning ? "warning" : "note";
}

const table::Fields<Finding>& finding_fields() {
    using table::Cell;
    using table::Type;
    using table::Unit;
    using Row = const Finding&;
    static const table::Fields<Finding> fields{
        {{"code", Type::text, Unit::none, "The kind of finding"}, [](Row row) { return row.rule->code; }},
        {{"severity", Type::text, Unit::none, "critical, warning or note"},
         [](Row row) { return severity_name(row.severity); }},
        {{"message", Type::text, Unit::none, "What was seen"}, [](Row row) { return row.message; }},
        {{"remedy", Type::text, Unit::none, "What to do about it"}, [](Row row) { return row.remedy; }},
        {{"step", Type::text, Unit::none, "The step it concerns"}, [](Row row) { return row.step; }},
        {{"node", Type::text, Unit::none, "The node it concerns"}, [](Row row) { return row.node; }},
        {{"rank", Type::integer, Unit::none, "The rank it concerns"}, [](Row row) { return row.rank; }},
        {{"from_s", Type::real, Unit::seconds, "When it began, since the job started"},
         [](Row row) { return row.from_s; }},
        {{"to_s", Type::real, Unit::seconds, "When it ended, since the job started"},
         [](Row row) { return row.to_s; }},
        {{"amount", Type::real, Unit::none, "Its size, in amount_unit"}, [](Row row) { return row.amount; }},
        {{"amount_unit", Type::text, Unit::none, "bytes_per_s, per_s, bytes, s, fraction, ratio or count"},
         [](Row row) { return row.amount ? Cell(row.amount_unit) : Cell(); }},
        {{"lost_s", Type::real, Unit::seconds, "Estimated time that fixing it would save"},
         [](Row row) { return row.lost_s; }},
        {{"waiting_cpu_s", Type::real, Unit::seconds, "Estimated CPU time spent waiting because of it"},
         [](Row row) { return row.waiting_cpu_s; }},
        {{"function", Type::text, Unit::none, "Where in the program it most likely is"},
         [](Row row) { return table::unless_empty(std::string_view(likeliest_place(row).function)); }},
        {{"file", Type::text, Unit::none, "That function's source file"},
         [](Row row) { return table::unless_empty(std::string_view(likeliest_place(row).file)); }},
        {{"line", Type::integer, Unit::none, "Its hottest line"},
         [](Row row) { return likeliest_place(row).line; }},
        {{"path", Type::text, Unit::none, "The file or folder that it concerns"},
         [](Row row) { return table::unless_empty(std::string_view(likeliest_place(row).path)); }},
        {{"cost_s", Type::real, Unit::seconds, "Estimated job time lost"},
         [](Row row) { return row.cost.time_s; }},
        {{"cost_core_hours", Type::real, Unit::hours, "Estimated core-hours lost"},
         [](Row row) { return row.cost.core_s.value_or(NAN) / 3600; }},
        {{"cost_gpu_hours", Type::real, Unit::hours, "Estimated GPU-hours lost"},
         [](Row row) { return row.cost.gpu_s.value_or(NAN) / 3600; }},
    };
    return fields;
}

}  // namespace sextant::analysis
