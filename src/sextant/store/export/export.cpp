#include "sextant/store/export/export.hpp"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <set>
#include <utility>

#include "sextant/analysis/advice/recurring.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/import/export/runs.hpp"
#include "sextant/import/export/upgrade/recorded_runs.hpp"
#include "sextant/import/records/collector.hpp"
#include "sextant/input/stored_profiles.hpp"
#include "sextant/store/export/write_jobs.hpp"

namespace sextant::store {
namespace {

using accounting::JobSet;
using accounting::Run;

/// Only the thresholds that a site has changed count, so that a release which adds one renews nothing.
Judging judging_by(const analysis::Thresholds& thresholds) {
    const std::string presets = analysis::format_thresholds({});
    const std::string lines = analysis::format_thresholds(thresholds);
    std::uint64_t hash = 0;
    for (const std::string_view line : split(lines, "\n")) {
        if (presets.find(line) != std::string::npos) continue;
        for (const unsigned char byte : trim(line.substr(0, line.find('#'))))
            hash = (hash ^ byte) * 0x100000001b3U;
    }
    return {thresholds,
            hash == 0 ? exports::preset_thresholds : static_cast<std::int64_t>((hash >> 12U) + 2)};
}

/// Puts the export before the other inputs, so that their word counts where they differ from it.
RelatedJobs add_related_jobs(exports::ExportReader& reader, const exports::JobNumbers& numbers,
                             JobSet& records, const Context& context) {
    RelatedJobs related{reader.find(numbers, context.threads)};
    if (related.entries.empty()) return related;
    auto fresh = std::exchange(records.run_storage, {});
    accounting::TextPool& pool = *records.pools.emplace_back(std::make_unique<accounting::TextPool>());
    for (std::vector<Run>& batch : fresh) {
        for (Run& run : batch) {
            ++run.source;
            run.only_stored = false;
            // What tells jobs apart must be spelled as it was stored.
            for (accounting::Text* text : {&run.user, &run.cluster, &run.name}) {
                if (std::ranges::any_of(text->view(), [](unsigned char byte) { return byte >= 0x80; }))
                    *text = pool.keep(valid_utf8(text->view()));
            }
        }
    }
    records.files.insert(records.files.begin(), reader.path());
    related.fingerprints = load_runs(reader, related.entries, records, context);
    std::ranges::move(fresh, std::back_inserter(records.run_storage));
    return related;
}

/// Those that the export holds stay. Of any other comment only Snakemake's rule does, by which `advise`
/// groups.
void withhold_submit_lines(JobSet& records, const RelatedJobs& related) {
    std::set<std::pair<std::uint32_t, std::string_view>> stored_comments;
    accounting::TextPool& pool = *records.pools.emplace_back(std::make_unique<accounting::TextPool>());
    for (Run& run : records.run_storage | std::views::join) {
        if (!run.detail) continue;
        if (!related.entries.empty() && run.source == 0) {
            if (!run.comment().empty()) stored_comments.emplace(run.id.number, run.comment());
            continue;
        }
        run.detail->submission.command = {};
        if (run.comment().empty() || stored_comments.contains({run.id.number, run.comment()})) continue;
        const std::string_view rule = analysis::rule_in_comment(run);
        run.detail->comment = rule.empty() ? accounting::Text() : pool.keep("rule_" + std::string(rule));
    }
}

}  // namespace

Exporter::Exporter(ExportTarget target, std::vector<profile::JobFiles> profiles, const Context& context)
    : target_(std::move(target)), context_(context), profiles_(std::move(profiles)) {
    for (const profile::JobFiles& files : profiles_) waiting_profiles_.push_back(&files);
}

Exporter::~Exporter() = default;

void Exporter::add(JobSet records) {
    export_round(records, exports::numbers_of(records.run_storage), /*with_all_profiles=*/false);
}

ExportResult Exporter::finish(JobSet records) {
    std::vector<std::uint32_t> numbers = exports::numbers_of(records.run_storage);
    for (const profile::JobFiles* files : waiting_profiles_)
        numbers.push_back(profile_number_of(entry_named_by(*files)));
    // A stored run may be named after a recorder that the inputs lack.
    if (std::ranges::any_of(profiles_, &profile::JobFiles::is_local_run)) {
        exports::ExportReader& reader = *store().reader();
        for (const exports::Part& part : reader.parts(context_.threads)) {
            for (const Entry& entry : reader.entries_of(part.name)) {
                if (entry.is_outside_slurm()) numbers.push_back(profile_number_of(entry));
            }
        }
    }
    export_round(records, std::move(numbers), /*with_all_profiles=*/true);

    const exports::JobNumbers to_renew(store_->numbers_to_renew());
    for (auto first = to_renew.all().begin(); first != to_renew.all().end();) {
        const auto last = std::ranges::next(first, records_per_round, to_renew.all().end());
        JobSet none;
        export_round(none, {std::exchange(first, last), last}, /*with_all_profiles=*/false);
    }
    return result_;
}

Store& Exporter::store() {
    if (!store_) {
        store_ = target_.kind == ExportTarget::Kind::parquet
                     ? open_parquet_store(target_.output, target_.shard, target_.access, context_)
                     : open_sqlite_store(target_.output, target_.access, context_);
    }
    return *store_;
}

void Exporter::export_round(JobSet& records, std::vector<std::uint32_t> numbers, bool with_all_profiles) {
    const exports::JobNumbers wanted(std::move(numbers));
    std::vector<const profile::JobFiles*> profiles;
    std::erase_if(waiting_profiles_, [&](const profile::JobFiles* files) {
        if (!with_all_profiles &&
            (files->id.empty() || !wanted.has(profile_number_of(entry_named_by(*files)))))
            return false;
        profiles.push_back(files);
        return true;
    });
    RelatedJobs related = add_related_jobs(*store().reader(), wanted, records, context_);
    if (with_all_profiles) {
        exports::UnmarkedRuns unmarked(input::local_journals_in(profiles_));
        for (Entry& entry : related.entries) unmarked.mark(store_->reader(), entry);
    }
    if (!target_.with_submit_lines) withhold_submit_lines(records, related);
    accounting::list_assembled_jobs(records, {.sizes_as_recorded = true}, context_);

    const Judging judging = judging_by(target_.thresholds);
    const Plan plan(records.jobs, profiles, related, target_.shard, judging.stamp, context_);
    write_jobs(plan.changes, *store_, target_.shard, judging, context_);
    if (!plan.absorbed.empty()) {
        const std::unique_ptr<Group> removal = store_->open_group({}, {});
        removal->begin_jobs({}, plan.absorbed);
        removal->commit();
    }
    result_.added += plan.added;
    result_.updated += plan.changes.size() - plan.added;
    result_.unchanged += plan.unchanged;
    // In parallel, because destroying each run is a cache miss.
    parallel_for(records.run_storage.size(), context_.threads,
                 [&](std::size_t batch, unsigned /*worker*/) { records.run_storage[batch].clear(); });
}

}  // namespace sextant::store
