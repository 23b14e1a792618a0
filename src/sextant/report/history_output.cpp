#include "sextant/report/history_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include "sextant/analysis/request.hpp"
#include "sextant/analysis/usage_fields.hpp"
#include "sextant/base/text.hpp"
#include "sextant/base/unicode.hpp"
#include "sextant/base/units.hpp"

namespace sextant::report {
namespace {

using analysis::HistoryAdvice;
using analysis::Recommendation;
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

std::size_t runs_behind(const HistoryAdvice& advice) {
    return std::max({advice.time.runs, advice.memory.runs, advice.cpus.runs});
}

std::string caution_about(const HistoryAdvice& advice) {
    const bool memory = advice.memory.is_lower_bound;
    if (advice.time.is_lower_bound) return memory ? "may need more time and memory" : "may need more time";
    return memory ? "may need more memory" : "";
}

/// The rule or process that a job's name stands for, as an identifier.
std::string workflow_name(const analysis::RecurringJob& job) {
    std::string_view name = job.name;
    if (name.starts_with("nf-")) {
        name.remove_prefix(3);
    } else if (name.starts_with("snakejob.")) {
        const auto parts = split(job.runs.back()->name.view(), ".");
        name = parts.size() > 1 ? parts[1] : name;
    }
    std::string identifier;
    for (const char letter : name) {
        if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
            identifier += letter;
        } else if (!identifier.empty() && !identifier.ends_with('_')) {
            identifier += '_';
        }
    }
    if (identifier.ends_with('_')) identifier.pop_back();
    return identifier.empty() ? "job" : identifier;
}

struct WorkflowRequest {
    accounting::Maybe<double> minutes;
    accounting::Maybe<double> mebibytes;
    accounting::Maybe<double> cpus;
};

/// Groups that share a rule get the largest request among them.
std::map<std::string, WorkflowRequest> workflow_requests(const std::vector<HistoryAdvice>& all) {
    std::map<std::string, WorkflowRequest> requests;
    for (const auto& advice : all) {
        WorkflowRequest& request = requests[workflow_name(*advice.job)];
        if (advice.time.amount) request.minutes.raise_to(std::ceil(*advice.time.amount / 60));
        if (advice.memory.amount) request.mebibytes.raise_to(std::ceil(*advice.memory.amount / mib));
        request.cpus.raise_to(advice.cpus.amount);
    }
    return requests;
}

}  // namespace

table::Fields<HistoryAdvice> history_fields(const analysis::HistoryQuery& query, bool brief) {
    table::Fields<HistoryAdvice> fields;
    for (std::size_t index = 0; index < query.group_by.size(); ++index) {
        fields.push_back({analysis::key_column(query.group_by[index]), [index](const HistoryAdvice& advice) {
                              const std::string& key = advice.job->keys[index];
                              return key.empty() ? Cell() : Cell(key);
                          }});
    }
    fields.push_back(
        {{"runs", Type::integer, Unit::count, "Runs that the advice rests on", "RUNS"}, runs_behind});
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
        fields.push_back(
            {{"caution", Type::text, Unit::none, "Why it may not be enough", "CAUTION"}, caution_about});
    return fields;
}

table::Fields<analysis::Replay> replay_fields() {
    using Row = const analysis::Replay&;
    const auto share = [](std::uint64_t part, std::uint64_t whole) {
        return analysis::Share{static_cast<double>(part), static_cast<double>(whole)}.ratio();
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

std::string sbatch_settings(const std::vector<HistoryAdvice>& advice) {
    std::string text;
    for (const auto& each : advice) {
        text += text.empty() ? "#" : "\n#";
        for (const auto& key : each.job->keys) text += key.empty() ? "" : ' ' + printable(key);
        const std::string caution = caution_about(each);
        text += fmt::format(": from {}{}{}\n", count_of(runs_behind(each), "run"),
                            caution.empty() ? "" : "; ", caution);
        if (each.time.amount)
            text += fmt::format("#SBATCH --time={}\n", analysis::spell_time(*each.time.amount));
        if (each.memory.amount)
            text += fmt::format("#SBATCH --mem={}\n", analysis::spell_memory(*each.memory.amount));
        if (each.cpus.amount) text += fmt::format("#SBATCH --cpus-per-task={:.0f}\n", *each.cpus.amount);
    }
    return text;
}

std::string snakemake_settings(const std::vector<HistoryAdvice>& advice) {
    std::string resources;
    std::string threads;
    for (const auto& [name, request] : workflow_requests(advice)) {
        if (request.minutes || request.mebibytes) resources += fmt::format("  \"{}\":\n", name);
        if (request.minutes) resources += fmt::format("    runtime: {:.0f}\n", *request.minutes);
        if (request.mebibytes) resources += fmt::format("    mem_mb: {:.0f}\n", *request.mebibytes);
        if (request.cpus) threads += fmt::format("  \"{}\": {:.0f}\n", name, *request.cpus);
    }
    return (resources.empty() ? "" : "set-resources:\n" + resources) +
           (threads.empty() ? "" : "set-threads:\n" + threads);
}

std::string nextflow_settings(const std::vector<HistoryAdvice>& advice) {
    std::string text = "process {\n";
    for (const auto& [name, request] : workflow_requests(advice)) {
        // Nextflow writes the colons of "FLOW:ALIGN" as underscores in a job's name; the selector is a
        // pattern.
        std::string selector;
        for (const char letter : name) selector += letter == '_' ? "[_:]" : std::string(1, letter);
        text += fmt::format("    withName: '{}' {{\n", selector);
        if (request.minutes) text += fmt::format("        time = '{:.0f}m'\n", *request.minutes);
        if (request.mebibytes) text += fmt::format("        memory = '{:.0f} MB'\n", *request.mebibytes);
        if (request.cpus) text += fmt::format("        cpus = {:.0f}\n", *request.cpus);
        text += "    }\n";
    }
    return text + "}\n";
}

}  // namespace sextant::report
