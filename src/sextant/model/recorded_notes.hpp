#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "journal/records.hpp"
#include "sextant/model/stacks.hpp"

// Why a recorded job stood still, crawled or grew. docs/hangs.md and docs/slow.md show each.

namespace sextant::profile {

using journal::CallKind;
using journal::Medium;

/// A stack, cut down to what its reader can act on. What is unknown is empty.
struct CodeSite {
    std::string program;
    std::string function;  ///< The innermost that is the user's; failing that, not the system's or MPI's.
    std::string file;
    std::int64_t line = 0;
    std::string library;
    std::string call;  ///< What that function calls.
    bool is_own = false;

    auto operator<=>(const CodeSite&) const = default;
};

/// All the long waits of one thread at one site, for one thing.
struct RecordedWait {
    StackOwner owner;
    std::int64_t pid = 0, tid = 0;
    CodeSite site;
    std::string on;  ///< journal/records.hpp lists the words.
    Medium medium = Medium::none;
    std::string path;
    std::string variable;
    std::int64_t holder_pid = 0, holder_tid = 0;  ///< 0 if unknown.
    std::string holder_name;
    Period period;  ///< Of the latest.
    double wait_s = 0;
    bool is_unbroken = false;  ///< The latest is known to be one call that did not return meanwhile.
};

/// Of one process, in the times when its threads often waited for the GIL.
struct GilContention {
    StackOwner owner;
    std::string program;
    Period period;
    double contended_s = 0;  ///< Some thread waited.
    double waiting_s = 0;    ///< Added up over threads.
    std::int64_t threads = 0;
};

struct CallSite {
    CodeSite site;
    std::string call;
    std::string path;  ///< For metadata, a folder.
    std::int64_t bytes = 0, error = 0;
    std::int64_t samples = 0;
};

/// Very many calls of one kind, in the whole job.
struct CallStorm {
    CallKind kind = CallKind::other;
    Period period;
    std::int64_t samples = 0;
    double kernel_s = 0;  ///< The part of its threads' time in the kernel that these are of their calls.
    std::optional<double> per_s;  ///< While they lasted. For metadata, a lower bound.
    std::vector<CallSite> sites;  ///< Most samples first.
};

struct GrowthSite {
    CodeSite site;
    double bytes = 0;
    std::int64_t samples = 0;
};

/// What brief bursts of page faults showed, after start-up. Only the proportions mean something.
struct TracedGrowth {
    StackOwner owner;
    double grown_bytes = 0;
    std::vector<GrowthSite> sites;  ///< Largest first.
};

/// Its bytes are lower bounds.
struct RecordedFile {
    std::string path;
    double read_bytes = 0, write_bytes = 0;
    std::optional<double> progress;  ///< Of its slowest reader, if all read it in order.
    Period period;                   ///< In which it was seen to be used.
    std::optional<double> left_s;    ///< To read the rest, after that; only if its pace was steady.
};

}  // namespace sextant::profile
