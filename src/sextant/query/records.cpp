#include "sextant/query/records.hpp"
#include "sextant/input/site_store.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/input/jobs.hpp"
#include "sextant/input/output_search.hpp"
#include "sextant/query/configuration.hpp"
#include "sextant/query/measured_jobs.hpp"

namespace sextant::query {
namespace {

/// Unlike a recording, a profile of Slurm's does not say whose job it was, what it requested or how it ended.
void refuse_profiles_alone(const std::vector<input::MatchedProfile>& profiles,
                           const std::vector<std::string>& record_files) {
    const auto is_slurms = [](const input::MatchedProfile& one) {
        return !one.files.paths.empty() && std::ranges::none_of(one.files.paths, input::is_recording_file);
    };
    if (!record_files.empty() || profiles.empty() || !std::ranges::all_of(profiles, is_slurms)) return;
    throw Error(profiles.front().files.paths.front() +
                ": a profile holds no job record, and no input has one\n"
                "  Name a dump of sacct's too. 'sextant job' and 'sextant list' read a profile alone.");
}

}  // namespace

JobSource::JobSource(const RecordsRequest& request, const Context& context)
    : context_(context), thresholds_(site_thresholds(request.config)) {
    accounting::ReadOptions options = with_site_settings(request.options, thresholds_);
    const accounting::Filter& filter = options.filter;
    if (filter.since && filter.until && *filter.until <= *filter.since)
        throw UsageError("--until must be later than --since");

    input::Inputs inputs(request.inputs.empty() ? input::recordings_without_site() : request.inputs);
    inputs.report_skipped(context.diagnostics);
    const bool from_site = inputs.given.empty();
    std::vector<input::InputFile> exports;
    if (!options.records_only) exports = input::exports_to_measure(inputs, filter, context.threads);
    const bool with_profiles =
        !options.records_only &&
        (from_site ? input::has_usual_profile_places() : !inputs.profiles.empty() || !exports.empty());
    options.stored_recordings_are_jobs = !options.records_only && !with_profiles;
    // What a profile lacks shows only beside the steps on record.
    options.keep_steps |= with_profiles;
    records_.emplace(from_site ? input::collect_from_site(options, context)
                               : input::collect_records(inputs.others, options, context));
    files_ = records_->files();
    if (options.keep_submission)
        std::ranges::copy_if(inputs.others, std::back_inserter(output_files_), input::is_named_as_output);
    if (with_profiles) add_profiles(std::move(inputs), std::move(exports), request.options.filter);
}

void JobSource::add_profiles(input::Inputs inputs, std::vector<input::InputFile> exports,
                             const accounting::Filter& filter) {
    const bool from_site = inputs.given.empty();
    set_ = take_jobs();
    if (from_site) {
        inputs.add(input::usual_profile_places(set_.run_order));
        input::add_from_store(inputs, set_.run_order, context_.diagnostics);
    }
    input::learn_raw_ids(set_, inputs);
    profiles_ = input::match_profiles(set_, set_.jobs, inputs, std::move(exports), context_);
    measure_jobs(set_, profiles_, thresholds_, context_);
    if (!from_site) add_recorded_jobs(set_, profiles_, filter, thresholds_, context_);
    if (!from_site && set_.jobs.empty()) refuse_profiles_alone(profiles_, files_);
    std::erase_if(profiles_, [](const input::MatchedProfile& one) { return one.run == nullptr; });
    for (const input::MatchedProfile& one : profiles_)
        files_.insert(files_.end(), one.files.paths.begin(), one.files.paths.end());
    set_.files = files_;
}

void JobSource::hand_on(accounting::JobSink& sink, const accounting::RunPreview& preview) {
    if (records_) return std::move(*records_).hand_on(sink, preview);
    if (preview) preview(set_.run_storage);
    feed_jobs(set_.jobs, sink, context_.threads);
}

accounting::JobSet JobSource::take_jobs() {
    if (!records_) return std::move(set_);
    accounting::JobSet set = std::move(*records_).take_jobs();
    records_.reset();
    return set;
}

}  // namespace sextant::query
