#pragma once

#include "recorder/probes/gpus/reader.hpp"

namespace sextant::recorder {

/// The amdgpu driver's devices, from sysfs.
class AmdGpus {
public:
    AmdGpus();

    [[nodiscard]] bool empty() const { return cards_.empty(); }
    [[nodiscard]] std::vector<GpuDevice> read() const;

private:
    struct Card {
        std::string address;  ///< On the PCI bus.
        std::string folder;
        std::string sensors;
        MaybeCount compute_id;  ///< The compute driver's, by which it lists processes.
        GpuReading identity;
    };

    std::vector<Card> cards_;
};

}  // namespace sextant::recorder
