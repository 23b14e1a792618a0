#include "sextant/store/prune/site_store.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "journal/places.hpp"
#include "journal/store.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/export/reader.hpp"
#include "sextant/import/recording/store_files.hpp"
#include "sextant/scheduler/slurm/client.hpp"
#include "sextant/scheduler/slurm/squeue/running.hpp"

namespace sextant::store {
namespace {

/// ROOT/USER/CLUSTER/NAME
struct StoredJob : PrunedRecording {
    std::string user;
    std::string cluster;
    std::string entry;
    std::uint32_t raw_id = 0;
    exports::ProfileStamp stamp;  ///< Of its journals, as an export works it out.
    bool is_exported = false;
};

using FolderEntries = std::map<std::string, struct stat>;

/// A link is listed as a link.
FolderEntries entries_at(const Descriptor& folder) {
    FolderEntries entries;
    for (std::string& name : names_in(folder)) {
        struct stat status{};
        if (journal::is_entry_name(name) &&
            ::fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0)
            entries.emplace(std::move(name), status);
    }
    return entries;
}

bool is_stored_journal(const FolderEntries::value_type& entry) {
    return S_ISREG(entry.second.st_mode) && entry.first.ends_with(journal::file_suffix);
}

exports::ProfileStamp stamp_of_journals(const FolderEntries& entries) {
    exports::ProfileStamp stamp;
    for (const auto& entry : entries) {
        if (is_stored_journal(entry)) stamp.add(entry.first, entry.second.st_size, entry.second.st_mtime);
    }
    return stamp;
}

class StorePruner {
public:
    StorePruner(std::string place, const PruneRequest& request, const Context& context)
        : place_(std::move(place)), request_(request), context_(context) {}

