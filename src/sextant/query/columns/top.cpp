#include "sextant/query/columns/top.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/query/columns/usage.hpp"

namespace sextant::query {
namespace {

using analysis::TopRow;
using table::Cell;
using table::Type;
using table::Unit;
using TopFields = table::Fields<TopRow>;

struct TopResource {
    analysis::ResourceUse analysis::UsageAmounts::* use;
    const char* name;
    const char* stem;
    const char* heading;
    Unit unit;
};
constexpr std::array<TopResource, 3> top_resources{
    {{&analysis::UsageAmounts::cpu, "cpus", "cpu", "CPUS", Unit::none},
     {&analysis::UsageAmounts::gpu, "gpus", "gpu", "GPUS", Unit::none},
     {&analysis::UsageAmounts::memory, "mem_bytes", "mem", "MEMORY", Unit::bytes}}};

analysis::Bound bound_of_used(const analysis::ResourceUse& use) {
    constexpr double all = 1 - 1e-9;
    return use.measured_share() < all || use.maybe_higher > 0 ? analysis::Bound::lower
                                                              : analysis::Bound::exact;
}

void add_top_resource(TopFields& fields, const TopResource& resource, bool is_whole, bool for_screen) {
    const auto add = [&](std::string name, Type type, Unit unit, std::string meaning, std::string heading,
                         auto get) {
        fields.push_back({{std::move(name), type, unit, std::move(meaning), std::move(heading)},
                          [get, use = resource.use](const TopRow& row) -> Cell { return get(row.*use); }});
    };
    using Use = const analysis::ResourceUse&;
    const std::string name = resource.name;
    const auto mark = [](Use use) { return use.measured.ratio() ? bound_mark(bound_of_used(use)) : ""; };
    add(name, is_whole ? Type::integer : Type::real, resource.unit, "Allocated", resource.heading,
        [](Use use) { return use.allocated.get(); });
    if (for_screen) {
        add({}, Type::text, Unit::none, {}, {}, mark);
        fields.back().column.marks_next = true;
    }
    add("used_" + name, Type::real, resource.unit, "Recent use: the mean, or for memory the peak", "USED",
        [=, unit = resource.unit](Use use) {
            if (!use.measured.ratio()) return Cell();
            if (!for_screen || unit == Unit::bytes) return Cell(use.measured.used);
            // Else a sleeping job would show the CPU time of its shell.
            return Cell(std::floor(100 * use.measured.used + (mark(use).empty() ? 0.5 : 0)) / 100);
        });
    if (for_screen) return;
    add("used_" + name + "_bound", Type::text, Unit::none, "lower if a part was not measured, else exact", {},
        [](Use use) { return use.measured.ratio() ? Cell(bound_name(bound_of_used(use))) : Cell(); });
    add(std::string(resource.stem) + "_measured_share", Type::real, Unit::fraction,
        "The part of the allocation whose use is known", {}, [](Use use) { return use.measured_share(); });
}

Cell worst_top_finding(const TopRow& row) {
    for (std::size_t index = 0; index < row.findings.size(); ++index) {
        if (row.findings.at(index) > 0) return analysis::top_finding_codes.at(index);
    }
    return {};
}

Cell top_note(const TopRow& row) {
    constexpr std::array why_unknown{"not recorded", "recording unreadable", "no recent samples", ""};
    if (const auto code = worst_top_finding(row).text()) return analysis::rule_named(*code).title;
    return why_unknown.at(static_cast<std::size_t>(row.job->use.state));
}

void add_top_job_fields(TopFields& fields, const TopResult& result, bool for_screen) {
    using analysis::UsageKey;
    fields.push_back({{"id", Type::text, Unit::none, "The job", "JOB"},
                      [](const TopRow& row) { return row.job->run.id_text(); }});
    std::vector keys{UsageKey::user, UsageKey::name};
    if (!for_screen) keys.insert(keys.end(), {UsageKey::account, UsageKey::partition, UsageKey::cluster});
    for (const UsageKey key : keys) {
        if (std::ranges::count(result.by, key) > 0) continue;
        fields.push_back({key_column(key), [key, for_screen](const TopRow& row) {
                              constexpr std::size_t widest_name = 16;
                              const std::string_view text = key_text(row.job->run, key);
                              return for_screen && key == UsageKey::name
                                         ? table::unless_empty(shorten(printable(text), widest_name))
                                         : table::unless_empty(text);
                          }});
    }
    fields.push_back({{"elapsed_s", Type::integer, Unit::seconds, "How long it has run", "ELAPSED"},
                      [](const TopRow& row) { return row.job->run.elapsed_s.get(); }});
}

void add_top_data_fields(TopFields& fields, bool by_job) {
    fields.push_back(
        {{"idle_gpus", Type::integer, Unit::count, "GPUs known to have done nothing"},
         [](const TopRow& row) { return row.gpu.measured.ratio() ? Cell(row.idle_gpus) : Cell(); }});
    if (!by_job) return;
    fields.push_back(
        {{"finding", Type::text, Unit::none, "The code of the worst finding"}, worst_top_finding});
    fields.push_back(
        {{"recording", Type::text, Unit::none, "recorded, or why its use is unknown"}, [](const TopRow& row) {
             constexpr std::array names{"unrecorded", "unreadable", "silent", "recorded"};
             return names.at(static_cast<std::size_t>(row.job->use.state));
         }});
    fields.push_back({{"sample_age_s", Type::real, Unit::seconds, "Age of the newest sample"},
                      [](const TopRow& row) { return row.job->use.sample_age_s; }});
    fields.push_back({{"node_list", Type::text, Unit::none, "Where it runs"},
                      [](const TopRow& row) { return table::unless_empty(row.job->run.node_list.view()); }});
}

}  // namespace

TopFields top_fields(const TopResult& result, bool for_screen) {
    TopFields fields;
    if (result.by_job) add_top_job_fields(fields, result, for_screen);
    for (std::size_t index = 0; index < result.by.size(); ++index) {
        fields.push_back({key_column(result.by[index]), [index](const TopRow& row) {
                              return table::unless_empty(std::string_view(row.keys[index]));
                          }});
    }
    if (!result.by_job) {
        fields.push_back({{"jobs", Type::integer, Unit::count, "Running", "JOBS"},
                          [](const TopRow& row) { return row.jobs; }});
        fields.push_back({{"recorded_jobs", Type::integer, Unit::count, "With recent samples", "RECORDED"},
                          [](const TopRow& row) { return row.recorded_jobs; }});
    }
    // A job's GPUs are shared out evenly among its nodes.
    const bool is_whole = std::ranges::count(result.by, analysis::UsageKey::node) == 0;
    for (const TopResource& resource : top_resources) {
        const auto has_some = [&](const TopRow& row) {
            return (row.*resource.use).allocated.value_or(0) > 0;
        };
        if (!for_screen || std::ranges::any_of(result.rows, has_some))
            add_top_resource(fields, resource, is_whole, for_screen);
    }
    fields.push_back(
        {{"weighted_waste", Type::real, Unit::none,
          "Idle CPUs, GPUs and memory together: what each hour adds to usage's weighted_waste_hours",
          "WASTE"},
         [](const TopRow& row) { return row.weighted_waste_s.get(); }});
    if (!for_screen) add_top_data_fields(fields, result.by_job);
    if (for_screen && result.by_job) fields.push_back({{.name = "NOTE"}, top_note});
    return fields;
}

}  // namespace sextant::query
