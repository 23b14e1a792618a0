#include "sextant/store/prune/prune.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <utility>

#include "journal/places.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/import/recording/journal.hpp"
#include "sextant/import/recording/reader.hpp"
#include "sextant/import/recording/store_files.hpp"
#include "sextant/store/prune/site_store.hpp"

namespace sextant::store {
namespace {

/// A recorder without an end may only be suspended, with its job.
constexpr Instant longest_silence_s = 7 * seconds_per_day;

struct FoundJournal {
    std::filesystem::path path;
    struct stat status{};
    std::optional<Instant> in_use_since;  ///< If it, or its job, may still be written.
};

struct FoundRecording : PrunedRecording {
    std::vector<const FoundJournal*> files;
};

bool is_own_journal(const std::string& path, const struct stat& status) {
    if (!S_ISREG(status.st_mode) || status.st_uid != ::geteuid() || !recording::has_journal_name(path))
        return false;
    // A full quota leaves empty ones.
    return status.st_size == 0 ? !recording::is_of_another_program(path)
                               : recording::first_start(path).has_value();
}

std::vector<FoundJournal> own_journals_below(const std::string& root, Diagnostics& diagnostics) {
    std::vector<FoundJournal> found;
    std::vector<std::filesystem::path> folders{root};
    while (!folders.empty()) {
        const std::filesystem::path folder = std::move(folders.back());
        folders.pop_back();
        std::error_code failure;
        for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
             entry.increment(failure)) {
            FoundJournal file{entry->path()};
            if (file.path.filename().native().starts_with('.') ||
                ::lstat(file.path.c_str(), &file.status) != 0)
                continue;
            if (S_ISDIR(file.status.st_mode) && !same_file(file.path, recording::store_root()))
                folders.push_back(file.path);
            if (is_own_journal(file.path, file.status)) found.push_back(std::move(file));
        }
        if (failure)
            diagnostics.damage(fmt::format("{}: cannot list: {}", folder.native(), failure.message()));
    }
    return found;
}

/// Oldest first. A journal's name starts with its cluster and job, or with "local" and its launch.
std::vector<FoundRecording> recordings_among(const std::vector<FoundJournal>& journals) {
    std::map<std::pair<std::string, std::string>, FoundRecording> by_name;
    for (const FoundJournal& file : journals) {
        const std::string name = file.path.filename();
        const std::pair key(file.path.parent_path().native(),
                            name.substr(0, name.find('.', name.find('.') + 1)));
        FoundRecording& recording =
            by_name.try_emplace(key, FoundRecording{{key.first, key.second}}).first->second;
        recording.files.push_back(&file);
        ++recording.journals;
        recording.bytes += static_cast<std::uint64_t>(file.status.st_size);
        recording.last_written = std::max<Instant>(recording.last_written, file.status.st_mtime);
    }
    std::vector<FoundRecording> recordings;
    recordings.reserve(by_name.size());
    for (auto& [key, recording] : by_name) recordings.push_back(std::move(recording));
    std::ranges::stable_sort(recordings, {}, &FoundRecording::last_written);
    return recordings;
}

bool is_as_found(const FoundJournal* file) {
    struct stat status{};
    return ::lstat(file->path.c_str(), &status) == 0 && status.st_dev == file->status.st_dev &&
           status.st_ino == file->status.st_ino && status.st_size == file->status.st_size;
}

void delete_recording(const FoundRecording& recording, const std::string& root) {
    for (const FoundJournal* file : recording.files) {
        if (::unlink(file->path.c_str()) != 0 && errno != ENOENT)
            throw_system_error(file->path.native(), "delete");
    }
    std::filesystem::path folder = recording.folder;
    while (folder.native().size() > root.size() && ::rmdir(folder.c_str()) == 0)
        folder = folder.parent_path();
}

}  // namespace

std::optional<Instant> journal_in_use_since(const std::string& path, Instant changed) {
    constexpr std::size_t few_samples = 16;
    const Instant present = now();
    recording::Journal journal(path, {.max_samples = few_samples});
    Diagnostics unheard;
    try {
        journal.read_new(unheard);
    } catch (const Error&) {
        return changed;  // A later release may have written it.
    }
    std::optional<Instant> since;
    if (journal.writers().empty() && present - changed < longest_silence_s) since = changed;
    for (const recording::Writer& writer : journal.writers()) {
        const Instant last = std::max(changed, static_cast<Instant>(writer.period().to));
        const bool may_write =
            !writer.has_end && present - last < longest_silence_s && !is_gone_from_this_host(writer);
        const bool job_may_run =
            writer.start.or_zero(journal::Start::job_end_s) > static_cast<double>(present) &&
            present - last < longest_silence_s;
        const Instant start = std::min(changed, static_cast<Instant>(writer.period().from));
        if (may_write || job_may_run) since = std::min(start, since.value_or(start));
    }
    return since;
}

PruneResult prune_recordings(const PruneRequest& request, const Context& context) {
    const bool is_for_site = !request.exports.empty() || !request.user.empty();
    if (request.folder.empty() && is_for_site) {
        if (recording::store_root().empty()) throw UsageError("the site has no store: site.store is not set");
        return prune_store({}, request, context);
    }
    PruneResult result{request.folder.empty() ? journal::default_root() : request.folder};
    if (result.folder.empty()) throw UsageError("there is no home folder; name the folder of recordings");
    if (request.folder.empty() && !is_present(result.folder)) return result;
    if (!is_folder(result.folder)) throw Error(result.folder + ": is not a folder");
    refuse_foreign_link(result.folder);
    if (const auto place = path_below_store(result.folder)) return prune_store(*place, request, context);
    if (is_for_site)
        throw UsageError(result.folder +
                         " is not in the site's store, which --export and --remove-user are for");

    std::vector<FoundJournal> journals = own_journals_below(result.folder, context.diagnostics);
    parallel_for(journals.size(), context.threads, [&](std::size_t index, unsigned /*worker*/) {
        journals[index].in_use_since =
            journal_in_use_since(journals[index].path, journals[index].status.st_mtime);
    });
    // What was written beside a recorder that still runs may be part of its recording.
    std::map<std::string, Instant> busy_since;
    for (const FoundJournal& file : journals) {
        result.left_bytes += static_cast<std::uint64_t>(file.status.st_size);
        if (const auto since = file.in_use_since) {
            Instant& earliest = busy_since.try_emplace(file.path.parent_path(), *since).first->second;
            earliest = std::min(earliest, *since);
        }
    }
    for (const FoundRecording& recording : recordings_among(journals)) {
        if (!request.wants_gone(recording.last_written, result.left_bytes)) break;
        const auto busy = busy_since.find(recording.folder);
        if ((busy != busy_since.end() && recording.last_written >= busy->second) ||
            !std::ranges::all_of(recording.files, is_as_found)) {
            ++result.spared;
            continue;
        }
        try {
            if (request.deletes) delete_recording(recording, result.folder);
            result.add_pruned(recording);
        } catch (const Error& error) {
            context.diagnostics.damage(error.what());
        }
    }
    return result;
}

}  // namespace sextant::store
