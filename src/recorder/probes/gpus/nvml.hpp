#pragma once

#include "recorder/probes/gpus/reader.hpp"

namespace sextant::recorder {

/// NVIDIA's management library, opened at run time.
class Nvml {
public:
    Nvml();

    [[nodiscard]] journal::SourceState state() const { return state_; }
    [[nodiscard]] const std::string& reason() const { return reason_; }
    [[nodiscard]] std::vector<GpuDevice> read() const;

private:
    /// Returns NVML's status, of which 0 is success.
    template <typename... Arguments>
    int call(const char* function, Arguments... arguments) const;
    void read_memory(void* handle, GpuReading& reading) const;
    [[nodiscard]] std::optional<std::vector<GpuProcess>> read_processes(void* handle) const;

    void* library_;
    journal::SourceState state_ = journal::SourceState::absent;
    std::string reason_;
    std::vector<std::pair<void*, GpuReading>> devices_;
};

}  // namespace sextant::recorder
