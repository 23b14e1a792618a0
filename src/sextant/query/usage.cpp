#include "sextant/query/usage.hpp"

#include <utility>

#include "sextant/analysis/usage/totals.hpp"
#include "sextant/query/columns/usage.hpp"

namespace sextant::query {

UsageResult total_usage(const UsageRequest& request, const Context& context) {
    const accounting::Filter& filter = request.records.options.filter;
    UsageResult result{.query = {analysis::usage_keys_named(
                                     request.by.empty() ? std::vector<std::string>{"user"} : request.by),
                                 filter.since, filter.until, context.zone}};
    accounting::RecordCollector records = collect_records(request.records, context);
    result.files = records.files();
    analysis::UsageTotals totals(result.query, context.threads);
    if (request.keep_jobs) {
        result.records = std::move(records).take_jobs();
        accounting::feed_jobs(result.records.jobs, totals, context.threads);
    } else {
        std::move(records).hand_on(totals);
    }
    result.rows = totals.take_rows();
    return result;
}

void write_usage(UsageResult result, const UsageRequest& request, const Context& context,
                 const table::OpenTable& open) {
    auto& rows = result.rows;
    if (request.top) analysis::keep_most_wasteful(rows, *request.top);
    if (request.top && !rows.empty() && !rows.front().cpu.measured.ratio())
        context.diagnostics.note(
            "no CPU time is recorded, so rows are ranked by hours lost to failures and requeues");
    const auto& keys = result.query.by;
    write_table(open, request.for_screen ? brief_usage_fields(keys, rows) : usage_fields(keys), rows);
}

}  // namespace sextant::query
