# What building Sextant needs. scripts/setup.sh installs it into build/deps/build.
channels: [conda-forge, nodefaults]
dependencies:
  - gxx_linux-64=12
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - hdf5=1.14.*=nompi*
  - libparquet
  - cli11
  - fmt
  - simdjson
  - libdeflate
  - zlib
  - zstd
  - liblzma-devel
  - libsqlite
  - libabseil
  - libutf8proc
  - gtest
  - gmock
  - rapidcheck
