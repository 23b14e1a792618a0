#include "sextant/query/advise.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/input/batch_script.hpp"
#include "sextant/query/advise_output.hpp"
#include "sextant/query/advise_script.hpp"
#include "sextant/query/columns/advise.hpp"
#include "sextant/query/configuration.hpp"

namespace sextant::query {
namespace {

analysis::HistoryQuery history_query(const AdviseRequest& request) {
    constexpr std::array<std::string_view, 6> allowed{"user", "group", "account", "partition", "qos", "name"};
    analysis::HistoryQuery query{.thresholds = site_thresholds(request.config)};
    if (request.min_runs) query.min_runs = *request.min_runs;
    if (!request.group_by.empty()) query.group_by = analysis::usage_keys_named(request.group_by);
    for (const analysis::UsageKey key : query.group_by) {
        if (std::ranges::count(allowed, analysis::usage_key_names[static_cast<std::size_t>(key)]) == 0)
            throw UsageError("--group-by takes user, group, account, partition, qos and name");
    }
    const analysis::AdjustmentNames known = analysis::adjustment_names();
    for (const std::string& name : request.without) {
        if (std::ranges::count(known, name) == 0)
            throw UsageError(fmt::format("--without takes {}; not {}", fmt::join(known, ", "), name));
    }
    query.without = request.without;
    return query;
}

}  // namespace

AdviseResult advise(const AdviseRequest& request, const Context& context) {
    AdviseResult result{.query = history_query(request)};
    std::string script;
    if (!request.script.empty()) {
        if (std::ranges::count(result.query.group_by, analysis::UsageKey::name) == 0)
            throw UsageError("--script finds its runs by name, so --group-by must include name");
        script = input::read_script(request.script);
    }
    RecordsRequest records = request.records;
    records.options.keep_steps = records.options.keep_submission = true;
    records.config = request.config;
    JobSource source(records, context);
    result.records = source.take_jobs();
    result.recurring = analysis::find_recurring_jobs(result.records.jobs, result.query.group_by);
    if (!request.script.empty()) {
        result.script = input::parse_script(script, request.script, result.records.jobs,
                                            result.query.thresholds.of_schedulers);
        const std::string name = analysis::name_pattern(job_name_of(result.script, request.script));
        std::erase_if(result.recurring, [&](const analysis::RecurringJob& job) { return job.name != name; });
    }
    result.output_files = find_failures_in_output(result.recurring, result.query.min_runs,
                                                  source.output_files(), context.diagnostics);
    if (!request.script.empty()) {
        result.script_changes =
            advise_script(result.script, request.script, result.recurring, result.query, context.diagnostics);
        return result;
    }
    if (request.replay) {
        result.replay = analysis::replay_history(result.recurring, result.query);
        return result;
    }
    result.advice = analysis::advise_from_history(result.recurring, result.query);
    if (result.advice.size() < result.recurring.size()) {
        context.diagnostics.note(
            fmt::format("no advice for {} with under {} to learn from, not counting any that exited at once; "
                        "see --min-runs",
                        count_of(result.recurring.size() - result.advice.size(), "job group"),
                        count_of(result.query.min_runs, "run")));
    }
    return result;
}

void write_advice(const AdviseResult& result, const AdviseRequest& request, const table::OpenTable& open) {
    if (request.each_run) return write_table(open, replayed_run_fields(), result.replay.runs);
    if (request.replay) return write_table(open, replay_fields(), result.replay.scores);
    write_table(open, history_fields(result.query, request.for_screen), result.advice);
}

}  // namespace sextant::query
