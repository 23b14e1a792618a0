#include "sextant/query/watch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "journal/places.hpp"
#include "sextant/analysis/report/recording_tables.hpp"
#include "sextant/analysis/timeline/digest.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/input/site.hpp"
#include "sextant/query/configuration.hpp"
#include "sextant/query/watch_rest.hpp"

namespace sextant::query {
namespace {

constexpr double journal_gap_s = 0.5;
constexpr std::size_t max_watch_problems = 50;
constexpr double trouble_shown_s = 20;
/// Fine enough for a screen, and reached after two minutes, so that later frames cost no more.
constexpr double watch_trace_cells = 1U << 14U;
/// Between the clocks of a node and the controller.
constexpr double watch_clock_skew_s = 60;

bool is_id_or_name(const std::string& argument) {
    return accounting::parse_job_id(argument) ||
           (!is_present(argument) && argument.find('/') == std::string::npos);
}

/// Else it is from before a requeue, or of an older job with the same id.
bool is_of_this_run(const profile::Recording& recording, const accounting::Run& run) {
    if (recording.state == profile::RecordingState::open) return true;
    return run.started &&
           recording.period.to + watch_clock_skew_s >= static_cast<double>(run.start.value_or(0));
}

}  // namespace

JobWatch::JobWatch(const WatchRequest& request, const Context& context, FineInstant now)
    : diagnostics_(
          [this](Diagnostics::Level level, std::string_view message) { keep_problem(level, message); }),
      context_{diagnostics_, context.threads, context.zone},
      thresholds_(site_thresholds(request.config)),
      config_(request.config),
      choice_(request.stacks),
      may_ask_slurm_(input::site_scheduler() != nullptr) {
    std::vector<std::string> places = request.arguments;
    std::string id;
    if (!places.empty() && is_id_or_name(places.front())) {
        id = places.front();
        places.erase(places.begin());
    }
    const bool has_place = !places.empty();
    std::string refusal =
        id.empty() ? "found no job and no recording" : "found no job or recording named " + id;
    if (may_ask_slurm_ && (!id.empty() || !has_place)) {
        may_ask_slurm_ = false;
        refusal = find_record(id, now);
    }
    frame_.subject = fmt::format("{}", fmt::join(request.arguments, " "));
    if (!record_) {
        if (id.empty() && !has_place && is_folder(journal::default_root()))
            places = {journal::default_root()};
        journals_.emplace(places, id, "");
    } else if (const analysis::JobReport& report = record_->report(); !report.row.is_folded()) {
        // The recorder knows the part of a heterogeneous job only by its raw id.
        const auto raw_id = report.run().raw_id.get();
        const bool is_part = report.run().id.kind == accounting::JobId::Kind::het_part;
        journals_.emplace(places, is_part && raw_id ? std::to_string(*raw_id) : record_->id(),
                          std::string(report.run().cluster.view()), input::StoreKey::of(report.run()));
    }
    if (journals_) profile_ = journals_->read(context_);
    if (!record_ && !profile_ && !has_place) {
        for (const auto& [level, message] : frame_.problems) context.diagnostics.report(level, message);
        throw Error(refusal);
    }
    if (record_ && !has_place) frame_.subject = record_->id();
    if (journals_ && frame_.subject.empty()) frame_.subject = journals_->place();
    make_frame(now);
    for (auto& [rule, time] : frame_.appeared_at) time = 0;
}

void JobWatch::keep_problem(Diagnostics::Level level, std::string_view message) {
    if (level == Diagnostics::Level::damage) damage_ = message;
    const std::pair problem(level, std::string(message));
    if (level != Diagnostics::Level::detail && frame_.problems.size() < max_watch_problems &&
        std::ranges::count(frame_.problems, problem) == 0)
        frame_.problems.push_back(problem);
}

void JobWatch::note_trouble(const std::string& message, FineInstant now) {
    frame_.trouble = message;
    trouble_at_ = now;
}

std::string JobWatch::find_record(const std::string& id, FineInstant now) {
    try {
        record_.emplace(id, config_, profile_.has_value(), context_, now);
        return {};
    } catch (const Error& error) {
        return error.what();
    }
}

const profile::Recording* JobWatch::recording() const {
    if (!profile_ || !profile_->recording) return nullptr;
    return !record_ || is_of_this_run(*profile_->recording, record_->report().run()) ? &*profile_->recording
                                                                                     : nullptr;
}

// Only Slurm knows the time limit, and whether another step will follow.
void JobWatch::join_slurm_to_recording(FineInstant now) {
    const profile::Recording* found = recording();
    if (found == nullptr || !std::exchange(may_ask_slurm_, false)) return;
    const profile::RecordedJob& job = found->job;
    if (found->state != profile::RecordingState::open || job.id.empty()) return;
    find_record(
        job.array_id && job.array_task ? fmt::format("{}_{}", *job.array_id, *job.array_task) : job.id, now);
    if (record_ && (record_->has_ended() || record_->report().row.is_folded() ||
                    record_->report().run().name.view() != job.name))
        record_.reset();
}

void JobWatch::refresh(FineInstant now) {
    if (now < next_refresh_at_) return;
    const RestTimer reading;
    try {
        profile_.reset();
        if (journals_) profile_ = journals_->read(context_);
    } catch (const Error& error) {
        note_trouble(error.what(), now);
    }
    const double rest_s = reading.rest_s();
    if (record_) record_->update(recording(), context_, now);
    make_frame(now);
    next_refresh_at_ += rest_s;
}

void JobWatch::find_places() {
    frame_.places = {};
    frame_.missing_part.clear();
    if (!frame_.report) return;
    analysis::StackChoice choice = choice_;
    choice.recent = !frame_.ended && !choice.needs_timeline() && frame_.report->recording() != nullptr;
    try {
        frame_.places = analysis::summarise_places(analysis::choose_stacks(*frame_.report, choice));
        // The window that is open has not been written.
        if (!frame_.ended) frame_.places.sampled_share.reset();
    } catch (const Error& error) {
        frame_.missing_part = error.what();
    }
}

void JobWatch::make_frame(FineInstant now) {
    join_slurm_to_recording(now);
    const RestTimer timer;
    const profile::Recording* recorded = recording();
    frame_.report.reset();
    frame_.current = {};
    if (recorded != nullptr && profile_) {
        // A recording may begin before Slurm has been asked again.
        const analysis::JobReport* known =
            record_ && record_->report().run().started ? &record_->report() : nullptr;
        const accounting::Job* job = known != nullptr && known->job ? &*known->job : nullptr;
        auto digest = analysis::digest_profile(*profile_, job != nullptr ? &job->last() : nullptr, context_,
                                               watch_trace_cells);
        frame_.report =
            analysis::explain_job(job, std::move(digest), thresholds_, {.now = static_cast<Instant>(now)});
        frame_.current = analysis::current_use(*profile_, context_);
        frame_.ended = recorded->state != profile::RecordingState::open;
    } else if (record_) {
        frame_.report = record_->report();
    }
    if (std::string damage = std::exchange(damage_, {}); !damage.empty()) note_trouble(damage, now);
    if (now > trouble_at_ + trouble_shown_s) frame_.trouble.clear();
    if (record_) {
        frame_.ended = record_->has_ended();
        frame_.readings = record_->readings();
        frame_.slurm_answered_at = record_->answered_at();
        if (!record_->trouble().empty()) note_trouble(record_->trouble(), now);
    }
    find_places();
    if (frame_.report) {
        if (std::exchange(state_, frame_.report->row.state) != frame_.report->row.state) frame_.news_at = now;
        for (const analysis::Finding& finding : frame_.report->findings) {
            if (frame_.appeared_at.try_emplace(finding.rule, now).second) frame_.news_at = now;
        }
    }
    next_refresh_at_ = now + std::max(journal_gap_s, timer.rest_s());
}

}  // namespace sextant::query
