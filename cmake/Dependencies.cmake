# Finds every library, and names all that are missing in one message.

set(missing "")
macro(sextant_require found what)
  if(NOT ${found})
    string(APPEND missing "\n  ${what}")
  endif()
endmacro()

# For C libraries whose packages do not all ship CMake files.
macro(sextant_find_c_library name header what)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    add_library(system::${name} UNKNOWN IMPORTED)
    set_target_properties(system::${name} PROPERTIES
      IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
  else()
    string(APPEND missing "\n  ${what}")
  endif()
endmacro()

find_package(Threads REQUIRED)
# Where GNU libiconv is installed beside the other libraries, as in conda, its header hides the C library's.
find_path(iconv_folder iconv.h)
if(iconv_folder)
  file(STRINGS ${iconv_folder}/iconv.h is_libiconv REGEX "define _LIBICONV_VERSION")
  if(is_libiconv)
    set(Iconv_IS_BUILT_IN FALSE)
  endif()
endif()
find_package(Iconv REQUIRED)
find_package(HDF5 1.10 QUIET COMPONENTS C)
sextant_require(HDF5_FOUND "HDF5 1.10 or later (Debian: libhdf5-dev, Spack: hdf5~mpi)")
find_package(fmt 9 QUIET)
sextant_require(fmt_FOUND "fmt 9 or later (Debian: libfmt-dev, Spack: fmt)")
find_package(CLI11 QUIET)
sextant_require(CLI11_FOUND "CLI11 2 (Debian: libcli11-dev, Spack: cli11)")
find_package(simdjson QUIET)
sextant_require(simdjson_FOUND "simdjson 3 or later (Debian: libsimdjson-dev, Spack: simdjson)")
find_package(absl QUIET CONFIG)
sextant_require(absl_FOUND "Abseil (Debian: libabsl-dev, Spack: abseil-cpp)")
sextant_find_c_library(utf8proc utf8proc.h "utf8proc (Debian: libutf8proc-dev, Spack: utf8proc)")
sextant_find_c_library(deflate libdeflate.h "libdeflate (Debian: libdeflate-dev, Spack: libdeflate)")
sextant_find_c_library(z zlib.h "zlib (Debian: zlib1g-dev, Spack: zlib)")
sextant_find_c_library(zstd zstd.h "zstd (Debian: libzstd-dev, Spack: zstd)")
sextant_find_c_library(lzma lzma.h "xz (Debian: liblzma-dev, Spack: xz)")
sextant_find_c_library(sqlite3 sqlite3.h "SQLite (Debian: libsqlite3-dev, Spack: sqlite)")
# scripts/setup.sh installs it apart from the rest.
list(APPEND CMAKE_PREFIX_PATH $ENV{elfutils_ROOT})
sextant_find_c_library(dw elfutils/libdw.h "libdw (Debian: libdw-dev, Spack: elfutils)")
sextant_find_c_library(elf gelf.h "libelf (Debian: libelf-dev, Spack: elfutils)")

if(missing)
  message(FATAL_ERROR "Sextant needs these, which were not found:${missing}\n"
    "Load or install them and add their prefixes to CMAKE_PREFIX_PATH, or put micromamba on PATH and run make.")
endif()

# GNU ld checks the libraries that libdw needs, which may lie in another folder.
get_filename_component(zlib_folder ${z_LIBRARY} DIRECTORY)
target_link_options(system::dw INTERFACE LINKER:-rpath-link,${zlib_folder})

add_library(sextant_dependencies INTERFACE)
# Abseil names a dozen libraries, and each one that is loaded slows every start.
target_link_options(sextant_dependencies INTERFACE LINKER:--as-needed)
# Abseil comes first, as Arrow may have put the headers of another version beside the other libraries'.
target_link_libraries(sextant_dependencies INTERFACE
  absl::time HDF5::HDF5 fmt::fmt simdjson::simdjson system::utf8proc system::deflate system::z system::zstd system::lzma
  system::sqlite3 Iconv::Iconv Threads::Threads ${CMAKE_DL_LIBS})
