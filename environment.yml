# What building Sextant needs. scripts/setup.sh installs it into build/deps/build.
channels: [conda-forge, nodefaults]
dependencies:
  - gxx_linux-64=12
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - patchelf>=0.18
  - hdf5=1.14.*=nompi*
  - libparquet
  - cli11
  - fmt
  - simdjson
  - libdeflate
  - bzip2  # libdw, which scripts/setup.sh adds, loads it.
  - zlib
  - zstd
  - liblzma-devel
  - libsqlite=*=*_10*  # The builds without ICU, which is 40 MB and needs a newer libstdc++ than most systems have.
  - libcurl<8.21  # libhdf5 loads it, and later ones bring in ICU too.
  - libutf8proc
  - gtest
  - gmock
  - rapidcheck
