// Prints the CPU seconds in legacy node-step files, by a plain libhdf5 loop over every sample.
// Usage: peer_legacy_totals FILE...

#include <cstdio>
#include <vector>

#include "legacy_sample.hpp"

namespace {

using sextant::hdf5::Handle;

std::vector<std::string> names_in(const Handle& group) {
    std::vector<std::string> names;
    const auto collect = [](hid_t, const char* name, const H5L_info_t*, void* found) -> herr_t {
        static_cast<std::vector<std::string>*>(found)->emplace_back(name);
        return 0;
    };
    require(H5Literate(group.get(), H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &names));
    return names;
}

Handle open_group(const Handle& parent, const std::string& name) {
    return hold(H5Gopen2(parent.get(), name.c_str(), H5P_DEFAULT));
}

std::uint64_t cpu_seconds(const Handle& series, const Handle& type) {
    std::vector<LegacySample> samples;
    for (const std::string& name : names_in(series)) {
        const Handle dataset =
            hold(H5Dopen2(open_group(series, name).get(), (name + " Data").c_str(), H5P_DEFAULT));
        require(H5Dread(dataset.get(), type.get(), H5S_ALL, H5S_ALL, H5P_DEFAULT, &samples.emplace_back()));
    }
    return samples.empty() ? 0 : samples.back().cpu_time - samples.front().cpu_time;
}

}  // namespace

int main(int argc, char** argv) try {
    const Handle type = legacy_sample_type();
    std::uint64_t total = 0;
    for (int index = 1; index < argc; ++index) {
        const Handle file = hold(H5Fopen(argv[index], H5F_ACC_RDONLY, H5P_DEFAULT));
        const Handle all_series = open_group(file, names_in(file).at(0) + "/Time Series");
        for (const std::string& name : names_in(all_series))
            total += cpu_seconds(open_group(all_series, name), type);
    }
    std::puts(std::to_string(total).c_str());
} catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
}
