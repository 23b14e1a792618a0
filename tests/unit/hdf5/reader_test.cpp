#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <sys/file.h>

#include <deque>
#include <filesystem>
#include <map>
#include <random>

#include "hdf5/dump.hpp"
#include "sextant/base/io/descriptor.hpp"
#include "sextant/base/io/output.hpp"
#include "sextant/hdf5/library.hpp"
#include "support/files.hpp"

namespace sextant::hdf5 {
namespace {

using sextant::testing::read_whole_file;
using sextant::testing::ScratchFolder;
using ::testing::HasSubstr;

constexpr std::array reader_seeds{"tests/fuzz/seeds/hdf5/earliest.h5", "tests/fuzz/seeds/hdf5/latest.h5"};

std::vector<std::string> dump_with(Backend backend, const std::string& path) {
    Diagnostics diagnostics;
    File file(path, diagnostics, {.backend = backend});
    return testing::dump(file);
}

std::optional<Fault> fault_on_opening(const std::string& path) {
    try {
        Diagnostics diagnostics;
        const File file(path, diagnostics);
    } catch (const FileError& error) {
        EXPECT_THAT(error.what(), HasSubstr(path + ": "));
        return error.fault();
    }
    return std::nullopt;
}

TEST(Hdf5Reader, BackEndsAgreeOnEveryTestFile) {
    std::size_t compared = 0;
    for (const std::string& folder : {std::string("tests"), sextant::testing::shared_path("wild")}) {
        if (folder.empty()) continue;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
            const std::string path = entry.path();
            if (!is_hdf5_file(path) || fault_on_opening(path)) continue;
            if (entry.path().filename() == "cache-image.h5") continue;  // Only libhdf5 reads it.
            EXPECT_EQ(dump_with(Backend::direct, path), dump_with(Backend::library, path)) << path;
            ++compared;
        }
    }
    EXPECT_GT(compared, 100U);
}

TEST(Hdf5Reader, AFileCutAtAnyLengthIsCalledTruncated) {
    const ScratchFolder folder;
    const std::string path = folder / "cut.h5";
    for (const char* seed : reader_seeds) {
        const std::string whole = read_whole_file(seed);
        write_file(path, whole);
        for (std::size_t length = whole.size(); length-- > 0;) {
            std::filesystem::resize_file(path, length);
            ASSERT_EQ(fault_on_opening(path), Fault::truncated) << length;
        }
    }
}

TEST(Hdf5Reader, AFileThatShrinksWhileOpenIsCalledTruncated) {
    const ScratchFolder folder;
    write_file(folder / "a.h5", read_whole_file(reader_seeds[0]));
    Diagnostics diagnostics;
    File file(folder / "a.h5", diagnostics, {.backend = Backend::direct});
    std::filesystem::resize_file(folder / "a.h5", 200);
    EXPECT_THAT([&] { testing::dump(file); }, ::testing::ThrowsMessage<FileError>(HasSubstr("truncated")));
}

TEST(Hdf5Reader, TellsALockedFileFromOneThatIsNotHdf5) {
    const ScratchFolder folder;
    write_file(folder / "text", "hello");
    EXPECT_EQ(fault_on_opening(folder / "text"), Fault::not_hdf5);
    const Descriptor writer(::open((folder / "text").c_str(), O_RDWR));
    ASSERT_EQ(::flock(writer.get(), LOCK_EX), 0);
    EXPECT_EQ(fault_on_opening(folder / "text"), Fault::locked);
}

TEST(Hdf5Reader, AChangedByteEndsInAnErrorOrAResult) {
    const ScratchFolder folder;
    const std::string path = folder / "changed.h5";
    for (const char* seed : reader_seeds) {
        const std::string whole = read_whole_file(seed);
        write_file(path, whole);
        const Descriptor file(::open(path.c_str(), O_WRONLY));
        std::size_t refused = 0;
        for (std::size_t at = 0; at < whole.size(); at += whole[at] == 0 ? 7 : 1) {
            const char changed = static_cast<char>(whole[at] ^ (1 << at % 8));
            ASSERT_EQ(::pwrite(file.get(), &changed, 1, static_cast<off_t>(at)), 1);
            try {
                dump_with(Backend::direct, path);
            } catch (const Error&) {
                ++refused;
            }
            ASSERT_EQ(::pwrite(file.get(), &whole[at], 1, static_cast<off_t>(at)), 1);
        }
        EXPECT_GT(refused, 500U);
    }
}

TEST(Hdf5Reader, AChangedValueInAStoredBlockFailsItsChecksumAndStaysFromLibhdf5) {
    std::string content = read_whole_file(reader_seeds[1]);
    content.at(content.find("\x28\x29\x2a\x2b\x2c")) = 0;
    const ScratchFolder folder;
    write_file(folder / "a.h5", content);
    if (std::getenv("SEXTANT_HDF5") != nullptr) GTEST_SKIP();
    EXPECT_THAT(
        [&] { dump_with(Backend::automatic, folder / "a.h5"); },
        ::testing::ThrowsMessage<FileError>(HasSubstr("a.h5: /group/stored: a chunk fails its checksum")));
}

TEST(Hdf5Reader, FindsPathsAndAttributes) {
    Diagnostics diagnostics;
    File file(reader_seeds[0], diagnostics);
    EXPECT_EQ(file.integer_attribute(file.root(), "count"), 7);
    EXPECT_EQ(file.string_attribute(file.root(), "fixed"), "node01");
    EXPECT_EQ(file.string_attribute(file.root(), "text"), "variable");
    EXPECT_EQ(file.integer_attribute(file.root(), "text"), std::nullopt);
    const Object cube = file.find(file.root(), "links/loop/group/soft3/cube").value();
    EXPECT_EQ(file.clone().dataset(cube).shape, (Shape{3, 5, 2}));
    EXPECT_EQ(file.find(file.root(), "group/cube/below"), std::nullopt);
}

/// Writes random files through libhdf5, and remembers the values that it was given.
class RandomFile {
public:
    RandomFile(const std::string& path, std::uint64_t seed) : random_(seed) {
        const LibraryLock lock;
        const Handle access(H5Pcreate(H5P_FILE_ACCESS));
        const std::array versions{H5F_LIBVER_EARLIEST, H5F_LIBVER_V18, H5F_LIBVER_LATEST};
        H5Pset_libver_bounds(access.get(), versions.at(below(3)), H5F_LIBVER_LATEST);
        const Handle creation(H5Pcreate(H5P_FILE_CREATE));
        if (below(4) == 0) H5Pset_userblock(creation.get(), 1024);
        if (below(2) == 0) H5Pset_istore_k(creation.get(), 2);
        if (below(2) == 0) H5Pset_sym_k(creation.get(), 2, 2);
        if (below(10) == 0) H5Pset_sizes(creation.get(), 4, 8);
        if (below(4) == 0) H5Pset_link_creation_order(creation.get(), H5P_CRT_ORDER_TRACKED);
        const Handle file =
            own(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation.get(), access.get()), path, "create");
        for (std::uint64_t i = below(12); i-- > 0;) add_dataset(file.get(), fmt::format("d{}", i));
        for (std::uint64_t i = below(3) == 0 ? below(700) : 0; i-- > 0;) {
            const std::string name = fmt::format("{}{}", i, std::string(below(90), 'n'));
            H5Lcreate_soft("/d0", file.get(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT);
        }
    }

