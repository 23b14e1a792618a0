#include "recorder/job_limits.hpp"

#include <sys/resource.h>

#include "recorder/identity.hpp"

namespace sextant::recorder {
namespace {

// The recorder takes five to ten, so at most a sixth of what is left.
constexpr Count least_free_processes = 64;

Count soft_limit(int resource) {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    ::getrlimit(static_cast<decltype(RLIMIT_NPROC)>(resource), &limit);
    return limit.rlim_cur;
}

Count threads_of_user(uid_t user) {
    Count threads = 0;
    for (const std::string& name : folder_entries("/proc")) {
        if (!leading_number(name)) continue;
        const std::string status = read_text("/proc/" + name + "/status");
        if (labelled_number(status, "Uid:") == user)
            threads += labelled_number(status, "Threads:").value_or(1);
    }
    return threads;
}

}  // namespace

bool is_short_of_processes() {
    const Count limit = soft_limit(RLIMIT_NPROC);
    if (::getuid() == 0) return false;  // The limit does not bind root.
    // The node's count of threads, after the slash, usually spares us counting the user's.
    const std::string load = read_text("/proc/loadavg");
    const MaybeCount on_node = leading_number(std::string_view(load).substr(load.find('/') + 1));
    if (on_node && excess(limit, *on_node) >= least_free_processes) return false;
    return excess(limit, threads_of_user(::getuid())) < least_free_processes;
}

void spare_address_space() {
    constexpr Count least_bytes = Count{24} << 20U;
    const Count limit = soft_limit(RLIMIT_AS);
    if (limit == RLIM_INFINITY) return;
    if (const std::optional<JobFacts> job = find_job(); !job || !job->scheduler->sums_address_space) return;
    const Count bytes = std::min(limit, std::max(least_bytes, limit / 32 / ranks_on_node()));
    const rlimit lowered{bytes, bytes};
    ::setrlimit(RLIMIT_AS, &lowered);
}

Count spare_locked_bytes() {
    // The job's own perf buffers, io_uring rings and zero-copy sends draw on the same account.
    static const Count spare = soft_limit(RLIMIT_MEMLOCK) / 2 / ranks_on_node();
    return spare;
}

}  // namespace sextant::recorder
