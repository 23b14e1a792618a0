#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sextant/analysis/report/current_use.hpp"
#include "sextant/analysis/stacks/summary.hpp"
#include "sextant/input/watched_journals.hpp"
#include "sextant/query/watch_slurm.hpp"

namespace sextant::query {

struct WatchRequest {
    std::vector<std::string> arguments;  ///< "[ID|NAME] [DIR]"
    std::string config;                  ///< A file of thresholds, over the site's.
    analysis::StackChoice stacks;        ///< Unless it has a time, a running job's recent ones.
};

/// All that is known of a job at one moment.
struct WatchFrame {
    std::string subject;                        ///< The arguments that name the job.
    std::optional<analysis::JobReport> report;  ///< Has a profile if the job is recorded.
    analysis::CurrentUse current;
    analysis::PlacesSummary places;
    std::string missing_part;           ///< Why the stacks that were asked for are not there, or not yet.
    std::deque<SlurmReading> readings;  ///< The latest, if there is no recording.
    std::optional<FineInstant> slurm_answered_at;
    /// When each kind of finding appeared; 0 if it was there from the start.
    std::map<const analysis::Rule*, FineInstant> appeared_at;
    FineInstant news_at = 0;  ///< When the state last changed, or a finding appeared.
    std::string trouble;      ///< Why the frame may be stale or incomplete.
    /// What would have gone to standard error, each once.
    std::vector<std::pair<Diagnostics::Level, std::string>> problems;
    bool ended = false;
};

/// Follows one job. The caller gives the time, and may refresh as often as it likes: journals are read at
/// most twice a second, and Slurm is asked seldom.
class JobWatch {
public:
    /// Makes the first frame. Throws Error if there is no such job.
    JobWatch(const WatchRequest& request, const Context& context, FineInstant now);

    /// A source that fails is noted in the frame, and tried again later.
    void refresh(FineInstant now);

    [[nodiscard]] const WatchFrame& frame() const { return frame_; }

private:
    void keep_problem(Diagnostics::Level level, std::string_view message);
    void note_trouble(const std::string& message, FineInstant now);
    /// Returns why Slurm gave no record; empty if it did.
    std::string find_record(const std::string& id, FineInstant now);
    void join_slurm_to_recording(FineInstant now);
    void make_frame(FineInstant now);
    void find_places();
    [[nodiscard]] const profile::Recording* recording() const;

    WatchFrame frame_;
    Diagnostics diagnostics_;
    Context context_;
    analysis::Thresholds thresholds_;
    std::optional<WatchedRecord> record_;
    std::optional<input::WatchedJournals> journals_;
    std::optional<profile::Profile> profile_;
    std::string config_;
    analysis::StackChoice choice_;
    bool may_ask_slurm_ = false;  ///< It has not yet been asked about the recording's job.
    accounting::State state_ = accounting::State::unknown;
    std::string damage_;  ///< The latest since the last frame.
    FineInstant trouble_at_ = 0;
    FineInstant next_refresh_at_ = 0;
};

}  // namespace sextant::query
