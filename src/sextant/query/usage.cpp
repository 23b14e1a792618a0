#include "sextant/query/usage.hpp"

#include "sextant/base/parallel/loops.hpp"
#include "sextant/query/columns/usage.hpp"

namespace sextant::query {

UsageResult total_usage(const UsageRequest& request, const Context& context) {
    const accounting::Filter& filter = request.records.options.filter;
    UsageResult result{.query = {analysis::usage_keys_named(
                                     request.by.empty() ? std::vector<std::string>{"user"} : request.by),
                                 filter.since, filter.until, context.zone}};
    result.records = read_records(request.records, context);
    result.rows = analysis::total_usage(result.records.jobs, result.query, context.threads);
    return result;
}

void write_usage(UsageResult result, const UsageRequest& request, const Context& context,
                 const table::OpenTable& open) {
    auto& rows = result.rows;
    if (request.top) analysis::keep_most_wasteful(rows, *request.top);
    if (request.top && !rows.empty() && !rows.front().cpu.measured.ratio())
        context.diagnostics.note(
            "no CPU time is recorded, so rows are ranked by hours lost to failures and requeues");
    // Freeing millions of runs takes a while, so the threads share it.
    auto& storage = result.records.run_storage;
    parallel_for(storage.size(), context.threads,
                 [&](std::size_t index, unsigned /*worker*/) { storage[index].clear(); });
    const auto& keys = result.query.by;
    write_table(open,
                request.for_screen ? analysis::brief_usage_fields(keys, rows) : analysis::usage_fields(keys),
                rows);
}

}  // namespace sextant::query
