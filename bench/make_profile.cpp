// Writes a synthetic job's node-step files the way Slurm's profile plugin does: packet tables with
// chunks of 10 rows and deflate at level 0, to which the tasks append in turn.
//
//     make_profile FOLDER JOB NODES TASKS_PER_NODE SAMPLES

#include <fmt/format.h>
#include <hdf5.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <random>
#include <stdexcept>
#include <vector>

namespace {

constexpr int rows_per_chunk = 10;
constexpr std::uint64_t interval_s = 30;
constexpr std::uint64_t job_start = 1'798'198'766;

struct TaskRow {
    std::uint64_t elapsed, epoch, frequency;
    double cpu_time, utilization;
    std::uint64_t rss, vm_size, pages;
    double read_mb, write_mb;
};

struct Shape {
    int nodes;
    int tasks;
    int samples;
};

template <typename Result>
Result checked(Result result) {
    if (result < 0) throw std::runtime_error("an HDF5 call failed");
    return result;
}

hid_t make_row_type() {
    constexpr std::array<std::pair<const char*, bool>, 10> members = {{{"ElapsedTime", false},
                                                                       {"EpochTime", false},
                                                                       {"CPUFrequency", false},
                                                                       {"CPUTime", true},
                                                                       {"CPUUtilization", true},
                                                                       {"RSS", false},
                                                                       {"VMSize", false},
                                                                       {"Pages", false},
                                                                       {"ReadMB", true},
                                                                       {"WriteMB", true}}};
    const hid_t type = checked(H5Tcreate(H5T_COMPOUND, sizeof(TaskRow)));
    for (std::size_t index = 0; index < members.size(); ++index) {
        const auto [name, is_real] = members[index];
        checked(H5Tinsert(type, name, 8 * index, is_real ? H5T_NATIVE_DOUBLE : H5T_NATIVE_UINT64));
    }
    return type;
}

void put_attribute(hid_t group, const char* name, hid_t type, const void* value) {
    const hsize_t one = 1;
    const hid_t space = checked(H5Screate_simple(1, &one, nullptr));
    const hid_t attribute = checked(H5Acreate2(group, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    checked(H5Awrite(attribute, type, value));
    H5Aclose(attribute);
    H5Sclose(space);
}

void put_text(hid_t group, const char* name, const std::string& text) {
    const hid_t type = checked(H5Tcopy(H5T_C_S1));
    checked(H5Tset_size(type, text.size()));
    put_attribute(group, name, type, text.c_str());
    H5Tclose(type);
}

TaskRow next_row(const TaskRow& previous, int sample, std::mt19937_64& random) {
    TaskRow row = previous;
    row.elapsed = (sample + 1) * interval_s;
    row.epoch = job_start + row.elapsed;
    row.frequency = 2'400'000 + random() % 200'000;
    row.rss = 1'500'000 + random() % 200'000;
    row.vm_size = row.rss + 400'000 + random() % 1000;
    row.pages += random() % 3;
    if (sample == 0) return row;
    row.cpu_time = static_cast<double>(2400 + random() % 600) / 100;
    row.utilization = 100 * row.cpu_time / interval_s;
    row.read_mb = static_cast<double>(random() % 50'000'000) / (1 << 20);
    row.write_mb = static_cast<double>(random() % 20'000'000) / (1 << 20);
    return row;
}

void append_samples(const std::vector<hid_t>& tables, int samples, std::mt19937_64& random) {
    std::vector<TaskRow> last(tables.size());
    // A chunk at a time gives the same file as a row at a time, and is ten times quicker.
    for (int first = 0; first < samples; first += rows_per_chunk) {
        const int count = std::min(rows_per_chunk, samples - first);
        for (std::size_t task = 0; task < tables.size(); ++task) {
            std::array<TaskRow, rows_per_chunk> rows{};
            for (int row = 0; row < count; ++row)
                rows[row] = last[task] = next_row(last[task], first + row, random);
            checked(H5PTappend(tables[task], count, rows.data()));
        }
    }
}

void write_node(const std::string& prefix, int index, const Shape& shape, hid_t row_type) {
    const std::string name = fmt::format("node{:04}", index + 1);
    const std::string path = prefix + name + ".h5";
    const hid_t file = checked(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    const hid_t node = checked(H5Gcreate2(file, name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    const int cpus_per_task = 1;
    put_attribute(node, "Node Index", H5T_NATIVE_INT, &index);
    put_text(node, "Node Name", name);
    put_attribute(node, "Number of Tasks", H5T_NATIVE_INT, &shape.tasks);
    put_attribute(node, "CPUs per Task", H5T_NATIVE_INT, &cpus_per_task);
    put_text(node, "Start Time", "Fri Dec 25 12:39:26 2026");
    const hid_t tasks = checked(H5Gcreate2(node, "Tasks", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    std::vector<hid_t> tables(shape.tasks);
    for (int task = 0; task < shape.tasks; ++task) {
        const std::string rank = std::to_string(index * shape.tasks + task);
        tables[task] = checked(H5PTcreate_fl(tasks, rank.c_str(), row_type, rows_per_chunk, 0));
    }
    std::mt19937_64 random(index);
    append_samples(tables, shape.samples, random);
    for (const hid_t table : tables) checked(H5PTclose(table));
    H5Gclose(tasks);
    H5Gclose(node);
    checked(H5Fclose(file));
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 6) throw std::runtime_error("usage: make_profile FOLDER JOB NODES TASKS_PER_NODE SAMPLES");
    const Shape shape{std::stoi(argv[3]), std::stoi(argv[4]), std::stoi(argv[5])};
    std::filesystem::create_directories(argv[1]);
    const hid_t row_type = make_row_type();
    for (int node = 0; node < shape.nodes; ++node)
        write_node(fmt::format("{}/{}_0_", argv[1], argv[2]), node, shape, row_type);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "make_profile: %s\n", error.what());
    return 1;
}
