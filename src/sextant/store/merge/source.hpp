#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "sextant/base/io/descriptor.hpp"
#include "sextant/hdf5/file.hpp"

namespace sextant::profile {

/// A name under which the open file can be opened again, whatever has happened to `path` meanwhile.
std::string path_of_descriptor(int descriptor, const std::string& path);

/// A file to be merged, held open and locked against writers.
class MergeSource {
public:
    /// Throws Error for a file that is being written, is not a regular file, or is another user's link.
    MergeSource(const std::string& path, Diagnostics& diagnostics);

    [[nodiscard]] hdf5::File& file() { return file_.value(); }
    [[nodiscard]] std::string reopen_path() const { return path_of_descriptor(descriptor_.get(), path_); }
    /// False where the file system has no locks, so that a running step cannot be told from one that ended.
    [[nodiscard]] bool is_locked() const { return locked_; }

    /// Deletes the file, unless it has changed or been replaced since it was opened. Throws Error.
    void remove();

private:
    std::string path_;
    Descriptor descriptor_;
    struct stat status_{};
    bool locked_ = false;
    std::optional<hdf5::File> file_;
};

/// Whether two looks at a path saw the same file with the same content.
bool is_unchanged(const struct stat& before, const struct stat& after);

}  // namespace sextant::profile
