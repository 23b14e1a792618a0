#include "recorder/probes/stacks/profiler/headroom.hpp"

#include <algorithm>

namespace sextant::recorder {
namespace {

Count cgroup_headroom_kib(const std::string& folder, bool is_v2) {
    const MaybeCount limit =
        leading_number(read_text(folder + (is_v2 ? "/memory.max" : "/memory.limit_in_bytes")));
    if (!limit) return UINT64_MAX;
    const Count used =
        leading_number(read_text(folder + (is_v2 ? "/memory.current" : "/memory.usage_in_bytes")))
            .value_or(0);
    const std::string stat = read_text(folder + "/memory.stat");
    const std::string prefix = is_v2 ? "" : "total_";
    const Count cache = labelled_number(stat, prefix + "inactive_file ").value_or(0) +
                        labelled_number(stat, prefix + "active_file ").value_or(0);
    return excess(*limit, excess(used, cache)) / 1024;
}

}  // namespace

Count memory_headroom_kib() {
    Count kib = labelled_number(read_text("/proc/meminfo"), "MemAvailable:").value_or(UINT64_MAX);
    for_each_line(kernel_path("/proc/self/cgroup"), [&](std::string_view line) {
        line.remove_prefix(line.find(':') + 1);
        const std::string_view controllers = line.substr(0, line.find(':'));
        if (!controllers.empty() && controllers != "memory") return;
        const std::string root =
            kernel_path(controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory");
        for (std::string_view path = line.substr(line.find(':') + 1);;
             path = path.substr(0, path.rfind('/'))) {
            kib = std::min(kib, cgroup_headroom_kib(root + std::string(path), controllers.empty()));
            if (!path.starts_with('/')) break;
        }
    });
    return kib;
}

}  // namespace sextant::recorder
