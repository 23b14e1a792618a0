// Writes synthetic graph files for the benchmark: make_datafile groups|compounds COUNT FILE

#include <fmt/format.h>

#include <random>
#include <string>
#include <vector>

#include "sextant/base/text/strings.hpp"
#include "sextant/hdf5/library.hpp"

namespace {

using sextant::hdf5::Handle;
using Extents = std::vector<hsize_t>;

Handle made(hid_t id) {
    return sextant::hdf5::own(id, "make_datafile", "create an object");
}
void done(herr_t status) {
    sextant::hdf5::check(status, "make_datafile", "write");
}

struct Array {
    std::string name;
    hid_t type;
    Extents shape;
};

class GraphWriter {
public:
    GraphWriter() : values_(1 << 16) {
        for (std::int64_t& value : values_) value = static_cast<std::int64_t>(between(0, 200));
    }

    /// As pynuml wrote until 2022: each array is a dataset of one gzip chunk.
    void add_group(hid_t parent, const std::string& name) {
        const Handle group = made(H5Gcreate2(parent, name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
        for (const std::string plane : {"u", "v", "y"}) {
            const hsize_t hits = between(10, 60);
            add_chunked(group.get(), {"x_" + plane, H5T_IEEE_F32LE, {hits, 9}});
            add_chunked(group.get(), {"y_s_" + plane, H5T_STD_I64LE, {hits}});
            add_chunked(group.get(), {"edge_index_" + plane, H5T_STD_I64LE, {2, between(hits, 3 * hits)}});
            add_chunked(group.get(), {"edge_index_3d_" + plane, H5T_STD_I64LE, {2, between(1, hits)}});
        }
    }

    /// As NuGraph writes: one scalar of a compound type with an array member for each tensor.
    void add_compound(hid_t parent, const std::string& name) {
        const Handle type = made(H5Tcreate(H5T_COMPOUND, 1));
        std::size_t size = 0;
        for (const Array& array : tensors()) {
            const auto rank = static_cast<unsigned>(array.shape.size());
            const Handle member = made(rank == 0 ? H5Tcopy(array.type)
                                                 : H5Tarray_create2(array.type, rank, array.shape.data()));
            const std::size_t offset = std::exchange(size, size + H5Tget_size(member.get()));
            done(H5Tset_size(type.get(), size));
            done(H5Tinsert(type.get(), array.name.c_str(), offset, member.get()));
        }
        write(parent, name, type.get(), made(H5Screate(H5S_SCALAR)), H5P_DEFAULT);
    }

private:
    hsize_t between(hsize_t low, hsize_t high) { return low + random_() % (high - low + 1); }

    std::vector<Array> tensors() {
        const hsize_t hits = between(10, 60);
        const hsize_t points = between(3, hits);
        const hid_t integer = H5T_STD_I64LE;
        const hid_t real = H5T_IEEE_F32LE;
        std::vector<Array> all{{"metadata/run", H5T_STD_I32LE, {}},
                               {"metadata/subrun", H5T_STD_I32LE, {}},
                               {"metadata/event", H5T_STD_I32LE, {}},
                               {"sp/pos", real, {points, 3}},
                               {"hit/plane", integer, {hits}},
                               {"hit/pos", real, {hits, 2}},
                               {"hit/x", real, {hits, 2}},
                               {"hit/id", integer, {hits}},
                               {"hit/y_semantic", integer, {hits}},
                               {"evt/num_nodes", integer, {}},
                               {"evt/y", integer, {1}},
                               {"particle-truth/num_nodes", integer, {}}};
        for (const std::string store : {"hit_delaunay_hit", "hit_delaunay-planar_hit", "hit_nexus_sp",
                                        "hit_in_evt", "sp_in_evt", "hit_cluster-truth_particle-truth"}) {
            all.push_back({store + "/edge_index", integer, {2, between(points, 2 * hits)}});
        }
        return all;
    }

    void add_chunked(hid_t group, const Array& array) {
        const auto rank = static_cast<int>(array.shape.size());
        const Handle properties = made(H5Pcreate(H5P_DATASET_CREATE));
        done(H5Pset_chunk(properties.get(), rank, array.shape.data()));
        done(H5Pset_deflate(properties.get(), 4));
        write(group, array.name, array.type, made(H5Screate_simple(rank, array.shape.data(), nullptr)),
              properties.get());
    }

    void write(hid_t parent, const std::string& name, hid_t type, const Handle& space, hid_t properties) {
        const Handle dataset =
            made(H5Dcreate2(parent, name.c_str(), type, space.get(), H5P_DEFAULT, properties, H5P_DEFAULT));
        done(H5Dwrite(dataset.get(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                      &values_[between(0, values_.size() / 2)]));
    }

    // NOLINTNEXTLINE(bugprone-random-generator-seed): every run must write the same file.
    std::mt19937_64 random_{1025};
    std::vector<std::int64_t> values_;
};

void write_graphs(bool compounds, std::int64_t count, const char* path) {
    const sextant::hdf5::LibraryLock lock;
    const Handle access = made(H5Pcreate(H5P_FILE_ACCESS));
    if (compounds) done(H5Pset_libver_bounds(access.get(), H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
    const Handle file = made(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access.get()));
    const Handle parent =
        made(compounds ? H5Gcreate2(file.get(), "dataset", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)
                       : H5Gopen2(file.get(), "/", H5P_DEFAULT));
    GraphWriter writer;
    for (std::int64_t event = 0; event < count; ++event) {
        const std::string name =
            fmt::format("r{}_sr{}_evt{}", 7000 + event / 10'000, event / 50 % 200, event);
        if (compounds) {
            writer.add_compound(parent.get(), name);
        } else {
            writer.add_group(parent.get(), name);
        }
    }
}

}  // namespace

int main(int argc, char** argv) try {
    const auto count = argc == 4 ? sextant::parse_integer(argv[2]) : std::nullopt;
    if (!count) throw std::invalid_argument("usage: make_datafile groups|compounds COUNT FILE");
    write_graphs(argv[1] == std::string_view("compounds"), *count, argv[3]);
    return 0;
} catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
}