    std::map<std::string, Bytes> written;  ///< Of the datasets that were written in full.

private:
    std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

    Handle any_type(bool nested = false) {
        const std::array atoms{H5T_STD_U8LE,  H5T_STD_I16BE,  H5T_STD_I32LE,
                               H5T_STD_U64BE, H5T_IEEE_F32BE, H5T_IEEE_F64LE};
        Handle atom(H5Tcopy(atoms.at(below(atoms.size()))));
        const std::array<hsize_t, 2> extents{1 + below(3), 1 + below(3)};
        if (below(6) == 0) return Handle(H5Tarray_create2(atom.get(), 2, extents.data()));
        if (below(6) == 0) return Handle(H5Tcreate(H5T_STRING, 1 + below(9)));
        if (nested || below(3) != 0) return atom;
        Handle compound(H5Tcreate(H5T_COMPOUND, 300));
        for (std::size_t i = 1 + below(4); i-- > 0;) {
            H5Tinsert(compound.get(), std::string(1 + 7 * i, 'm').c_str(), 75 * i, any_type(true).get());
        }
        if (below(2) == 0) H5Tpack(compound.get());
        return compound;
    }

    Bytes noise(std::size_t size) {
        Bytes bytes(size);
        for (std::byte& byte : bytes) byte = static_cast<std::byte>(1 + below(7));
        return bytes;
    }

