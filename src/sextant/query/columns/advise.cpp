#include "sextant/query/columns/advise.hpp"

#include "sextant/base/text/units.hpp"
#include "sextant/query/columns/usage.hpp"

namespace sextant::analysis {
namespace {

using table::Cell;
using table::Type;
using table::Unit;

struct AdvisedResource {
    Recommendation HistoryAdvice::* member;
    std::string name;
    std::string amount_name;
    std::string saved_name;
    Unit unit;
    std::string heading;
    std::string saved_heading;
    double saved_scale;
};

void add_advised_resource(table::Fields<HistoryAdvice>& fields, const AdvisedResource& resource, bool brief) {
    const auto add = [&](table::Column column, auto get) {
        fields.push_back({std::move(column), [member = resource.member, get](const HistoryAdvice& advice) {
                              return Cell(get(advice.*member));
                          }});
    };
    using Advice = const Recommendation&;
    add({"requested_" + resource.amount_name, Type::integer, resource.unit, "What the latest run asked for",
         resource.heading + " NOW"},
        [](Advice each) { return each.requested; });
    add({resource.amount_name, Type::integer, resource.unit, "What to request", "ASK"},
        [](Advice each) { return each.amount; });
    add({resource.saved_name, Type::real, Unit::hours, "What the completed runs would not have reserved",
         resource.saved_heading},
        [scale = resource.saved_scale](Advice each) {
            return each.saved ? Cell(*each.saved / scale / 3600) : Cell();
        });
    if (brief) return;
    add({resource.name + "_runs", Type::integer, Unit::count, "Runs that the advice rests on", {}},
        [](Advice each) { return each.runs; });
    if (resource.member == &HistoryAdvice::cpus) return;
    add({resource.name + "_is_lower_bound",
         Type::boolean,
         Unit::none,
         "A run was killed at its limit, so it may need more",
         {}},
        [](Advice each) { return each.is_lower_bound; });
}

}  // namespace

table::Fields<HistoryAdvice> history_fields(const HistoryQuery& query, bool brief) {
    table::Fields<HistoryAdvice> fields;
    for (std::size_t index = 0; index < query.group_by.size(); ++index) {
        fields.push_back({key_column(query.group_by[index]), [index](const HistoryAdvice& advice) {
                              return table::unless_empty(advice.job->keys[index]);
                          }});
    }
    fields.push_back({{"runs", Type::integer, Unit::count, "Runs that the advice rests on", "RUNS"},
                      &HistoryAdvice::runs});
    add_advised_resource(fields,
                         {&HistoryAdvice::time, "time", "time_s", "saved_reserved_core_hours", Unit::seconds,
                          "TIME", "SAVES CORE-H", 1},
                         brief);
    add_advised_resource(fields,
                         {&HistoryAdvice::memory, "mem", "mem_bytes", "saved_mem_gib_hours", Unit::bytes,
                          "MEM", "SAVES GIB-H", gib},
                         brief);
    add_advised_resource(
        fields,
        {&HistoryAdvice::cpus, "cpu", "cpus", "saved_core_hours", Unit::count, "CPUS", "SAVES CORE-H", 1},
        brief);
    if (brief)
        fields.push_back({{"caution", Type::text, Unit::none, "Why it may not be enough", "CAUTION"},
                          &HistoryAdvice::caution});
    return fields;
}

table::Fields<Replay> replay_fields() {
    using Row = const Replay&;
    const auto share = [](std::uint64_t part, std::uint64_t whole) {
        return Ratio{static_cast<double>(part), static_cast<double>(whole)}.ratio();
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
          "Core-hours or GiB-hours that surviving runs would not have reserved", "SAVED H"},
         [](Row row) {
             const double scale = row.resource == "memory" ? gib : 1;
             return row.reserved.ratio() ? Cell((row.reserved.allocated - row.reserved.used) / scale / 3600)
                                         : Cell();
         }},
        {{"saved_share", Type::real, Unit::fraction, "The same, of what those runs reserved", "OF RESERVED"},
         [](Row row) {
             return row.reserved.ratio() ? Cell(1 - (row.reserved.used / row.reserved.allocated)) : Cell();
         }},
    };
}

}  // namespace sextant::analysis
