// Writes synthetic node-step files as Slurm 14.11 did: a group and a dataset for every sample.
// Usage: make_legacy_profile FOLDER JOB NODES TASKS SAMPLES

#include <fmt/format.h>

#include <filesystem>
#include <random>

#include "legacy_sample.hpp"

namespace {

using sextant::hdf5::Handle;

void add_attribute(const Handle& object, const char* name, hid_t type, const void* value) {
    const hsize_t one = 1;
    const Handle space = hold(H5Screate_simple(1, &one, nullptr));
    const Handle attribute =
        hold(H5Acreate2(object.get(), name, type, space.get(), H5P_DEFAULT, H5P_DEFAULT));
    require(H5Awrite(attribute.get(), type, value));
}

void add_text(const Handle& object, const char* name, const std::string& text) {
    add_attribute(object, name, text_type(text.size()).get(), text.data());
}

Handle add_group(const Handle& parent, const std::string& name) {
    return hold(H5Gcreate2(parent.get(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
}

void add_sample(const Handle& series, const std::string& name, const Handle& type,
                const LegacySample& sample) {
    const Handle group = add_group(series, name);
    add_text(group, "Data Type", "Task");
    add_text(group, "Subdata Type", "Sample");
    const hsize_t one = 1;
    const Handle space = hold(H5Screate_simple(1, &one, nullptr));
    const Handle dataset = hold(H5Dcreate2(group.get(), (name + " Data").c_str(), type.get(), space.get(),
                                           H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    require(H5Dwrite(dataset.get(), type.get(), H5S_ALL, H5S_ALL, H5P_DEFAULT, &sample));
}

void advance(LegacySample& sample, std::mt19937_64& random) {
    sample.time += 10;
    sample.frequency = 1'200'000 + (random() % 1'400'000);
    sample.cpu_time += random() % 11;
    sample.utilization = static_cast<double>(sample.cpu_time);
    sample.rss = 100'000 + (random() % 4'000'000);
    sample.vm_size = sample.rss + (random() % 900'000);
    sample.pages += random() % 3;
    sample.read += static_cast<double>(random() % 30'000) / 1024;
    sample.written += static_cast<double>(random() % 9'000) / 1024;
}

void write_node(const std::string& path, const std::string& name, int first_task, int tasks, int samples) {
    const Handle file = hold(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    const Handle node = add_group(file, "Node_" + name);
    add_text(node, "Node Name", name);
    add_attribute(node, "Number of Tasks", H5T_NATIVE_INT, &tasks);
    add_text(node, "Start Time", "Sun Mar 01 01:00:00 2015");
    const Handle all_series = add_group(node, "Time Series");
    std::vector<std::pair<Handle, LegacySample>> series;
    for (int task = first_task; task < first_task + tasks; ++task) {
        series.emplace_back(add_group(all_series, fmt::format("Task_{}", task)),
                            LegacySample{.time = 1'425'171'600});
        add_text(series.back().first, "Data Type", "Task");
    }
    const Handle type = legacy_sample_type();
    std::mt19937_64 random(static_cast<unsigned>(first_task));
    for (int sequence = 0; sequence < samples * tasks; ++sequence) {
        auto& [group, sample] = series[static_cast<std::size_t>(sequence % tasks)];
        advance(sample, random);
        add_sample(group, fmt::format("Task_{}_{:010}", first_task + (sequence % tasks), sequence + 1), type,
                   sample);
    }
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 6) throw std::invalid_argument("usage: make_legacy_profile FOLDER JOB NODES TASKS SAMPLES");
    std::filesystem::create_directories(argv[1]);
    const int tasks = std::stoi(argv[4]);
    for (int node = 0; node < std::stoi(argv[3]); ++node) {
        const std::string name = fmt::format("cn{:02}", node + 1);
        write_node(fmt::format("{}/{}_0_{}.h5", argv[1], argv[2], name), name, node * tasks, tasks,
                   std::stoi(argv[5]));
    }
} catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
}