    void add_dataset(hid_t file, const std::string& name) {
        const Handle type = any_type();
        const int rank = static_cast<int>(below(4));
        std::vector<hsize_t> shape;
        std::vector<hsize_t> chunk;
        for (int axis = 0; axis < rank; ++axis) {
            shape.push_back(below(axis == 0 ? 60 : 6));
            chunk.push_back(below(3) == 0 ? std::max<hsize_t>(shape.back(), 1) : 1 + below(7));
        }
        const bool chunked = rank > 0 && below(4) != 0;
        // How many axes may grow decides the kind of chunk index.
        std::vector<hsize_t> limits = shape;
        for (std::size_t axis = 0; chunked && axis < shape.size(); ++axis) {
            limits[axis] = below(axis == 0 ? 2 : 6) == 0 ? H5S_UNLIMITED : std::max(shape[axis], chunk[axis]);
        }
        const Handle space(H5Screate_simple(rank, shape.data(), limits.data()));
        const Bytes values = noise(H5Tget_size(type.get()) *
                                   static_cast<std::size_t>(H5Sget_simple_extent_npoints(space.get())));

        const Handle properties(H5Pcreate(H5P_DATASET_CREATE));
        if (chunked) H5Pset_chunk(properties.get(), rank, chunk.data());
        if (chunked && below(2) == 0) H5Pset_shuffle(properties.get());
        if (chunked && below(3) != 0) H5Pset_deflate(properties.get(), below(2) == 0 ? 0 : 6);
        if (chunked && below(8) == 0) H5Pset_fletcher32(properties.get());
        if (!chunked && !values.empty() && values.size() < 9000 && below(2) == 0)
            H5Pset_layout(properties.get(), H5D_COMPACT);
        if (below(2) == 0)
            H5Pset_fill_value(properties.get(), type.get(), noise(H5Tget_size(type.get())).data());
        const Handle dataset = own(H5Dcreate2(file, name.c_str(), type.get(), space.get(), H5P_DEFAULT,
                                              properties.get(), H5P_DEFAULT),
                                   name, "create");
        add_attributes(dataset.get());

        if (values.empty() || below(8) == 0) return;
        if (chunked && below(3) == 0) {
            std::vector<hsize_t> start(shape.size());
            start[0] = below(shape[0]);
            shape[0] = 1 + below(shape[0] - start[0]);
            H5Sselect_hyperslab(space.get(), H5S_SELECT_SET, start.data(), nullptr, shape.data(), nullptr);
        } else {
            written[name] = values;
        }
        check(H5Dwrite(dataset.get(), type.get(), space.get(), space.get(), H5P_DEFAULT, values.data()), name,
              "write");
    }

    void add_attributes(hid_t object) {
        const Handle scalar(H5Screate(H5S_SCALAR));
        for (std::uint64_t i = below(11); i-- > 0;) {
            const Handle type = any_type();
            const Handle attribute(H5Acreate2(object, fmt::format("a{}", i).c_str(), type.get(), scalar.get(),
                                              H5P_DEFAULT, H5P_DEFAULT));
            H5Awrite(attribute.get(), type.get(), noise(H5Tget_size(type.get())).data());
        }
    }

    std::mt19937_64 random_;
};

TEST(Hdf5Reader, GeneratedFilesReadBackAsWrittenOnBothBackEnds) {
    const ScratchFolder folder;
    const std::string path = folder / "random.h5";
    EXPECT_TRUE(rc::check([&] {
        const RandomFile expected(
            path, *rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>())));
        RC_ASSERT(dump_with(Backend::automatic, path) == dump_with(Backend::library, path));

        Diagnostics diagnostics;
        File file(path, diagnostics);
        std::deque<Dataset> datasets;
        std::map<std::string, Bytes> read;
        std::vector<RowRequest> requests;
        for (const auto& entry : expected.written) {
            const Dataset& dataset =
                datasets.emplace_back(file.dataset(file.find(file.root(), entry.first).value()));
            requests.push_back({&dataset, &read[entry.first]});
        }
        file.read_together(requests);
        const bool equal = read == expected.written;
        RC_ASSERT(equal);
    }));
}

}  // namespace
}  // namespace sextant::hdf5
