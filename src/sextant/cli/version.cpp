#include "sextant/cli/version.hpp"

#include <fmt/format.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "sextant/hdf5/version.hpp"
#include "sextant/table/parquet.hpp"
#include "sextant/table/version.hpp"

namespace sextant::cli {

std::string version_text() {
    return fmt::format(
        "sextant {}\nHDF5 {}\nlibdeflate {}\nzlib {}\nzstd {}\nxz {}\nfmt {}.{}\nSQLite {}\nParquet: {}\n",
        SEXTANT_VERSION, hdf5::library_version(), LIBDEFLATE_VERSION_STRING, zlibVersion(),
        ZSTD_versionString(), lzma_version_string(), FMT_VERSION / 10000, FMT_VERSION / 100 % 100,
        table::sqlite_version(), table::parquet_version().value_or("not in this build"));
}

}  // namespace sextant::cli
