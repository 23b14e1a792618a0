#pragma once

#include <string>

#include "sextant/base/descriptor.hpp"

namespace sextant {

/// A hidden file beside `target` that takes the target's place on commit(), and is removed otherwise.
/// A reader of the target therefore sees the old file or the whole new one.
class StagedFile {
public:
    enum class Durability { cached, synced };

    /// Follows a target that is a symbolic link. Keeps an existing target's permissions.
    /// Refuses a target that is write-protected or not a regular file.
    explicit StagedFile(const std::string& target);
    StagedFile(const StagedFile&) = delete;
    StagedFile& operator=(const StagedFile&) = delete;
    ~StagedFile();

    /// Where to write, for libraries that open files by name.
    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] const std::string& target() const { return target_; }
    [[nodiscard]] int descriptor() const { return descriptor_.get(); }

    /// With `synced`, the content and the new name are on disk when this returns.
    void commit(Durability durability = Durability::cached);

private:
    std::string target_;
    std::string path_;
    Descriptor descriptor_;
    bool committed_ = false;
};

/// Makes SIGINT, SIGTERM, SIGHUP and SIGPIPE remove all staged files before they end the process.
void remove_staged_files_on_signal();

/// True if both paths exist and name the same file.
bool same_file(const std::string& first, const std::string& second);

}  // namespace sextant
