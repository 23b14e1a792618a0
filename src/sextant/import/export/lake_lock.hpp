#pragma once

#include <string>

#include "sextant/base/io/descriptor.hpp"

namespace sextant::exports {

/// While readers hold it, no change to a folder takes effect. One side waits for the other for a minute at
/// most, and not at all where the file system has no locks, so a reader must still look for changes.
class LakeLock {
public:
    enum class Role { reader, writer };

    /// `path` is the folder's lock file, whose first 2^32 bytes are the shards'.
    LakeLock(const std::string& path, Role role);

    [[nodiscard]] bool is_held() const { return is_held_; }

private:
    Descriptor file_;
    bool is_held_ = false;
};

}  // namespace sextant::exports
