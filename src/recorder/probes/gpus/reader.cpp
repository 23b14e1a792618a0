#include "recorder/probes/gpus/reader.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <ctime>

#include "recorder/probes/gpus/amd.hpp"
#include "recorder/probes/gpus/nvml.hpp"

namespace sextant::recorder {
namespace {

using journal::SourceState;

constexpr Count reader_budget_ns_per_ms = 2000;

bool send_reading(const GpuReading& reading) {
    return ::send(STDIN_FILENO, &reading, sizeof reading, MSG_NOSIGNAL) > 0;
}

void send_state(Vendor vendor, SourceState state, std::string_view reason) {
    GpuReading reading{.vendor = vendor, .state = state};
    set_text(reading.text, reason);
    send_reading(reading);
}

bool is_of_job(pid_t pid, pid_t ancestor) {
    for (pid_t next = pid; next > 0; next = read_stat(next).value_or(Stat{}).parent) {
        if (next == ancestor) return true;
    }
    const std::string_view job = variable("SLURM_JOB_ID");
    return !job.empty() && variable_in(read_text(proc_path(pid, "environ")), "SLURM_JOB_ID") == job;
}

std::vector<std::string_view> entries_of(std::string_view list) {
    std::vector<std::string_view> entries;
    for (std::string_view entry; !(entry = take_word(list, ',')).empty();) entries.push_back(entry);
    return entries;
}

bool is_assigned(const GpuReading& device, const std::vector<GpuDevice>& all) {
    const std::string position = std::to_string(device.position);
    const auto visible = entries_of(
        variable(device.vendor == Vendor::nvidia ? "CUDA_VISIBLE_DEVICES" : "ROCR_VISIBLE_DEVICES"));
    const std::string_view uuid = device.uuid.data();
    if (std::ranges::any_of(visible, [&](std::string_view entry) {
            return entry.starts_with("GPU-") && uuid.starts_with(entry);
        }))
        return true;
    // Slurm's numbers count all the node's devices. Where a cgroup hides the others', all that are left are
    // the job's.
    const auto given =
        entries_of(variable(variable("SLURM_STEP_GPUS").empty() ? "SLURM_JOB_GPUS" : "SLURM_STEP_GPUS"));
    if (!given.empty()) return all.size() <= given.size() || std::ranges::count(given, position) > 0;
    // CUDA numbers the fastest first, which is the bus's order only among equals.
    const bool has_bus_order =
        variable("CUDA_DEVICE_ORDER") == "PCI_BUS_ID" ||
        std::ranges::all_of(all, [&](const GpuDevice& other) { return other.reading.text == device.text; });
    return has_bus_order && std::ranges::count(visible, position) > 0;
}

bool send_devices(const std::vector<GpuDevice>& devices, pid_t ancestor) {
    for (const GpuDevice& device : devices) {
        GpuReading reading = device.reading;
        reading.is_assigned = is_assigned(reading, devices);
        if (device.processes) {
            const std::vector<GpuProcess>& processes = *device.processes;
            Count own = 0;
            Count own_kib = 0;
            bool knows_memory = true;
            for (const GpuProcess& process : processes) {
                if (!is_of_job(process.pid, ancestor)) continue;
                ++own;
                own_kib += process.mem_kib.value_or(0);
                knows_memory &= process.mem_kib.has_value();
            }
            reading.own_processes = own;
            if (knows_memory) reading.own_mem_kib = own_kib;
            reading.other_processes = processes.size() - own;
        }
        if (!send_reading(reading)) return false;
    }
    return true;
}

}  // namespace

int run_gpu_reader(char** arguments) {
    if (arguments[0] == nullptr || arguments[1] == nullptr) return 2;
    ::prctl(PR_SET_NAME, gpu_reader_name.data());
    const auto ancestor = static_cast<pid_t>(leading_number(arguments[0]).value_or(0));
    const Count period_ms = leading_number(arguments[1]).value_or(1000);

    const AmdGpus amd;
    send_state(Vendor::amd, amd.empty() ? SourceState::absent : SourceState::working, "");
    send_devices(amd.read(), ancestor);
    const Nvml nvml;
    send_state(Vendor::nvidia, nvml.state(), nvml.reason());
    while (!amd.empty() || nvml.state() == SourceState::working) {
        const Count started_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        if (!send_devices(nvml.read(), ancestor) || !send_devices(amd.read(), ancestor)) break;
        const Count allowed_ms = (clock_ns(CLOCK_PROCESS_CPUTIME_ID) - started_ns) / reader_budget_ns_per_ms;
        if (wait_readable(STDIN_FILENO, std::clamp(allowed_ms, period_ms, 5 * period_ms))) break;
    }
    // A library's own exit handlers may hang too.
    ::_exit(0);
}

}  // namespace sextant::recorder
