#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sextant/analysis/thresholds.hpp"
#include "sextant/base/context.hpp"
#include "sextant/input/job_profiles.hpp"
#include "sextant/input/jobs.hpp"
#include "sextant/model/job.hpp"

namespace sextant::query {

/// Where jobs come from, and which are wanted.
struct RecordsRequest {
    /// Files, folders and "-". With none, sacct is asked, or without Slurm the user's recordings are read.
    std::vector<std::string> inputs;
    accounting::ReadOptions options;
    std::string config;  ///< A file of thresholds, over the site's.
};

/// The jobs of a request, each with what its recording or profile measured. Every command that takes many
/// jobs gets them here.
class JobSource {
public:
    JobSource(const RecordsRequest& request, const Context& context);

    /// All that were read.
    [[nodiscard]] const std::vector<std::string>& files() const { return files_; }
    /// What jobs printed, in the folders that were given. Only with ReadOptions::keep_submission.
    [[nodiscard]] const std::vector<input::InputFile>& output_files() const { return output_files_; }
    /// They point into the jobs that take_jobs() gives.
    [[nodiscard]] std::vector<input::MatchedProfile>& profiles() { return profiles_; }

    /// One of these two may be called, once. Batches keep memory flat where there are only records.
    void hand_on(accounting::JobSink& sink, const accounting::RunPreview& preview = {});
    accounting::JobSet take_jobs();
    /// See RecordCollector.
    void look_ahead(const std::function<void(const accounting::Run&)>& visit) const {
        if (records_) records_->look_ahead(visit);
    }

private:
    void add_profiles(input::Inputs inputs, std::vector<input::InputFile> exports,
                      const accounting::Filter& filter);

    const Context& context_;
    analysis::Thresholds thresholds_;
    std::optional<accounting::RecordCollector> records_;  ///< Until they have become the set.
    accounting::JobSet set_;
    std::vector<input::MatchedProfile> profiles_;
    std::vector<std::string> files_;
    std::vector<input::InputFile> output_files_;
};

inline accounting::JobSet read_records(const RecordsRequest& request, const Context& context) {
    return JobSource(request, context).take_jobs();
}

}  // namespace sextant::query
