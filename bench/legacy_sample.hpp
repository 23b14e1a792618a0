#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "sextant/hdf5/library.hpp"

/// A task's sample in a node-step file of Slurm 14.11.
struct LegacySample {
    std::array<char, 24> clock{};
    std::uint64_t time = 0;
    std::uint64_t frequency = 0;
    std::uint64_t cpu_time = 0;
    double utilization = 0;
    std::uint64_t rss = 0;
    std::uint64_t vm_size = 0;
    std::uint64_t pages = 0;
    double read = 0;
    double written = 0;
};

inline sextant::hdf5::Handle hold(hid_t id) {
    return sextant::hdf5::own(id, "legacy profile", "use");
}
inline void require(herr_t status) {
    sextant::hdf5::check(status, "legacy profile", "use");
}

inline sextant::hdf5::Handle text_type(std::size_t size) {
    auto type = hold(H5Tcopy(H5T_C_S1));
    require(H5Tset_size(type.get(), size));
    return type;
}

inline sextant::hdf5::Handle legacy_sample_type() {
    auto type = hold(H5Tcreate(H5T_COMPOUND, sizeof(LegacySample)));
    require(H5Tinsert(type.get(), "Date_Time", 0, text_type(sizeof LegacySample::clock).get()));
    std::size_t offset = offsetof(LegacySample, time);
    for (const std::string name : {"Time", "CPU_Frequency", "CPU_Time", "CPU_Utilization", "RSS", "VM_Size",
                                   "Pages", "Read_Megabytes", "Write_Megabytes"}) {
        const bool real = name == "CPU_Utilization" || name.ends_with("Megabytes");
        require(H5Tinsert(type.get(), name.c_str(), offset, real ? H5T_NATIVE_DOUBLE : H5T_NATIVE_UINT64));
        offset += sizeof(std::uint64_t);
    }
    return type;
}
