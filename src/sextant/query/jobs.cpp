#include "sextant/query/jobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "sextant/analysis/figures/job_fields.hpp"
#include "sextant/base/error.hpp"
#include "sextant/query/columns/jobs_default.hpp"
#include "sextant/query/columns/marks.hpp"
#include "sextant/query/listing.hpp"

namespace sextant::query {
namespace {

SortKey sort_key(std::string_view name) {
    const bool descending = name.starts_with('-') || name.ends_with(":desc");
    if (name.starts_with('-')) name.remove_prefix(1);
    if (name.ends_with(":desc") || name.ends_with(":asc")) name = name.substr(0, name.rfind(':'));
    return {analysis::listing_field(name), descending};
}

ListingOptions listing_options(const JobsRequest& request) {
    ListingOptions options{.runs = request.runs, .steps = request.steps};
    for (const std::string& name : request.sort) options.order.push_back(sort_key(name));
    const bool unfolded = request.tasks || request.steps || request.runs;
    if (request.fold && unfolded) throw UsageError("--fold cannot be used with --tasks, --steps or --runs");
    // Programs get one row a job unless they ask, so that the rows add up.
    options.fold = request.fold || (request.for_screen && !unfolded);
    return options;
}

table::Fields<analysis::JobRow> named_job_fields(const std::vector<std::string>& names) {
    if (names == std::vector<std::string>{"all"}) return analysis::listing_fields();
    table::Fields<analysis::JobRow> fields;
    for (const std::string& name : names) {
        if (std::ranges::count(names, name) > 1)
            throw UsageError(fmt::format("--fields names '{}' twice", name));
        fields.push_back(analysis::listing_field(name));
    }
    return fields;
}

std::string why_no_jobs(const RecordsRequest& request) {
    const accounting::Filter& filter = request.options.filter;
    const bool sacct_chose_the_time = request.inputs.empty() && input::recordings_without_site().empty() &&
                                      !filter.since && !filter.until && filter.ids.empty();
    return sacct_chose_the_time ? "no jobs since midnight; look further back with --since 7d"
                                : "no jobs found";
}

}  // namespace

std::vector<std::string> list_jobs(const JobsRequest& request, const Context& context,
                                   const table::OpenTable& open) {
    table::Fields<analysis::JobRow> fields = named_job_fields(request.fields);
    const ListingOptions options = listing_options(request);
    RecordsRequest records = request.records;
    records.options.keep_steps = request.steps;

    const accounting::JobSet set = read_records(records, context);
    if (set.jobs.empty()) context.diagnostics.note(why_no_jobs(records));
    if (fields.empty())
        fields = request.for_screen ? jobs_screen_fields(set, options) : jobs_data_fields(options);
    if (request.for_screen) fields = with_marks(fields);

    const Listing listing(set.jobs, options);
    const table::Schema schema = table::schema_of(fields);
    const std::size_t batches = (listing.size() + table::rows_per_batch - 1) / table::rows_per_batch;
    table::write_in_parallel(
        open(schema), schema, batches, context.threads,
        [&](std::size_t index, unsigned /*worker*/, table::Batch& batch) {
            const std::function add = [&](const analysis::JobRow& row) { add_record(batch, fields, row); };
            const std::size_t end = std::min((index + 1) * table::rows_per_batch, listing.size());
            for (std::size_t entry = index * table::rows_per_batch; entry < end; ++entry)
                listing.visit(entry, add);
        });
    return set.files;
}

}  // namespace sextant::query
