#include "sextant/query/extract.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/input/open_profile.hpp"
#include "sextant/model/source.hpp"
#include "sextant/query/extract_tables.hpp"

namespace sextant::query {
namespace {

// Without --series: the tasks, or what there is instead.
void keep_main_series(std::vector<profile::SeriesRef>& series, Diagnostics& diagnostics) {
    const auto kind_of = [](const profile::SeriesRef& one) { return one.series->kind; };
    const std::string_view kept = std::ranges::min_element(series, {}, kind_of)->series->kind_name();
    std::set<std::string_view> others;
    std::erase_if(series, [&](const profile::SeriesRef& one) {
        if (one.series->kind_name() != kept) others.insert(one.series->kind_name());
        return one.series->kind_name() != kept;
    });
    if (!others.empty())
        diagnostics.note(
            fmt::format("showing {}; --series also takes {}, all", kept, fmt::join(others, ", ")));
}

void note_steps_without_series(const profile::Profile& profile, profile::Selection selection,
                               const std::vector<profile::SeriesRef>& chosen, Diagnostics& diagnostics) {
    if (!selection.ranks.empty()) return;
    selection.series.clear();
    std::set<StepId> lacking;
    for (const profile::SeriesRef& one : select(profile, selection)) lacking.insert(one.step->id);
    for (const profile::SeriesRef& one : chosen) lacking.erase(one.step->id);
    std::vector<std::string> names;
    names.reserve(lacking.size());
    for (const StepId& step : lacking) names.push_back(step.name());
    if (names.empty()) return;
    diagnostics.note(fmt::format("no {} samples in step {}: too short, or not profiled",
                                 chosen.front().series->kind_name(), fmt::join(names, ", ")));
}

}  // namespace

profile::Profile open_one_profile(const input::ProfileLocator& locator, const Context& context) {
    profile::Profile opened =
        open_profile(input::only_profile(find_profiles(locator, context), locator.inputs), context);
    report_gaps_and_runs(opened, context.diagnostics);
    return opened;
}

std::vector<std::string> extract(const ExtractRequest& request, const Context& context,
                                 const table::OpenTable& open) {
    const input::ProfileLocator locator = input::locate_profiles(request.arguments);
    profile::Selection selection = request.selection;
    if (locator.step) selection.add_steps(locator.step->name());
    if (equal_ignoring_case(selection.series, "all")) selection.series.clear();

    const profile::Profile opened = open_one_profile(locator, context);
    std::vector<std::string> files;
    files.reserve(opened.sources.size());
    for (const auto& source : opened.sources) files.push_back(source->name());

    std::vector<profile::SeriesRef> series = select(opened, selection);
    if (series.empty()) {
        throw Error((opened.job_id.empty() ? files.front() : "job " + opened.job_id) + ": " +
                    explain_empty_selection(opened, selection));
    }
    if (request.selection.series.empty() && request.item.empty())
        keep_main_series(series, context.diagnostics);
    note_steps_without_series(opened, selection, series, context.diagnostics);

    if (!request.item.empty()) {
        extract_item(series, request.item, request.totals ? Moments::peak : Moments::all, context, open);
    } else if (request.totals) {
        extract_totals(series, context, open);
    } else {
        extract_samples(series, context, open);
    }
    return files;
}

}  // namespace sextant::query
