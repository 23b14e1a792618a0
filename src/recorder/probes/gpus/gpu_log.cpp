#include "recorder/probes/gpus/gpu_log.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include "recorder/job_limits.hpp"

namespace sextant::recorder {
namespace {

using journal::Gpu;
using journal::GpuSample;
using journal::SourceState;

// Starting NVML can take seconds where the driver is not kept loaded.
constexpr Count silence_is_fault_ms = 15'000;

const char* source_of(Vendor vendor) {
    return vendor == Vendor::nvidia ? "nvml" : "amdgpu";
}

// The same for recorders that see the same devices.
std::string view_of_gpus() {
    std::string view;
    for (const char* name : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "SLURM_STEP_GPUS"})
        (view += ' ') += variable(name);
    // A cgroup for each task makes every task's own GPU number 0.
    for (const char* name : {"SLURM_GPUS_PER_TASK", "SLURM_GPU_BIND", "SLURM_TRES_BIND"}) {
        if (!variable(name).empty()) view += variable("SLURM_LOCALID");
    }
    return view;
}

}  // namespace

GpuLog::GpuLog(const Scene& scene)
    : journal_(scene.journal),
      root_(scene.launch.top()),
      is_rank_(scene.identity.rank.has_value()),
      period_ms_(std::min<Count>(scene.options.interval_ms.value_or(1000), 1000)) {}

GpuLog::~GpuLog() {
    if (reader_ <= 0) return;
    ::kill(reader_, SIGKILL);
    // One that hangs inside the driver cannot be killed, and is left behind.
    for (int tries = 0; tries < 100 && ::waitpid(reader_, nullptr, WNOHANG) == 0; ++tries)
        wait_readable(-1, 2);
}

void GpuLog::start_reader() {
    Descriptor theirs;
    if (!connect_sockets(socket_, theirs)) return;
    // The node's other ranks are children of the same launcher.
    const std::string ancestor = std::to_string(is_rank_ ? read_stat(root_).value_or(Stat{}).parent : root_);
    const std::string period = std::to_string(period_ms_);
    heard_ms_ = journal_.now_ms();
    reader_ = ::fork();
    if (reader_ != 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(theirs.get(), STDIN_FILENO);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::fcntl(stream, F_SETFD, 0);
    spare_address_space();
    ::execl("/proc/self/exe", gpu_reader_name.data(), ancestor.c_str(), period.c_str(), nullptr);
    ::_exit(127);
}

void GpuLog::take(const GpuReading& reading) {
    heard_ms_ = journal_.now_ms();
    journal_.note_source(source_of(reading.vendor), reading.state.value_or(SourceState::working),
                         reading.state ? reading.text.data() : "");
    if (reading.state) {
        if (reading.vendor == Vendor::nvidia) has_only_amd_ = reading.state != SourceState::working;
        return;
    }
    auto device =
        std::ranges::find(devices_, reading.uuid, [](const Device& known) { return known.latest.uuid; });
    if (device == devices_.end()) device = devices_.emplace(devices_.end());
    device->latest = reading;
    device->is_fresh = true;
    device->busy.add(reading.busy_permille);
    device->power.add(reading.power_mw);
    device->peak_kib = std::max(device->peak_kib, reading.mem_kib);
    device->was_shared |= reading.is_shared;
    device->own_busy.add(reading.is_shared ? reading.own_busy_permille : reading.busy_permille);
    device->own_peak_kib = std::max(device->own_peak_kib, reading.own_mem_kib);
    if (!device->first_energy_mj) device->first_energy_mj = reading.energy_mj;
}

void GpuLog::blame_source(const std::string& what) {
    journal_.note_source(has_only_amd_ ? "amdgpu" : "nvml", SourceState::failed,
                         (has_only_amd_ ? "the driver " : "NVML ") + what);
}

void GpuLog::poll(const Moment& /*moment*/) {
    if (!socket_) return;
    GpuReading reading;
    ssize_t size = 0;
    while ((size = ::recv(socket_.get(), &reading, sizeof reading, MSG_DONTWAIT)) == sizeof reading)
        take(reading);
    int status = 0;
    if (size == 0 && reader_ > 0 && ::waitpid(reader_, &status, WNOHANG) == reader_) {
        if (status != 0) blame_source("crashed");
        reader_ = -1;
        socket_ = {};
    } else if (size < 0 && journal_.now_ms() > heard_ms_ + silence_is_fault_ms) {
        blame_source("did not answer");
    }
}

void GpuLog::sample(const Moment& moment) {
    const Count now_ms = moment.now_ms;
    if (!turn_ && !moment.is_last) {
        turn_ = claim_name("gpus " + journal_.path() + view_of_gpus());
        if (turn_) start_reader();
    }
    // The reader pauses for at most five periods.
    if (moment.is_last && socket_ && now_ms > heard_ms_ + 1000 + (devices_.empty() ? 0 : 5 * period_ms_))
        blame_source("did not answer");
    for (std::size_t index = 0; index < devices_.size(); ++index) {
        Device& device = devices_[index];
        if (!std::exchange(device.is_fresh, false)) continue;
        const GpuReading& latest = device.latest;
        journal::Fields<Gpu> identity;
        identity.number(Gpu::index, index)
            .text(Gpu::uuid, latest.uuid.data())
            .text(Gpu::name, latest.text.data())
            .text(Gpu::vendor, latest.vendor == Vendor::nvidia ? "nvidia" : "amd")
            .number(Gpu::mem_total_kib, latest.mem_total_kib)
            .number(Gpu::assigned, flag(latest.is_assigned))
            .number(Gpu::mig, flag(latest.is_mig));
        if (std::exchange(device.logged, identity.payload()) != identity.payload())
            journal_.add(journal::Type::gpu, identity);
        journal::Fields<GpuSample> fields;
        fields.number(GpuSample::time_ms, now_ms)
            .number(GpuSample::index, index)
            .number(GpuSample::busy_permille, std::exchange(device.busy, {}).value())
            .number(GpuSample::mem_kib, latest.mem_kib)
            .number(GpuSample::mem_peak_kib, std::exchange(device.peak_kib, std::nullopt))
            .number(GpuSample::power_mw, std::exchange(device.power, {}).value())
            .number(GpuSample::own_processes, latest.own_processes)
            .number(GpuSample::own_mem_kib, latest.own_mem_kib)
            .number(GpuSample::other_processes, latest.other_processes)
            .number(GpuSample::own_mem_peak_kib, std::exchange(device.own_peak_kib, std::nullopt));
        const MaybeCount own_busy = std::exchange(device.own_busy, {}).value();
        if (std::exchange(device.was_shared, false))
            fields.number(GpuSample::shared, 1).number(GpuSample::own_busy_permille, own_busy);
        if (latest.energy_mj)
            fields.number(GpuSample::energy_mj,
                          excess(*latest.energy_mj, device.first_energy_mj.value_or(0)));
        journal_.add(journal::Type::gpu_sample, fields);
    }
}

}  // namespace sextant::recorder
