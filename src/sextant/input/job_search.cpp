#include "sextant/input/job_search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <functional>
#include <span>
#include <utility>

#include "journal/places.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/io/users.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/recording/identity.hpp"
#include "sextant/import/recording/reader.hpp"
#include "sextant/import/slurm_profile/gather_conf.hpp"
#include "sextant/input/batch_script.hpp"
#include "sextant/input/job_choice.hpp"
#include "sextant/input/jobs.hpp"
#include "sextant/input/output_search.hpp"
#include "sextant/input/recognise.hpp"
#include "sextant/input/site.hpp"
#include "sextant/input/site_store.hpp"
#include "sextant/input/watched_journals.hpp"

namespace sextant::input {
namespace {

/// Empty if the record does not tell.
std::string raw_id_of(const accounting::Job* job, const std::string& id) {
    if (job != nullptr && job->last().raw_id) return std::to_string(*job->last().raw_id);
    const auto parsed = job != nullptr ? job->last().id : accounting::parse_job_id(id);
    return parsed && parsed->kind == accounting::JobId::Kind::plain ? std::to_string(parsed->number) : "";
}

bool any_is_named(const std::vector<InputFile>& files) {
    return std::ranges::any_of(files, &InputFile::named);
}

bool is_named_like_data(const std::string& argument) {
    constexpr auto data_extensions = std::to_array<std::string_view>(
        {"h5", "txt", "csv", "tsv", "json", "log", "gz", "zst", "xz", "sqlite", "db"});
    return argument.find('/') != std::string::npos ||
           std::ranges::count(data_extensions, extension_of(argument)) > 0;
}

/// "123.server" is one, and a missing "123.log" is not.
bool is_spelled_as_id(const std::string& argument) {
    return is_id(argument) && !is_named_like_data(argument);
}

/// A job is named after its script or program unless it says otherwise. A missing file must not pass for a
/// name.
std::optional<std::string> job_name_in(const std::string& argument) {
    if (argument.empty() || argument == "-" ||
        (is_spelled_as_id(argument) && (!is_file(argument) || parse_integer(argument))))
        return std::nullopt;
    if (is_file(argument)) {
        std::ifstream file(argument);
        std::string head(4, '\0');
        file.read(head.data(), std::ssize(head));
        if (head == "\177ELF") return std::filesystem::path(argument).filename();
        if (!head.starts_with("#!")) return std::nullopt;
        const batch::Script script = parse_script(read_script(argument), argument, {}, {});
        const batch::Option* name = script.find("job-name");
        return name != nullptr ? name->value : std::filesystem::path(argument).filename().string();
    }
    return is_present(argument) || is_named_like_data(argument) ? std::nullopt : std::optional(argument);
}

class JobSearch {
public:
    JobSearch(const JobLocator& locator, accounting::ReadOptions options, const Context& context)
        : id_(locator.id),
          site_(site_scheduler()),
          name_(locator.name),
          whole_(locator.whole),
          options_(std::move(options)),
          context_(context) {
        options_.keep_steps = true;
        nothing_named_ = locator.inputs.empty() && locator.shared_inputs.empty();
        if (nothing_named_ && id_.empty() && whole_) choose_my_latest();
        if (is_folder(id_)) inputs_.add({id_});
        if (nothing_named_ && inputs_.given.empty() && recording::is_local_run_id(id_))
            add_local_recordings();
        on_cluster_ = nothing_named_ && inputs_.given.empty();
        inputs_.add(locator.inputs);
        if (whole_) set_outputs_aside();
        if (id_.empty()) identify();
        add_shared(locator.shared_inputs);
    }

