#include "sextant/input/site_store.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include "journal/places.hpp"
#include "journal/store.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/io/users.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/recording/journal.hpp"
#include "sextant/import/recording/reader.hpp"
#include "sextant/import/recording/store_files.hpp"

namespace sextant::input {
namespace {

std::optional<std::uint32_t> remembered_user_id(const std::string& name) {
    static std::mutex mutex;
    static std::map<std::string, std::optional<std::uint32_t>> known;
    const std::scoped_lock lock(mutex);
    const auto [entry, is_new] = known.try_emplace(name);
    if (is_new) entry->second = user_id(name);
    return entry->second;
}

struct PlaceInStore {
    std::string user, cluster, raw_id;
};

std::optional<PlaceInStore> place_in_store(const std::string& path) {
    std::vector<std::string_view> parts = split(recording::below_store(path), "/");
    std::erase_if(parts, [](std::string_view part) { return part.empty() || part == "."; });
    if (parts.size() != 4) return std::nullopt;
    return PlaceInStore{std::string(parts[0]), std::string(parts[1]),
                        std::string(parts[2].substr(0, parts[2].find('.')))};
}

bool is_journal_of(const std::string& path, const std::string& user, const std::string& raw_id) {
    const std::string start = recording::first_start(path).value_or("");
    if (start.empty()) return false;
    const std::string_view named = journal::text_in(start, journal::Start::user);
    return std::to_string(journal::number_in(start, journal::Start::job_id)) == raw_id &&
           (named.empty() || named == user);
}

class StoreSearch {
public:
    explicit StoreSearch(const StoreKey& key) : key_(key) {}

    StoredRecording search() && {
        if (root_.empty() || !journal::is_entry_name(key_.user)) return {};
        for (const std::string& cluster : key_.cluster.empty() ? entries(key_.user) : Names{key_.cluster}) {
            if (!journal::is_entry_name(cluster)) continue;
            const std::string parent = key_.user + '/' + cluster;
            for (const std::string& name : job_folders(parent)) {
                if (journal::is_entry_name(name) && found_.journals.empty())
                    take_journals(fmt::format("{}/{}", parent, name), name.substr(0, name.find('.')));
            }
        }
        if (!found_.journals.empty()) found_.state = StoredRecording::State::found;
        return std::move(found_);
    }

private:
    using Names = std::vector<std::string>;

    [[nodiscard]] std::string path_of(const std::string& below) const { return root_ + '/' + below; }

    void note_failure(const std::string& below, int cause) {
        if (cause == EACCES) {
            found_.state = StoredRecording::State::forbidden;
        } else if (cause != ENOENT) {
            const bool is_link = cause == ELOOP || cause == ENOTDIR;
            found_.refused.push_back(
                fmt::format("{}: not read: {}", path_of(below),
                            cause == EPERM ? "it does not belong to " + key_.user
                            : is_link      ? "a link, or another thing that the recorder does not make"
                                           : std::generic_category().message(cause)));
        }
    }

    Descriptor open_checked(const std::string& below, mode_t type) {
        Descriptor opened = journal::open_in_store(root_, below, type == S_IFDIR ? O_DIRECTORY : O_RDONLY);
        struct stat status{};
        if (!opened || ::fstat(opened.get(), &status) != 0) {
            note_failure(below, errno);
        } else if ((status.st_mode & S_IFMT) != type) {
            note_failure(below, ELOOP);
        } else if (remembered_user_id(key_.user).value_or(status.st_uid) != status.st_uid) {
            note_failure(below, EPERM);
        } else {
            return opened;
        }
        return {};
    }

    Names entries(const std::string& below) { return names_in(open_checked(below, S_IFDIR)); }

    // A user may have a million, so they are listed only if the name is not known.
    Names job_folders(const std::string& parent) {
        if (!key_.raw_id.empty())
            return {key_.array_task.empty() ? key_.raw_id : key_.raw_id + '.' + key_.array_task};
        Names names = entries(parent);
        std::erase_if(names, [&](const std::string& name) { return !name.ends_with('.' + key_.array_task); });
        return names;
    }

    void take_journals(const std::string& folder, const std::string& raw_id) {
        for (const std::string& name : entries(folder)) {
            found_.folder = path_of(folder);
            const std::string below = fmt::format("{}/{}", folder, name);
            if (!name.ends_with(journal::file_suffix) || !open_checked(below, S_IFREG)) continue;
            if (is_journal_of(path_of(below), key_.user, raw_id)) {
                found_.journals.push_back(path_of(below));
            } else if (std::error_code failure; std::filesystem::file_size(path_of(below), failure) > 0) {
                // An empty one has just been begun, or met a full disk.
                found_.refused.push_back(
                    fmt::format("{}: not read: it is not of job {}", path_of(below), raw_id));
            }
        }
    }

