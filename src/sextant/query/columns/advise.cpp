#include "sextant/query/columns/advise.hpp"

#include "sextant/base/text/units.hpp"
#include "sextant/query/columns/usage.hpp"

namespace sextant::query {
namespace {

using table::Cell;
using table::Type;
using table::Unit;

struct AdvisedResource {
    analysis::Recommendation analysis::Recommendations::* member;
    std::optional<double> analysis::HistoryAdvice::* saved;
    std::string name;
    std::string amount_name;
    std::string saved_name;
    Unit unit;
    std::string heading;
    std::string saved_heading;
    double saved_scale;
};

void add_advised_resource(table::Fields<analysis::HistoryAdvice>& fields, const AdvisedResource& resource,
                          bool brief) {
    const auto add = [&](table::Column column, auto get) {
        fields.push_back(
            {std::move(column), [member = resource.member, get](const analysis::HistoryAdvice& advice) {
                 return Cell(get(advice.*member));
             }});
    };
    using Advice = const analysis::Recommendation&;
    add({"requested_" + resource.amount_name, Type::integer, resource.unit, "What the latest run asked for",
         resource.heading + " NOW"},
        [](Advice each) { return each.requested; });
    add({resource.amount_name, Type::integer, resource.unit, "What to request", "ASK"},
        [](Advice each) { return each.amount; });
    fields.push_back(
        {{resource.saved_name, Type::real, Unit::hours, "What the completed runs would not have reserved",
          resource.saved_heading},
         [member = resource.saved, scale = resource.saved_scale](const analysis::HistoryAdvice& advice) {
             const std::optional<double> saved = advice.*member;
             return saved ? Cell(*saved / scale / 3600) : Cell();
         }});
    if (brief) return;
    add({resource.name + "_runs", Type::integer, Unit::count, "Runs that the advice is based on", {}},
        [](Advice each) { return each.runs; });
    add({resource.name + "_withheld", Type::text, Unit::none, "Why there is no advice", {}},
        [](Advice each) { return table::unless_empty(each.why_withheld()); });
    if (resource.member == &analysis::Recommendations::cpus) return;
    add({resource.name + "_is_lower_bound",
         Type::boolean,
         Unit::none,
         "A run was killed at its limit, so it may need more",
         {}},
        [](Advice each) { return each.is_lower_bound; });
}

}  // namespace

table::Fields<analysis::HistoryAdvice> history_fields(const analysis::HistoryQuery& query, bool brief) {
    table::Fields<analysis::HistoryAdvice> fields;
    for (std::size_t index = 0; index < query.group_by.size(); ++index) {
        fields.push_back({key_column(query.group_by[index]), [index](const analysis::HistoryAdvice& advice) {
                              return table::unless_empty(advice.job->keys[index]);
                          }});
    }
    fields.push_back({{"runs", Type::integer, Unit::count, "Runs that the advice is based on", "RUNS"},
                      &analysis::HistoryAdvice::runs});
    add_advised_resource(
        fields,
        {&analysis::Recommendations::time, &analysis::HistoryAdvice::saved_reserved_core_s, "time", "time_s",
         "saved_reserved_core_hours", Unit::seconds, "TIME", "FREES CORE-H", 1},
        brief);
    add_advised_resource(fields,
                         {&analysis::Recommendations::memory, &analysis::HistoryAdvice::saved_byte_s, "mem",
                          "mem_bytes", "saved_mem_gib_hours", Unit::bytes, "MEM", "SAVES GIB-H", gib},
                         brief);
    add_advised_resource(fields,
                         {&analysis::Recommendations::cpus, &analysis::HistoryAdvice::saved_core_s, "cpu",
                          "cpus", "saved_core_hours", Unit::count, "CPUS", "SAVES CORE-H", 1},
                         brief);
    if (brief)
        fields.push_back(
            {{"caution", Type::text, Unit::none, "Why it may not be enough, or is withheld", "CAUTION"},
             &analysis::HistoryAdvice::caution});
    return fields;
}

table::Fields<analysis::ReplayedRun> replayed_run_fields() {
    return {
        {{"id", Type::text, Unit::none, "The job", "ID"},
         [](const analysis::ReplayedRun& row) { return row.run->id_text(); }},
        {{"time_s", Type::integer, Unit::seconds, "The advised limit; unknown to keep the request", "TIME"},
         &analysis::ReplayedRun::time_s},
        {{"mem_bytes", Type::integer, Unit::bytes, "Likewise, the memory on each node", "MEM"},
         &analysis::ReplayedRun::mem_bytes},
        {{"cpus", Type::integer, Unit::count, "Likewise, the CPUs", "CPUS"}, &analysis::ReplayedRun::cpus},
    };
}

table::Fields<analysis::ReplayScore> replay_fields() {
    using Row = const analysis::ReplayScore&;
    const auto share = [](std::uint64_t part, std::uint64_t whole) {
        return analysis::Ratio{static_cast<double>(part), static_cast<double>(whole)}.ratio();
    };
    return {
        {{"resource", Type::text, Unit::none, "time or memory", "RESOURCE"},
         [](Row row) { return row.resource; }},
        {{"completed_runs", Type::integer, Unit::count, "Completed runs whose need is known", "COMPLETED"},
         [](Row row) { return row.completed; }},
        {{"advised_runs", Type::integer, Unit::count, "Of those, the runs with enough history", "ADVISED"},
         [](Row row) { return row.advised; }},
        {{"killed_runs", Type::integer, Unit::count, "Runs that needed more than the advice", "KILLED"},
         [](Row row) { return row.killed; }},
        {{"killed_share", Type::real, Unit::fraction, "Killed, of the advised runs", "OF ADVISED"},
         [share](Row row) { return share(row.killed, row.advised); }},
        {{"killed_share_of_completed", Type::real, Unit::fraction, "Killed, of the completed runs",
          "OF COMPLETED"},
         [share](Row row) { return share(row.killed, row.completed); }},
        {{"saved_hours", Type::real, Unit::hours,
          "Core-hours or GiB-hours saved, after paying for killed runs twice", "SAVED H"},
         [](Row row) {
             const double scale = row.resource == "memory" ? gib : 1;
             return row.reserved.ratio() ? Cell((row.reserved.allocated - row.reserved.used) / scale / 3600)
                                         : Cell();
         }},
        {{"saved_share", Type::real, Unit::fraction, "The same, of what all completed runs reserved",
          "OF RESERVED"},
         [](Row row) {
             return row.reserved.ratio() ? Cell(1 - (row.reserved.used / row.reserved.allocated)) : Cell();
         }},
    };
}

}  // namespace sextant::query
