#include "recorder/probes/gpus/nvml.hpp"

#include <dlfcn.h>

#include <algorithm>

namespace sextant::recorder {
namespace {

// Statuses and layouts from the NVML API reference.
constexpr int no_permission = 4;
constexpr int driver_not_loaded = 9;
constexpr int function_not_found = 13;
constexpr Count value_not_available = ~Count{0};

struct Utilization {
    unsigned gpu, memory;
};
struct MemoryV1 {
    Count total, free, used;
};
struct MemoryV2 {
    unsigned version;
    Count total, reserved, free, used;
};

}  // namespace

template <typename... Arguments>
int Nvml::call(const char* function, Arguments... arguments) const {
    void* address = ::dlsym(library_, function);
    return address == nullptr ? function_not_found
                              : reinterpret_cast<int (*)(Arguments...)>(address)(arguments...);
}

Nvml::Nvml() : library_(::dlopen("libnvidia-ml.so.1", RTLD_LAZY)) {
    if (library_ == nullptr) return;
    unsigned count = 0;
    int status = call("nvmlInit_v2");
    if (status == 0) status = call("nvmlDeviceGetCount_v2", &count);
    // Sites install one image on all nodes, with a GPU or without.
    if (status == driver_not_loaded) return;
    if (status != 0) {
        state_ = status == no_permission ? journal::SourceState::refused : journal::SourceState::failed;
        reason_ = "NVML would not start: its error " + std::to_string(status);
        return;
    }
    for (unsigned index = 0; index < std::min(count, 64U); ++index) {
        void* handle = nullptr;
        if (call("nvmlDeviceGetHandleByIndex_v2", index, &handle) != 0) continue;  // Another job's.
        GpuReading reading{.vendor = Vendor::nvidia, .position = index};
        if (call("nvmlDeviceGetUUID", handle, reading.uuid.data(), unsigned{96}) != 0)
            set_text(reading.uuid, "nvidia-" + std::to_string(index));
        if (call("nvmlDeviceGetName", handle, reading.text.data(), unsigned{96}) != 0) reading.text = {};
        reading.uuid.back() = reading.text.back() = '\0';
        unsigned mode = 0;
        unsigned pending_mode = 0;
        reading.is_mig = call("nvmlDeviceGetMigMode", handle, &mode, &pending_mode) == 0 && mode == 1;
        devices_.emplace_back(handle, reading);
    }
    if (!devices_.empty()) state_ = journal::SourceState::working;
}

void Nvml::read_memory(void* handle, GpuReading& reading) const {
    // The first version counts what the driver reserves as used.
    MemoryV2 memory{.version = sizeof(MemoryV2) | 2U << 24};
    if (call("nvmlDeviceGetMemoryInfo_v2", handle, &memory) != 0) {
        MemoryV1 older{};
        if (call("nvmlDeviceGetMemoryInfo", handle, &older) != 0) return;
        memory.total = older.total;
        memory.used = older.used;
    }
    reading.mem_total_kib = memory.total / 1024;
    reading.mem_kib = memory.used / 1024;
}

std::optional<std::vector<GpuProcess>> Nvml::read_processes(void* handle) const {
    // An entry begins with the pid and the memory, a word each. _v3 is not used, as its size differs between
    // drivers.
    constexpr unsigned most = 1024;
    std::vector<Count> words(4 * most);
    for (const auto& [function, stride] : {std::pair{"nvmlDeviceGetComputeRunningProcesses_v2", 3U},
                                           std::pair{"nvmlDeviceGetComputeRunningProcesses", 2U}}) {
        unsigned count = most;
        if (call(function, handle, &count, words.data()) != 0) continue;
        std::vector<GpuProcess> processes;
        for (unsigned index = 0; index < std::min(count, most); ++index) {
            const Count bytes = words[index * stride + 1];
            processes.push_back({static_cast<pid_t>(words[index * stride] & 0x7fffffff),
                                 bytes != value_not_available ? MaybeCount(bytes / 1024) : std::nullopt});
        }
        return processes;
    }
    return std::nullopt;
}

std::vector<GpuDevice> Nvml::read() const {
    std::vector<GpuDevice> devices;
    for (const auto& [handle, identity] : devices_) {
        GpuReading reading = identity;
        Utilization use{};
        if (!reading.is_mig && call("nvmlDeviceGetUtilizationRates", handle, &use) == 0 && use.gpu <= 100)
            reading.busy_permille = use.gpu * 10;
        read_memory(handle, reading);
        if (unsigned power = 0; call("nvmlDeviceGetPowerUsage", handle, &power) == 0)
            reading.power_mw = power;
        if (Count energy = 0; call("nvmlDeviceGetTotalEnergyConsumption", handle, &energy) == 0)
            reading.energy_mj = energy;
        devices.push_back({reading, read_processes(handle)});
    }
    return devices;
}

}  // namespace sextant::recorder
