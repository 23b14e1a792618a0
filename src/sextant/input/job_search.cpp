#include "sextant/input/job_search.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/io/users.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/recording/reader.hpp"
#include "sextant/import/sacct/live.hpp"
#include "sextant/import/slurm_profile/gather_conf.hpp"
#include "sextant/input/jobs.hpp"

namespace sextant::input {
namespace {

/// A bare number is first a raw id, which is how an array's last task and a profile file are named.
const accounting::Job* choose_job(const accounting::JobSet& set, const std::string& id) {
    const accounting::Job* latest = nullptr;
    std::set<std::string_view> clusters;
    for (const accounting::Job& job : set.jobs) {
        const accounting::Run& run = job.last();
        if (run.id_text() != id && (!run.raw_id || std::to_string(*run.raw_id) != id)) continue;
        latest = &job;
        if (!run.cluster.empty()) clusters.insert(run.cluster.view());
    }
    if (clusters.size() > 1) {
        throw UsageError(
            fmt::format("there is a job {} on each of the clusters {}; choose one with --cluster", id,
                        fmt::join(clusters, ", ")));
    }
    if (latest != nullptr) return latest;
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
    std::ranges::move(recording::default_folders(raw_id, job != nullptr ? job->last().cluster.view() : ""),
                      std::back_inserter(places));
    if (const auto root = profile::configured_profile_folder()) {
        const std::string user = job != nullptr && !job->last().user.empty()
                                     ? std::string(job->last().user.view())
                                     : current_user_name();
        const std::string folder = *root + '/' + user;
        if (::access(folder.c_str(), R_OK | X_OK) == 0) places.push_back(folder);
    }
    return places;
}

bool any_is_named(const std::vector<InputFile>& files) {
    return std::ranges::any_of(files, &InputFile::named);
}

class JobSearch {
public:
    JobSearch(const JobLocator& locator, accounting::ReadOptions options, const Context& context)
        : id_(locator.id), options_(std::move(options)), context_(context) {
        options_.keep_steps = true;
        nothing_named_ = locator.inputs.empty() && locator.shared_inputs.empty();
        if (is_folder(id_)) inputs_.add({id_});
        on_cluster_ = nothing_named_ && inputs_.given.empty();
        inputs_.add(locator.inputs);
        if (id_.empty()) identify();
        add_shared(locator.shared_inputs);
    }

    FoundJob search() {
        read_records();
        found_.job = choose_job(found_.records, id_);
        if (!found_.profile) find_profile();
        inputs_.report_skipped(context_.diagnostics, found_.profile.has_value());
        if (found_.job == nullptr && !found_.profile) {
            if (on_cluster_ || !nothing_named_) refuse();
            // The folder named after the job holds only what it printed.
            inputs_ = {};
            on_cluster_ = true;
            return search();
        }
        if (found_.job == nullptr && any_is_named(inputs_.others))
            context_.diagnostics.warning("the records given do not have job " + id_);
        return std::move(found_);
    }

private:
    /// Without an id, the job is the one whose profile was given, or else the only one on record.
    void identify() {
        if (auto profiles = group_profiles(inputs_, "", context_.diagnostics); !profiles.empty()) {
            found_.profile = only_profile(std::move(profiles), inputs_.given);
            id_ = found_.profile->id;
            return;
        }
        read_records();
        records_read_ = true;
        if (const auto* job = choose_job(found_.records, "")) id_ = job->last().id_text();
    }

    void add_shared(const std::vector<std::string>& shared) {
        const std::size_t own_profiles = inputs_.profiles.size();
        const std::size_t own_others = inputs_.others.size();
        inputs_.add(shared);
        for (const InputFile& file : std::span(inputs_.profiles).subspan(own_profiles)) {
            if (file.named && profile::job_in_name(file.path).empty())
                throw UsageError(file.path +
                                 ": its name does not say which job it belongs to; give it as A or B");
        }
        // Standard input cannot be read again.
        if (inputs_.others.size() > own_others && std::ranges::count(inputs_.given, "-") == 0)
            records_read_ = false;
    }

    void read_records() {
        if (records_read_) return;
        if (const auto id = accounting::parse_job_id(id_)) options_.filter.ids = {*id};
        found_.records = on_cluster_ && accounting::live_sacct_available()
                             ? ask_sacct(options_, context_)
                             : read_jobs(inputs_.others, options_, context_);
    }

    void find_profile() {
        const accounting::Job* job = found_.job;
        std::string raw_id = raw_id_of(job, id_);
        if (raw_id.empty() && on_cluster_) raw_id = recording::raw_id_of_array_task(id_);
        if (raw_id.empty()) {
            if (job != nullptr && job->last().started && !inputs_.profiles.empty())
                context_.diagnostics.warning("the records have no JobIDRaw, which names the profile of " +
                                             id_);
            return;
        }
        if (on_cluster_) inputs_.add(usual_profile_places(raw_id, job));
        if (auto profiles = group_profiles(inputs_, raw_id, context_.diagnostics, job); !profiles.empty()) {
            found_.profile = std::move(profiles.front());
        } else if (job != nullptr && any_is_named(inputs_.profiles)) {
            context_.diagnostics.warning(
                fmt::format("no profile given is that of job {} (raw id {})", id_, raw_id));
        }
    }

    [[noreturn]] void refuse() const {
        if (id_.empty()) throw Error("the inputs hold no job record and no profile");
        std::string hint;
        if (on_cluster_ && !accounting::live_sacct_available()) {
            hint =
                "\n  There is no sacct here, so name the files after the id: a profile, sacct's output or "
                "both";
        } else if (raw_id_of(nullptr, id_).empty() && !any_is_named(inputs_.others) && !on_cluster_) {
            hint = "\n  Profiles are named by raw id. Give that, or add the job's accounting record.";
        }
        throw Error(fmt::format("found no record and no profile of job {}{}", id_, hint));
    }

    std::string id_;
    accounting::ReadOptions options_;
    const Context& context_;
    Inputs inputs_;
    bool nothing_named_ = false;
    bool on_cluster_ = false;
    bool records_read_ = false;
    FoundJob found_;
};

}  // namespace

void JobLocator::take_id_or_input(const std::string& argument) {
    if (accounting::parse_job_id(argument) && !is_file(argument)) {
        id = argument;
    } else {
        inputs.push_back(argument);
    }
}

JobLocator JobLocator::from(const std::vector<std::string>& arguments) {
    JobLocator locator;
    if (arguments.empty()) return locator;
    locator.take_id_or_input(arguments.front());
    locator.inputs.insert(locator.inputs.end(), arguments.begin() + 1, arguments.end());
    return locator;
}

FoundJob find_job(const JobLocator& locator, const accounting::ReadOptions& options, const Context& context) {
    return JobSearch(locator, options, context).search();
}

}  // namespace sextant::input