    FoundJob search() {
        read_records();
        if (const auto id = accounting::parse_job_id(id_)) narrow_range_to_task(found_.records, *id);
        learn_raw_ids(found_.records, inputs_);
        // A profile that was given names one task or part.
        if (whole_ && !found_.profile) found_.members = whole_job_numbered(found_.records, id_);
        found_.job = found_.members.empty() ? choose_job(found_.records, id_) : found_.members.data();
        refuse_foreign_spelling();
        if (!found_.profile && found_.members.empty()) found_.profile = profile_of(found_.job);
        for (const accounting::Job& part : found_.members) {
            if (part.last().id.kind == accounting::JobId::Kind::het_part)
                found_.part_profiles.push_back(profile_of(&part));
        }
        if (!found_.members.empty() && found_.part_profiles.empty()) find_task_profiles();
        inputs_.report_skipped(context_.diagnostics, found_.profile || !found_.members.empty());
        if (found_.job == nullptr && !found_.profile) {
            if (is_folder_named_like_a_job()) {
                name_ = inputs_.given.front();
                id_ = my_latest_job();
                records_read_ = false;
            } else if (on_cluster_ || !nothing_named_) {
                refuse();
            }
            // The folder named after the job holds only what it printed.
            inputs_ = {};
            on_cluster_ = true;
            return search();
        }
        if (found_.job == nullptr && found_.profile && found_.profile->stored.empty() &&
            any_is_named(inputs_.others))
            context_.diagnostics.warning("the records given do not have job " + id_);
        return std::move(found_);
    }

private:
    [[nodiscard]] bool is_folder_named_like_a_job() const {
        return whole_ && id_.empty() && inputs_.given.size() == 1 && is_folder(inputs_.given.front()) &&
               inputs_.given.front().find_first_of("/.") == std::string::npos && site_lists_jobs() &&
               profile::slurm_setting("clustername").has_value();
    }

    /// "1016.0" is a task to one scheduler, and a step to another.
    void refuse_foreign_spelling() const {
        if (found_.job == nullptr || !accounting::parse_job_id(id_)) return;
        const accounting::Scheduler& scheduler = scheduler_of(found_.job->last());
        if (!accounting::parse_job_id(id_, scheduler))
            throw UsageError(fmt::format("{} is not the id of a job of {}", id_, scheduler.title));
    }

    void add_local_recordings() {
        const std::string folder = std::filesystem::path(journal::default_root()) / journal::local_folder;
        if (is_folder(folder)) inputs_.add({folder});
        nothing_named_ = false;
    }

    void choose_my_latest() {
        const bool by_recordings = name_.empty() && !site_lists_jobs();
        if (const std::string folder = by_recordings ? latest_recording_folder() : ""; !folder.empty()) {
            inputs_.add({folder});
            nothing_named_ = false;
        } else {
            id_ = my_latest_job();
        }
    }

    [[nodiscard]] std::string my_latest_job() const {
        if (!site_lists_jobs()) {
            if (name_.empty())
                throw UsageError(
                    "there is no sacct here to find your latest job, and no recording in the default place\n"
                    "  Name a job's recording, profile or record.");
            throw Error(name_ + ": there is no such file, and no sacct here to find a job of that name");
        }
        std::string id = site_->client.latest_job_id(name_, options_, context_);
        if (!id.empty()) return id;
        throw Error(name_.empty() ? "Slurm lists no job of yours in the last 90 days; give a job's id"
                                  : name_ +
                                        ": there is no such file, and Slurm lists no job of yours with that "
                                        "name in the last 90 days");
    }

    /// Without an id, the job is the one whose profile was given, or else the only one on record.
    void identify() {
        if (!name_.empty()) {
            options_.filter.names = {name_};
            read_records();
            records_read_ = true;
            const accounting::Job* latest = latest_job(found_.records, current_user_name());
            if (latest == nullptr)
                throw Error(name_ + ": there is no such file, and no job of that name in the inputs");
            id_ = std::to_string(latest->last().id.number);
            return;
        }
        if (auto profiles = group_profiles(inputs_, "", context_.diagnostics); !profiles.empty()) {
            found_.profile = only_profile(std::move(profiles), inputs_.given);
            id_ = found_.profile->id;
            records_read_ = id_.empty() && !found_.profile->stored.empty();
            return;
        }
        read_records();
        records_read_ = true;
        if (whole_) id_ = only_whole_job(found_.records);
        if (!id_.empty()) return;
        if (const auto* job = choose_job(found_.records, "")) id_ = job->last().id_text();
    }

