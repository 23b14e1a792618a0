#include "sextant/query/job_search.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "sextant/analysis/timeline/digest.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/io/users.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/hdf5/file.hpp"
#include "sextant/import/sacct/live.hpp"
#include "sextant/import/slurm_profile/gather_conf.hpp"
#include "sextant/input/open_profile.hpp"

namespace sextant::query {
namespace {

/// A folder may hold both kinds.
struct SortedInputs {
    std::vector<std::string> profiles;
    std::vector<std::string> records;

    void add(const std::vector<std::string>& inputs) {
        for (const auto& input : inputs) {
            const bool hdf5 = is_profile_input(input);
            if (hdf5 || is_folder(input)) profiles.push_back(input);
            if (!hdf5) records.push_back(input);
        }
    }
};

/// A bare number is first a raw id, which is how an array's last task and a profile file are named.
const accounting::Job* choose_job(const accounting::JobSet& set, const std::string& id) {
    std::vector<const accounting::Job*> matches;
    const auto keep = [&](const auto& wanted) {
        for (const auto& job : set.jobs) {
            if (wanted(job.last())) matches.push_back(&job);
        }
    };
    keep([&](const accounting::Run& run) {
        return run.id_text() == id || (run.raw_id && std::to_string(*run.raw_id) == id);
    });
    if (!matches.empty()) return matches.back();
    if (set.jobs.size() <= 1) return set.jobs.empty() ? nullptr : &set.jobs.front();
    throw UsageError(fmt::format("{} {}, from {} to {}; put the id of one before the inputs",
                                 id.empty() ? "the inputs hold" : id + " stands for",
                                 count_of(set.jobs.size(), "job"), set.jobs.front().last().id_text(),
                                 set.jobs.back().last().id_text()));
}

/// Empty if the record does not tell.
std::string raw_id_of(const accounting::Job* job, const std::string& id) {
    if (job != nullptr && job->last().raw_id) return std::to_string(*job->last().raw_id);
    const auto parsed = job != nullptr ? job->last().id : accounting::parse_job_id(id);
    return parsed && parsed->kind == accounting::JobId::Kind::plain ? std::to_string(parsed->number) : "";
}

/// Where a job's profile is on a cluster: merged in this folder, or as Slurm left it.
std::vector<std::string> usual_profile_places(const std::string& raw_id, const accounting::Job* job) {
    std::vector<std::string> places;
    if (const auto merged = "job_" + raw_id + ".h5"; is_file(merged)) places.push_back(merged);
    if (const auto root = profile::configured_profile_folder()) {
        const std::string user = job != nullptr && !job->last().user.empty()
                                     ? std::string(job->last().user.view())
                                     : current_user_name();
        const std::string folder = *root + '/' + user;
        if (::access(folder.c_str(), R_OK | X_OK) == 0) places.push_back(folder);
    }
    return places;
}

/// One search for one job.
class JobSearch {
public:
    JobSearch(const JobQuery& query, accounting::ReadOptions options, const Context& context)
        : id_(query.id), options_(std::move(options)), context_(context) {
        options_.keep_steps = true;
        nothing_named_ = query.inputs.empty() && query.shared_inputs.empty();
        if (is_folder(id_)) inputs_.add({id_});
        on_cluster_ = nothing_named_ && inputs_.records.empty();
        inputs_.add(query.inputs);
        if (id_.empty()) identify();
        add_shared(query.shared_inputs);
    }

    LoadedJob run(const analysis::Thresholds& thresholds) {
        read_records();
        const auto* job = choose_job(records_, id_);
        if (!files_) find_profile(job);
        if (job == nullptr && !files_) {
            if (on_cluster_ || !nothing_named_) refuse();
            // The folder named after the job holds only what it printed.
            inputs_ = {};
            on_cluster_ = true;
            return run(thresholds);
        }

        std::optional<analysis::ProfileDigest> digest;
        if (files_) digest = read_profile(job);
        auto report = analysis::explain_job(job, std::move(digest), thresholds);
        std::vector<std::string> files = records_.files;
        if (files_) files.insert(files.end(), files_->paths.begin(), files_->paths.end());
        return {std::move(records_), std::move(report), std::move(files)};
    }

private:
    /// Without an id, the job is the one whose profile was given, or else the only one on record.
    void identify() {
        if (profile::find_jobs(inputs_.profiles, "", context_.diagnostics).empty()) {
            if (inputs_.records.empty()) return;
            records_ = accounting::read_jobs(inputs_.records, options_, context_);
            records_read_ = true;
            if (const auto* job = choose_job(records_, "")) id_ = job->last().id_text();
            return;
        }
        files_ = profile::find_job(inputs_.profiles, "", context_.diagnostics);
        id_ = files_->id;
    }

