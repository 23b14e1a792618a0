#pragma once

// Where a process came from, even after it has been orphaned and passed to init.
//
// The tag that tells this is the soft limit RLIMIT_LOCKS. Linux has ignored that since 2.4.25, yet hands it
// down through fork, exec and setsid, and one process may set it for another. Unlike the environment, it
// survives a daemon that rewrites its title.

#include "recorder/system.hpp"

namespace sextant::recorder {

/// Tags a process, and all that it goes on to start, as descendants of `elder`. Sets errno on failure.
bool put_tag(pid_t pid, pid_t elder);

/// Whether it is there, and has a limit that is no tag at all.
bool lacks_tag(pid_t pid);

/// The process that its tag names; 0 if it has none, or that one has ended.
pid_t tagged_elder(pid_t pid);

struct Ancestor {
    pid_t pid = 0;
    std::string name;
    bool is_reaped = false;  ///< Just as it was read, so its parent is not known.
};

/// The process and its ancestors, nearest first; empty if it is gone.
std::vector<Ancestor> lineage_of(pid_t pid);

}  // namespace sextant::recorder
