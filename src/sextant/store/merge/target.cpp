#include "sextant/store/merge/target.hpp"

#include <fcntl.h>

#include <filesystem>
#include <set>
#include <tuple>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/store/merge/source.hpp"

namespace sextant::profile {
namespace {

std::optional<struct stat> status_of_path(const std::string& path) {
    struct stat status{};
    return ::stat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

struct SourceOwners {
    InputAccess access;
    std::set<std::pair<uid_t, gid_t>> owners;
    bool foreign = false;  ///< They, or their folders, are another user's.
};

SourceOwners owners_of(const std::vector<std::string>& sources) {
    SourceOwners found;
    std::set<std::filesystem::path> folders;
    for (const std::string& source : sources) {
        const auto status = is_foreign_link(source) ? std::nullopt : status_of_path(source);
        if (!status) continue;
        found.access.add(source);
        found.owners.emplace(status->st_uid, status->st_gid);
        found.foreign |= status->st_uid != ::geteuid();
        folders.insert(std::filesystem::path(source).parent_path() / ".");
    }
    for (const auto& folder : folders) {
        if (const auto status = status_of_path(folder)) found.foreign |= status->st_uid != ::geteuid();
    }
    return found;
}

std::string replaceable_path(const std::string& path) {
    refuse_foreign_link(path);
    std::string real = follow_links(path);
    if (const auto status = status_of_path(real); status && !S_ISREG(status->st_mode))
        throw Error(path + ": cannot write: not a regular file");
    return real;
}

}  // namespace

MergeTarget::MergeTarget(const std::string& path, Diagnostics& diagnostics)
    : path_(replaceable_path(path)), turn_(path_, diagnostics), before_(status_of_path(path_)) {}

std::string MergeTarget::stage(const std::vector<std::string>& sources) {
    const SourceOwners found = owners_of(sources);
    Access access = found.access.for_output(path_);
    const int staged = turn_.staged().descriptor();
    if (before_) {
        access = Access::like(path_);
        // Users may publish their own job files, but not what they add of another user's.
        if (const Access most = found.foreign ? found.access.most_for(path_) : Access{.mode = 0666};
            (most.mode & S_IROTH) == 0)
            access = {access.mode & (most.group == access.group && access.list == "" ? 0770U : 0700U),
                      access.group};
    }
    // Only root can give a file away. The user whose job it is must be able to read the result.
    std::optional<std::pair<uid_t, gid_t>> owner;
    if (found.foreign && found.owners.size() == 1) owner = *found.owners.begin();
    if (before_) owner = {before_->st_uid, before_->st_gid};
    if (owner && access.group) owner->second = *access.group;
    if (owner) std::ignore = ::fchown(staged, owner->first, owner->second) == 0;
    access.give_to(staged);
    return path_of_descriptor(staged, turn_.staged().path());
}

void MergeTarget::copy_content() {
    const Descriptor source(::open(path_.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
    if (!source) throw_system_error(path_, "read");
    std::vector<char> block(std::size_t{1} << 20);
    for (off_t offset = 0; offset < before_.value().st_size;) {
        const ssize_t got = ::pread(source.get(), block.data(), block.size(), offset);
        if (got < 0) throw_system_error(path_, "read");
        if (got == 0) throw Error(path_ + ": changed during the merge");
        const ssize_t written =
            ::pwrite(turn_.staged().descriptor(), block.data(), static_cast<std::size_t>(got), offset);
        if (written < 0) throw_system_error(path_, "write");
        offset += written;
    }
}

void MergeTarget::commit() {
    // Slurm's own sh5util takes no turn.
    const auto now = status_of_path(path_);
    if (now && !(before_ && is_unchanged(*before_, *now))) {
        throw Error(path_ +
                    ": another program wrote it during the merge; nothing was changed, so merge again");
    }
    if (!is_present(turn_.staged().path())) {
        throw Error(path_ +
                    ": this merge stalled for so long that another took over; nothing was "
                    "changed, so merge again");
    }
    turn_.staged().commit(StagedFile::Durability::synced);
}

void MergeTarget::drop_cached_pages() const {
    const Descriptor file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file || ::fsync(file.get()) != 0) throw_system_error(path_, "sync");
    ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
}

}  // namespace sextant::profile