    void add_shared(const std::vector<std::string>& shared) {
        const std::size_t own_profiles = inputs_.profiles.size();
        const std::size_t own_records = inputs_.records.size();
        inputs_.add(shared);
        for (const std::string& input : std::span(inputs_.profiles).subspan(own_profiles)) {
            if (!is_folder(input) && profile::job_in_name(input).empty()) {
                throw UsageError(input +
                                 ": its name does not say which job it belongs to; give it as A or B");
            }
        }
        // Standard input cannot be read again.
        if (inputs_.records.size() > own_records && std::ranges::count(inputs_.records, "-") == 0)
            records_read_ = false;
    }

    void read_records() {
        if (records_read_ ||
            (inputs_.records.empty() && !(on_cluster_ && accounting::live_sacct_available())))
            return;
        if (const auto id = accounting::parse_job_id(id_)) options_.filter.ids = {*id};
        records_ = accounting::read_jobs(inputs_.records, options_, context_);
    }

    void find_profile(const accounting::Job* job) {
        const std::string raw_id = raw_id_of(job, id_);
        if (raw_id.empty()) {
            if (job != nullptr && job->last().started && !inputs_.profiles.empty()) {
                context_.diagnostics.warning("the records have no JobIDRaw, which names the profile of " +
                                             id_);
            }
            return;
        }
        const auto places = on_cluster_ ? usual_profile_places(raw_id, job) : inputs_.profiles;
        auto found = profile::find_jobs(places, raw_id, context_.diagnostics);
        if (!found.empty()) {
            files_ = std::move(found.front());
        } else if (job != nullptr && std::any_of(places.begin(), places.end(),
                                                 [](const auto& path) { return is_file(path); })) {
            context_.diagnostics.warning(
                fmt::format("no profile given is that of job {} (raw id {})", id_, raw_id));
        }
    }

    /// With a record there is still something to say when no profile file can be read, as while the job runs.
    std::optional<analysis::ProfileDigest> read_profile(const accounting::Job* job) {
        std::optional<profile::Profile> opened;
        try {
            opened = profile::open_profile(*files_, context_);
        } catch (const Error& error) {
            if (job == nullptr) throw;
            context_.diagnostics.damage(error.what());
            return std::nullopt;
        }
        if (job == nullptr && records_given())
            context_.diagnostics.warning("the records given do not have job " + id_);
        return analysis::digest_profile(*opened, job != nullptr ? &job->last() : nullptr, context_);
    }

    [[nodiscard]] bool records_given() const {
        return std::any_of(inputs_.records.begin(), inputs_.records.end(),
                           [](const auto& path) { return !is_folder(path); });
    }

    [[noreturn]] void refuse() const {
        if (id_.empty()) throw Error("the inputs hold no job record and no profile");
        std::string hint;
        if (on_cluster_ && !accounting::live_sacct_available()) {
            hint = "\n  There is no sacct here, so name the files: sextant job ID PROFILE SACCT_OUTPUT";
        } else if (raw_id_of(nullptr, id_).empty() && !records_given() && !on_cluster_) {
            hint = "\n  Profiles are named by raw id. Give that, or add the job's accounting record.";
        }
        throw Error(fmt::format("found no record and no profile of job {}{}", id_, hint));
    }

    std::string id_;
    accounting::ReadOptions options_;
    const Context& context_;
    SortedInputs inputs_;
    bool nothing_named_ = false;
    bool on_cluster_ = false;
    bool records_read_ = false;
    accounting::JobSet records_;
    std::optional<profile::JobFiles> files_;
};

}  // namespace

bool is_profile_input(const std::string& path) {
    return is_file(path) && (path.ends_with(".h5") || hdf5::is_hdf5_file(path));
}

void JobQuery::take_id_or_input(const std::string& argument) {
    if (accounting::parse_job_id(argument) && !is_file(argument)) {
        id = argument;
    } else {
        inputs.push_back(argument);
    }
}

LoadedJob load_job(const JobQuery& query, const accounting::ReadOptions& options,
                   const analysis::Thresholds& thresholds, const Context& context) {
    return JobSearch(query, options, context).run(thresholds);
}

}  // namespace sextant::query
