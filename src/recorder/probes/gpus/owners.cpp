#include "recorder/probes/gpus/owners.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "recorder/lineage.hpp"

namespace sextant::recorder {
namespace {

bool has_own_process_ids() {
    constexpr std::string_view hosts = "pid:[4026531836]";  // The kernel's PROC_PID_INIT_INO.
    const std::string name = read_link(kernel_path("/proc/self/ns/pid"));
    return !name.empty() && name != hosts;
}

bool has_driver_open(pid_t pid) {
    const std::string folder = proc_path(pid, "fd/");
    return std::ranges::any_of(folder_entries(folder), [&](const std::string& number) {
        const std::string file = read_link(folder + number);
        return file.ends_with("/dev/nvidia-uvm") || file.ends_with("/dev/kfd");
    });
}

}  // namespace

GpuOwners::GpuOwners(pid_t ancestor)
    : ancestor_(ancestor),
      began_ns_(read_stat(ancestor).value_or(Stat{}).start_ns),
      is_in_container_(has_own_process_ids()) {}

bool GpuOwners::is_of_job(pid_t pid) const {
    if (std::ranges::count(lineage_of(pid), ancestor_, &Ancestor::pid) > 0) return true;
    const std::string_view job = variable("SLURM_JOB_ID");
    return !job.empty() && variable_in(read_text(proc_path(pid, "environ")), "SLURM_JOB_ID") == job;
}

GpuOwners::Owner GpuOwners::stranger(pid_t pid) const {
    const std::optional<Stat> stat = read_stat(pid);
    return stat && stat->start_ns <= began_ns_ ? Owner::older : Owner::newer;
}

Count GpuOwners::users_of_driver() {
    if (users_of_driver_) return *users_of_driver_;
    Count users = 0;
    for (const std::string& name : folder_entries("/proc")) {
        const auto pid = static_cast<pid_t>(leading_number(name).value_or(0));
        const std::optional<Stat> stat = pid > 0 ? read_stat(pid) : std::nullopt;
        if (!stat || stat->name == gpu_reader_name || !is_of_job(pid) || !has_driver_open(pid)) continue;
        // A worker that loads data only inherits its parent's descriptors.
        if (!stat->is_fork || !has_driver_open(stat->parent)) ++users;
    }
    users_of_driver_ = users;
    return users;
}

void GpuOwners::place(std::span<const GpuDevice> devices) {
    // Each keeps its owner while it is listed, as the list outlasts the process.
    const std::map<pid_t, Owner> before = std::exchange(owners_, {});
    std::set<pid_t> unplaced;
    for (const GpuDevice& device : devices) {
        if (!device.processes) continue;
        for (const GpuProcess& process : *device.processes) {
            const pid_t pid = process.pid;
            if (const auto known = before.find(pid);
                known != before.end() && known->second != Owner::unsure) {
                owners_.insert(*known);
            } else if (is_of_job(pid)) {
                owners_[pid] = Owner::job;
            } else if (!process.is_service) {
                if (is_in_container_ && !has_driver_open(pid))
                    unplaced.insert(pid);
                else
                    owners_[pid] = stranger(pid);
            }
        }
    }
    if (unplaced.empty()) return;
    const auto is_ours = [](const auto& entry) { return entry.second <= Owner::job_by_count; };
    const Count unlisted = excess(users_of_driver(), std::ranges::count_if(owners_, is_ours));
    const Owner if_any = unplaced.size() <= unlisted ? Owner::job_by_count : Owner::unsure;
    for (const pid_t pid : unplaced) owners_[pid] = unlisted > 0 ? if_any : stranger(pid);
}

void GpuOwners::share_out(GpuDevice& device) {
    GpuReading& reading = device.reading;
    reading.is_shared = has_share_of_gpu();
    if (!device.processes) return;
    std::map<Owner, Count> counts;
    std::set<pid_t> own;
    MaybeCount own_kib = 0;
    for (const GpuProcess& process : *device.processes) {
        const auto owner = owners_.find(process.pid);
        if (owner == owners_.end()) continue;
        ++counts[owner->second];
        if (owner->second > Owner::job_by_count) continue;
        own.insert(process.pid);
        own_kib = own_kib && process.mem_kib ? MaybeCount(*own_kib + *process.mem_kib) : std::nullopt;
    }
    // A sandbox may list all its processes under one id.
    if (const Count counted = counts[Owner::job_by_count]; counted > 1 && counted > users_of_driver())
        counts[Owner::unsure] += std::exchange(counts[Owner::job_by_count], 0);
    const Count own_count = counts[Owner::job] + counts[Owner::job_by_count];
    const Count others = counts[Owner::older] + counts[Owner::newer] + counts[Owner::unsure];
    reading.own_processes = own_count;
    reading.other_processes = others;
    reading.is_shared = others > 0 || (has_share_of_gpu() && (is_in_container_ || own.empty()));
    if (counts[Owner::unsure] > 0) return;
    if (reading.is_shared && own.empty()) {
        const bool may_work_for_it = counts[Owner::newer] > 0 && !has_share_of_gpu();
        if (may_work_for_it || (is_in_container_ && users_of_driver() > 0)) return;
    }
    reading.own_mem_kib = own_kib;
    if (!reading.is_shared || reading.is_mig) return;

    Count own_permille = 0;
    Count all_permille = 0;
    for (const auto& [pid, permille] : device.busy_permille_of) {
        all_permille += permille;
        if (own.contains(pid)) own_permille += permille;
    }
    if (own.empty() || (all_permille == 0 && reading.busy_permille == Count{0})) {
        reading.own_busy_permille = 0;
    } else if (all_permille > 0) {
        // The device's own figure is the better one, if nobody else worked.
        reading.own_busy_permille =
            own_permille == all_permille ? reading.busy_permille : std::min<Count>(own_permille, 1000);
    }
}

void GpuOwners::share_out(std::span<GpuDevice> devices) {
    users_of_driver_.reset();
    place(devices);
    for (GpuDevice& device : devices) share_out(device);
}

}  // namespace sextant::recorder