    void set_outputs_aside() {
        const auto outputs = std::ranges::stable_partition(inputs_.others, std::not_fn(is_named_as_output));
        if (outputs.size() == inputs_.others.size() && inputs_.profiles.empty() && !nothing_named_) return;
        found_.output_files.assign(outputs.begin(), outputs.end());
        inputs_.others.erase(outputs.begin(), outputs.end());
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
        if (records_read_ || recording::is_local_run_id(id_)) return;
        if (const auto id = accounting::parse_job_id(id_)) options_.filter.ids = {*id};
        found_.asked = on_cluster_ ? site_ : nullptr;
        found_.records = found_.asked != nullptr ? site_->client.ask_about_job(options_, context_)
                                                 : read_jobs(inputs_.others, options_, context_);
    }

    void add_usual_places(std::span<const accounting::Run* const> runs) {
        std::vector<std::string> places = usual_profile_places(runs);
        std::erase_if(places,
                      [&](const std::string& place) { return std::ranges::count(inputs_.given, place) > 0; });
        inputs_.add(places);
        add_from_store(inputs_, runs, context_.diagnostics);
    }

    void find_task_profiles() {
        if (on_cluster_) add_usual_places(found_.records.run_order);
        std::vector<InputFile> exports = exports_to_measure(inputs_, options_.filter, context_.threads);
        if (inputs_.profiles.empty() && exports.empty()) return;
        found_.task_profiles =
            match_profiles(found_.records, found_.members, inputs_, std::move(exports), context_);
        std::erase_if(found_.task_profiles, [](const MatchedProfile& one) { return one.run == nullptr; });
    }

    std::optional<profile::JobFiles> profile_of(const accounting::Job* job) {
        std::string raw_id = recording::is_local_run_id(id_) ? id_ : raw_id_of(job, id_);
        if (raw_id.empty() && on_cluster_)
            raw_id = recording::raw_id_of_array_task(accounting::common_spelling(id_));
        if (raw_id.empty()) {
            if (job != nullptr && job->last().started && !inputs_.profiles.empty())
                context_.diagnostics.warning("the records have no JobIDRaw, which names the profile of " +
                                             id_);
            return std::nullopt;
        }
        if (on_cluster_) {
            accounting::Run unlisted;
            if (const auto id = accounting::parse_job_id(raw_id)) unlisted.raw_id = id->number;
            const accounting::Run* const run =
                job != nullptr && job->last().raw_id ? &job->last() : &unlisted;
            add_usual_places({&run, 1});
        }
        if (job != nullptr && !job->last().user.view().empty())
            keep_owners_journals(inputs_.profiles, found_.records.run_order);
        if (auto profiles = group_profiles(inputs_, raw_id, context_.diagnostics, job); !profiles.empty())
            return std::move(profiles.front());
        if (job != nullptr && found_.members.empty() && any_is_named(inputs_.profiles)) {
            context_.diagnostics.warning(
                fmt::format("no profile given is that of job {} (raw id {})", id_, raw_id));
        }
        return std::nullopt;
    }

    [[noreturn]] void refuse() const {
        if (id_.empty()) throw Error("the inputs hold no job record and no profile");
        std::string hint;
        if (found_.asked != nullptr) {
            hint = found_.asked->reworded("job_not_found", "");
        } else if (on_cluster_) {
            hint =
                "\n  There is no sacct here, so name the files after the id: a profile, the job's record or "
                "both";
        } else if (raw_id_of(nullptr, id_).empty() && !any_is_named(inputs_.others) && !on_cluster_) {
            hint = "\n  Profiles are named by raw id. Give that, or add the job's accounting record.";
        }
        throw Error(fmt::format("found no record and no profile of job {}{}", id_, hint));
    }

    std::string id_;
    const accounting::Scheduler* site_;
    std::string name_;
    bool whole_;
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
    if (is_spelled_as_id(argument) && !is_file(argument)) {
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

JobLocator JobLocator::for_whole(const std::vector<std::string>& arguments) {
    JobLocator locator = from(arguments);
    locator.whole = true;
    if (const auto name = arguments.empty() ? std::nullopt : job_name_in(arguments.front())) {
        locator.name = *name;
        locator.inputs.erase(locator.inputs.begin());
    }
    return locator;
}

FoundJob find_job(const JobLocator& locator, const accounting::ReadOptions& options, const Context& context) {
    return JobSearch(locator, options, context).search();
}

}  // namespace sextant::input
