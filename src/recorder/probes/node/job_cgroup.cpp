#include "recorder/probes/node/job_cgroup.hpp"

#include <algorithm>

namespace sextant::recorder {
namespace {

struct CgroupPath {
    std::string job, step;
};

// Of a path such as /slurm/uid_7/job_12/step_0/task_0. Empty if it is not this job's.
CgroupPath split_at_job(std::string_view path, const JobFacts& job) {
    for (std::string_view rest = path, folder; !(folder = take_word(rest, '/')).empty();) {
        if (!job.scheduler->names_cgroup(folder, rest, job)) continue;
        const std::string whole = std::string(path.substr(0, path.size() - rest.size())) + '/';
        return {whole, rest.starts_with("/step_") ? std::string(take_word(rest, '/')) + '/' : ""};
    }
    return {};
}

// Enroot mounts a task's folder as the root. But the root of a container that holds Slurm itself is no job's.
bool holds_only_job(const std::string& folder, const char* id_variable) {
    // The host's own root has no such file.
    if (read_text(folder + "memory.events").empty()) return false;
    const std::string list = read_text(folder + "cgroup.procs");
    for (std::string_view rest = list, word; !(word = take_word(rest, '\n')).empty();) {
        const auto pid = static_cast<pid_t>(leading_number(word).value_or(0));
        const std::string environment = read_text(proc_path(pid, "environ"));
        const bool has_ended = pid > 0 && read_stat(pid).value_or(Stat{}).virtual_kib == 0;
        if (!has_ended && variable_in(environment, id_variable) != variable(id_variable)) return false;
    }
    return !list.empty();
}

}  // namespace

JobCgroup JobCgroup::find(const std::string& list, const JobFacts& job) {
    const std::string root = kernel_path("/sys/fs/cgroup");
    JobCgroup found;
    for_each_line(kernel_path(list), [&](std::string_view line) {
        if (line == "0::/" && holds_only_job(root + '/', job.scheduler->id_variable))
            found = {.unified = root + '/', .is_part = true};
        line.remove_prefix(line.find(':') + 1);
        const std::string controllers = ',' + std::string(line.substr(0, line.find(':'))) + ',';
        const CgroupPath path = split_at_job(line.substr(line.find(':') + 1), job);
        const auto take = [&](std::string& folder, const std::string& controller) {
            const std::string whole = root + '/' + controller + path.job;
            if (controllers.find(',' + controller + ',') == std::string::npos ||
                ::access(whole.c_str(), X_OK) != 0)
                return;
            folder = whole;
            if (controller.empty() || controller == "memory") found.step = path.step;
        };
        if (path.job.empty()) return;
        take(found.unified, "");
        take(found.memory_v1, "memory");
        take(found.cpu_v1, "cpu");
        take(found.cpuacct_v1, "cpuacct");
    });
    return found;
}

MaybeCount JobCgroup::kills() const {
    const auto count_in = [](const std::string& file) {
        return labelled_number(read_text(file), "oom_kill ");
    };
    if (!unified.empty()) {
        const MaybeCount of_step = count_in(unified + step + "memory.events");
        return of_step ? of_step : count_in(unified + "memory.events");
    }
    if (memory_v1.empty()) return std::nullopt;
    // Version 1 counts a kill only in the victim's own cgroup.
    const std::string folder = memory_v1 + step;
    MaybeCount total = count_in(folder + "memory.oom_control");
    for (const std::string& name : folder_entries(folder)) {
        if (!name.starts_with("task_")) continue;
        if (const MaybeCount count = count_in(folder + name + "/memory.oom_control"))
            total = total.value_or(0) + *count;
    }
    return total;
}

}  // namespace sextant::recorder