    PruneResult prune() && {
        const Descriptor top(::open(root_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        if (!top) throw_system_error(root_, "list");
        for (const std::string& user : folders_in(top, "")) {
            if (request_.user.empty() || user == request_.user) find_jobs_of(user);
        }
        if (request_.user.empty()) mark_exported();
        if (!request_.user.empty() && place_.empty()) result_.folder += '/' + request_.user;
        std::ranges::stable_sort(jobs_, {}, &StoredJob::last_written);
        for (const StoredJob& job : jobs_) {
            if (request_.user.empty() && !request_.wants_gone(job.last_written, result_.left_bytes)) break;
            consider(job);
        }
        if (request_.deletes && !request_.user.empty() && result_.spared == 0) remove_users_folders(top);
        return std::move(result_);
    }

private:
    [[nodiscard]] Descriptor open_folder(const std::string& below) const {
        Descriptor folder = journal::open_in_store(root_, below, O_DIRECTORY);
        if (!folder && errno != ENOENT) {
            context_.diagnostics.damage(
                fmt::format("{}/{}: cannot list: {}", root_, below, std::generic_category().message(errno)));
        }
        return folder;
    }

    /// Those that lead to the place, or lie in it.
    [[nodiscard]] std::vector<std::string> folders_in(const Descriptor& folder,
                                                      const std::string& below) const {
        std::vector<std::string> names;
        for (const auto& [name, status] : entries_at(folder)) {
            const std::string path = below + name + '/';
            if (S_ISDIR(status.st_mode) && (path.starts_with(place_) || place_.starts_with(path)))
                names.push_back(name);
        }
        return names;
    }

    void find_jobs_of(const std::string& user) {
        for (const std::string& cluster : folders_in(open_folder(user), user + '/')) {
            const std::string parent = fmt::format("{}/{}", user, cluster);
            for (const std::string& entry : folders_in(open_folder(parent), parent + '/'))
                add_job({{}, user, cluster, entry});
        }
    }

    static std::string below_root(const StoredJob& job) {
        return fmt::format("{}/{}/{}", job.user, job.cluster, job.entry);
    }

    void add_job(StoredJob job) {
        const auto raw_id = parse_integer(job.entry.substr(0, job.entry.find('.')));
        if (!raw_id || !std::in_range<std::uint32_t>(*raw_id) || !(below_root(job) + '/').starts_with(place_))
            return;
        const Descriptor folder = open_folder(below_root(job));
        struct stat status{};
        if (!folder || ::fstat(folder.get(), &status) != 0) return;
        const FolderEntries entries = entries_at(folder);
        job.raw_id = static_cast<std::uint32_t>(*raw_id);
        job.folder = root_ + '/' + below_root(job);
        job.name = fmt::format("{}.{}", job.cluster, job.raw_id);
        job.stamp = stamp_of_journals(entries);
        job.journals = std::ranges::count_if(entries, is_stored_journal);
        job.bytes = job.stamp.bytes;
        job.last_written = job.journals > 0 ? job.stamp.modified : status.st_mtime;
        // A full disk leaves empty journals, of which there is nothing to export.
        job.is_exported = job.bytes == 0;
        result_.left_bytes += job.bytes;
        jobs_.push_back(std::move(job));
    }

    void mark_exported() {
        std::multimap<std::int64_t, StoredJob*> by_id;
        std::vector<std::uint32_t> numbers;
        for (StoredJob& job : jobs_) {
            by_id.emplace(job.raw_id, &job);
            numbers.push_back(job.raw_id);
        }
        const exports::JobNumbers wanted(std::move(numbers));
        for (const std::string& path : request_.exports) {
            const auto reader = exports::open_export(path);
            for (const exports::Entry& entry : reader->find(wanted, context_.threads)) {
                if (!entry.raw_id || entry.damaged || (entry.record && !entry.record->ended)) continue;
                for (auto [at, end] = by_id.equal_range(*entry.raw_id); at != end; ++at)
                    at->second->is_exported |= entry.profile == at->second->stamp;
            }
            reader->report_faults(context_.diagnostics);
        }
    }

    /// Between two steps, or after its recorder was killed, only Slurm knows.
    bool slurm_lists(const StoredJob& job) {
        if (!running_) {
            running_.emplace();
            try {
                if (accounting::find_client("squeue").empty()) return false;
                const RunningJobs listed = squeue::ask_for_running({}, context_);
                for (const RunningJob& one : listed.jobs)
                    running_->emplace(one.run.user.view(), *one.run.raw_id);
            } catch (const Error& error) {
                context_.diagnostics.warning(
                    fmt::format("{}, so only the journals tell which they are", error.what()));
            }
        }
        return running_->contains({job.user, job.raw_id});
    }

    void consider(const StoredJob& job) {
        if (request_.user.empty() && !job.is_exported) {
            ++result_.unexported;
            return;
        }
        const Descriptor folder = open_folder(below_root(job));
        if (!folder) return;
        const FolderEntries entries = entries_at(folder);
        const auto is_in_use = [&](const FolderEntries::value_type& entry) {
            return is_stored_journal(entry) &&
                   journal_in_use_since(job.folder + '/' + entry.first, entry.second.st_mtime);
        };
        if (std::ranges::any_of(entries, is_in_use) || slurm_lists(job) ||
            stamp_of_journals(entries_at(folder)) != job.stamp) {
            ++result_.spared;
            return;
        }
        try {
            if (request_.deletes) delete_job(job, folder, entries);
            result_.add_pruned(job);
        } catch (const Error& error) {
            context_.diagnostics.damage(error.what());
        }
    }

    /// By descriptors, as the owner may swap any folder for a link meanwhile.
    void delete_job(const StoredJob& job, const Descriptor& folder, const FolderEntries& entries) const {
        for (const auto& [name, status] : entries) {
            const bool is_ours = name.ends_with(journal::file_suffix) || name == journal::verdict_file;
            if (is_ours && !S_ISDIR(status.st_mode) && ::unlinkat(folder.get(), name.c_str(), 0) != 0 &&
                errno != ENOENT)
                throw_system_error(job.folder + '/' + name, "delete");
        }
        ::unlinkat(open_folder(job.user + '/' + job.cluster).get(), job.entry.c_str(), AT_REMOVEDIR);
    }

    void remove_users_folders(const Descriptor& top) const {
        const Descriptor folder = journal::open_in_store(root_, request_.user, O_DIRECTORY);
        for (const std::string& cluster : folders_in(folder, request_.user + '/'))
            ::unlinkat(folder.get(), cluster.c_str(), AT_REMOVEDIR);
        if (place_.size() > request_.user.size() + 1) return;
        if (::unlinkat(top.get(), request_.user.c_str(), AT_REMOVEDIR) != 0 && errno != ENOENT) {
            context_.diagnostics.warning(fmt::format("{}/{} is left: {}", root_, request_.user,
                                                     std::generic_category().message(errno)));
        }
    }

    const std::string& root_ = recording::store_root();
    std::string place_;
    const PruneRequest& request_;
    const Context& context_;
    std::vector<StoredJob> jobs_;
    std::optional<std::set<std::pair<std::string, std::uint32_t>>> running_;
    PruneResult result_{place_.empty() ? root_ : root_ + '/' + place_};
};

}  // namespace

std::optional<std::string> path_below_store(const std::string& folder) {
    if (recording::store_root().empty()) return std::nullopt;
    const auto real_path = [](const std::string& path) {
        std::error_code ignored;
        return std::filesystem::canonical(path, ignored).string() + '/';
    };
    const std::string root = real_path(recording::store_root());
    const std::string path = real_path(folder);
    return root != "/" && path.starts_with(root) ? std::optional(path.substr(root.size())) : std::nullopt;
}

PruneResult prune_store(const std::string& place, const PruneRequest& request, const Context& context) {
    return StorePruner(place, request, context).prune();
}

}  // namespace sextant::store