    const StoreKey& key_;
    const std::string& root_ = recording::store_root();
    StoredRecording found_;
};

}  // namespace

StoreKey StoreKey::of(const accounting::Run& run) {
    StoreKey key{.user = std::string(run.user.view()), .cluster = std::string(run.cluster.view())};
    if (key.user.empty()) key.user = current_user_name();
    if (run.raw_id) {
        key.raw_id = std::to_string(*run.raw_id);
    } else if (run.id.kind == accounting::JobId::Kind::plain) {
        key.raw_id = std::to_string(run.id.number);
    }
    if (run.id.kind == accounting::JobId::Kind::array_task)
        key.array_task = fmt::format("{}_{}", run.id.number, run.id.index);
    return key;
}

StoredRecording find_in_store(const StoreKey& key) {
    if (key.raw_id.empty() && key.array_task.empty()) return {};
    return StoreSearch(key).search();
}

std::vector<std::string> journals_in_store(const StoreKey& key, Diagnostics& diagnostics) {
    StoredRecording found = find_in_store(key);
    if (found.state == StoredRecording::State::forbidden) {
        diagnostics.once(Diagnostics::Level::note, "forbidden in the store",
                         fmt::format("you may not read the recordings of {} in {}, so only Slurm's figures "
                                     "are used\n  A job's owner and the site's staff can read them.",
                                     key.user, recording::store_root()));
    }
    for (const std::string& message : found.refused)
        diagnostics.once(Diagnostics::Level::warning, "refused in the store: " + key.user, message);
    return std::move(found.journals);
}

void add_from_store(Inputs& inputs, std::span<const accounting::Run* const> runs, Diagnostics& diagnostics) {
    if (recording::store_root().empty()) return;
    std::set<std::string> known;
    for (const InputFile& file : inputs.profiles) known.insert(file.path);
    for (const accounting::Run* run : runs) {
        for (std::string& path : journals_in_store(StoreKey::of(*run), diagnostics)) {
            if (known.insert(path).second) inputs.profiles.push_back({std::move(path)});
        }
    }
}

std::string owner_in_store(const std::string& path) {
    if (recording::store_root().empty()) return {};
    return place_in_store(path).value_or(PlaceInStore()).user;
}

void keep_owners_journals(std::vector<InputFile>& files, std::span<const accounting::Run* const> runs) {
    if (recording::store_root().empty()) return;
    std::set<std::pair<std::string, std::string>> owned;
    for (const accounting::Run* run : runs) {
        StoreKey key = StoreKey::of(*run);
        owned.emplace(std::move(key.user), std::move(key.raw_id));
    }
    std::erase_if(files, [&](const InputFile& file) {
        const auto place = place_in_store(file.path);
        return place && !owned.contains({place->user, place->raw_id});
    });
}

std::string as_named_in_store(const std::string& folder) {
    if (recording::store_root().empty()) return folder;
    std::error_code failure;
    const std::string real = std::filesystem::canonical(folder, failure);
    // A link in the store stays one, and so is refused.
    const bool is_inside = real == recording::store_root() || !recording::below_store(real).empty();
    return is_inside && recording::below_store(folder).empty() ? real : folder;
}

void drop_strays_of_store(Walk& found) {
    std::map<std::string, std::set<std::string>> claimants;
    std::erase_if(found.files, [&](const FoundFile& file) {
        if (recording::below_store(file.path).empty()) return false;
        const auto place = place_in_store(file.path);
        if (!place || !recording::has_journal_name(file.path)) return true;
        if (!recording::open_recorded_file(file.path)) {
            if (errno == EACCES) found.skipped.push_back(file.path + ": cannot open: Permission denied");
            return true;
        }
        if (!is_journal_of(file.path, place->user, place->raw_id)) return true;
        claimants[place->raw_id + " of " + place->cluster].insert(place->user);
        return false;
    });
    std::erase_if(claimants, [](const auto& entry) { return entry.second.size() == 1; });
    for (const auto& [job, users] : claimants) {
        found.skipped.push_back(fmt::format("{}: {} each have a recording of job {}, so none is read",
                                            recording::store_root(), fmt::join(users, " and "), job));
    }
    std::erase_if(found.files, [&](const FoundFile& file) {
        const auto place = place_in_store(file.path);
        return place && claimants.contains(place->raw_id + " of " + place->cluster);
    });
}

}  // namespace sextant::input
