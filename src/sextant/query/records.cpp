#include "sextant/query/records.hpp"

#include "sextant/base/error.hpp"
#include "sextant/input/jobs.hpp"

namespace sextant::query {

accounting::RecordCollector collect_records(const RecordsRequest& request, const Context& context) {
    const accounting::Filter& filter = request.options.filter;
    if (filter.since && filter.until && *filter.until <= *filter.since)
        throw UsageError("--until must be later than --since");
    if (request.inputs.empty()) return input::collect_from_sacct(request.options, context);

    input::Inputs inputs(request.inputs);
    inputs.report_skipped(context.diagnostics);
    for (const input::InputFile& file : inputs.profiles) {
        if (file.named) inputs.others.push_back(file);
    }
    return input::collect_records(inputs.others, request.options, context);
}

accounting::JobSet read_records(const RecordsRequest& request, const Context& context) {
    return collect_records(request, context).take_jobs();
}

}  // namespace sextant::query
