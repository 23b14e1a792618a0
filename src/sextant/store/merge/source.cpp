#include "sextant/store/merge/source.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <cerrno>

#include "sextant/base/io/paths.hpp"

namespace sextant::profile {
namespace {

Descriptor open_without_foreign_link(const std::string& path) {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    constexpr int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    Descriptor descriptor(::open(path.c_str(), flags | O_NOFOLLOW));
    if (!descriptor && errno == ELOOP) {
        refuse_foreign_link(path);
        descriptor = Descriptor(::open(path.c_str(), flags));
    }
    if (!descriptor) throw_system_error(path, "open");
    return descriptor;
}

}  // namespace

std::string path_of_descriptor(int descriptor, const std::string& path) {
    static const bool has_proc = ::access("/proc/self/fd", X_OK) == 0;
    return has_proc ? fmt::format("/proc/self/fd/{}", descriptor) : path;
}

bool is_unchanged(const struct stat& before, const struct stat& after) {
    return before.st_dev == after.st_dev && before.st_ino == after.st_ino &&
           before.st_size == after.st_size && before.st_mtim.tv_sec == after.st_mtim.tv_sec &&
           before.st_mtim.tv_nsec == after.st_mtim.tv_nsec;
}

MergeSource::MergeSource(const std::string& path, Diagnostics& diagnostics)
    : path_(path), descriptor_(open_without_foreign_link(path)) {
    locked_ = ::flock(descriptor_.get(), LOCK_SH | LOCK_NB) == 0;
    if (!locked_ && errno == EWOULDBLOCK) {
        throw hdf5::FileError(hdf5::Fault::locked,
                              path + ": is locked, so its step is probably still running");
    }
    if (::fstat(descriptor_.get(), &status_) != 0) throw_system_error(path, "open");
    if (!S_ISREG(status_.st_mode)) throw Error(path + ": cannot read: not a regular file");
    file_.emplace(path, diagnostics, hdf5::OpenOptions{.ignore_lock = true, .open_as = reopen_path()});
}

void MergeSource::remove() {
    struct stat now{};
    if (::stat(path_.c_str(), &now) == 0 && !is_unchanged(status_, now))
        throw Error(path_ + ": changed during the merge");
    if (::unlink(path_.c_str()) != 0 && errno != ENOENT) throw_system_error(path_, "remove");
}

}  // namespace sextant::profile
