#include "sextant/analysis/findings/finding.hpp"

#include <array>

namespace sextant::analysis {
namespace {

struct CodeSpelling {
    std::string_view name;
    std::string_view title;
};

constexpr std::array<CodeSpelling, 19> code_spellings{{
    {"out_of_memory", "Out of memory"},
    {"timeout", "Out of time"},
    {"node_failure", "Node failure"},
    {"failed", "Failed"},
    {"missing_data", "Missing data"},
    {"suspect_data", "Suspect data"},
    {"memory_growth", "Memory growth"},
    {"memory_near_limit", "Memory nearly full"},
    {"imbalance", "Imbalance"},
    {"serial_phase", "Serial phase"},
    {"idle_gpu", "Idle GPU"},
    {"idle_node", "Idle node"},
    {"serial_program", "Serial program"},
    {"low_cpu", "Low CPU use"},
    {"io_phase", "Waiting on I/O"},
    {"requeued", "Requeued"},
    {"suspended", "Suspended"},
    {"memory_over_request", "Too much memory requested"},
    {"time_over_request", "Too much time requested"},
}};
static_assert(code_spellings.size() == static_cast<std::size_t>(FindingCode::time_over_request) + 1);

}  // namespace

std::string_view code_name(FindingCode code) {
    return code_spellings.at(static_cast<std::size_t>(code)).name;
}

std::string_view code_title(FindingCode code) {
    return code_spellings.at(static_cast<std::size_t>(code)).title;
}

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
        {{"code", Type::text, Unit::none, "The kind of finding"},
         [](Row row) { return code_name(row.code); }},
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
        {{"amount_unit", Type::text, Unit::none, "bytes_per_s, bytes, s, fraction, ratio or count"},
         [](Row row) { return row.amount ? Cell(row.amount_unit) : Cell(); }},
    };
    return fields;
}

}  // namespace sextant::analysis
