#include "sextant/input/watched_journals.hpp"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>

#include "journal/places.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/import/records/filter.hpp"
#include "sextant/input/inputs.hpp"

namespace sextant::input {
namespace {

/// Of each task. A screen shows fewer, and the cost of a frame follows this and not the job's length.
constexpr std::size_t watched_samples = 512;

/// An empty file does not yet say whose it is.
std::vector<std::string> begun_journals(const std::vector<std::string>& places,
                                        const std::set<std::string>& known = {}) {
    std::vector<std::string> paths;
    for (InputFile& file : Inputs(places).profiles) {
        std::error_code failure;
        if (!known.contains(file.path) &&
            (file.named ? recording::is_journal(file.path) : recording::has_journal_name(file.path)) &&
            std::filesystem::file_size(file.path, failure) > 0)
            paths.push_back(std::move(file.path));
    }
    return paths;
}

/// Empty if there is none.
std::string newest_journal(const std::vector<std::string>& places) {
    const std::vector<std::string> paths = begun_journals(places);
    const auto newest = std::ranges::max_element(paths, {}, [](const std::string& path) {
        std::error_code failure;
        return std::filesystem::last_write_time(path, failure);
    });
    return newest == paths.end() ? "" : *newest;
}

}  // namespace

std::string latest_recording_folder() {
    const std::string root = journal::default_root();
    return is_folder(root) ? std::filesystem::path(newest_journal({root})).parent_path() : "";
}

WatchedJournals::WatchedJournals(std::vector<std::string> places, const std::string& job_id,
                                 std::string cluster, StoreKey in_store)
    : places_(std::move(places)),
      cluster_(std::move(cluster)),
      in_store_(places_.empty() ? std::move(in_store) : StoreKey()),
      reader_({.max_samples = watched_samples}) {
    if (!job_id.empty()) job_id_ = accounting::common_spelling(job_id);
}

void WatchedJournals::choose_newest() {
    const std::string newest = newest_journal(places_);
    if (newest.empty()) return;
    job_id_ = recording::job_of_journal(newest);
    if (places_.size() == 1 && is_folder(places_.front()))
        places_ = {std::filesystem::path(newest).parent_path()};
}

std::optional<profile::Profile> WatchedJournals::read(const Context& context) {
    if (!job_id_) choose_newest();
    if (!job_id_) return std::nullopt;
    if (places_.empty()) places_ = recording::default_folders(*job_id_, cluster_);
    for (std::string& path : begun_journals(places_, seen_)) {
        seen_.insert(path);
        if (recording::journal_is_of_job(path, *job_id_)) paths_.push_back(std::move(path));
    }
    for (std::string& path : journals_in_store(in_store_, context.diagnostics)) {
        if (seen_.insert(path).second) paths_.push_back(std::move(path));
    }
    if (paths_.empty()) return std::nullopt;
    reader_.read(paths_, context);
    return reader_.latest_run(context.diagnostics);
}

}  // namespace sextant::input
