context:
  version: "0.2.0"

package:
  name: sextant-hpc
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  skip: not linux
  python:
    # The module calls the library through ctypes, so one package serves every Python.
    version_independent: true
  script:
    - cmake --preset release -B _build ${CMAKE_ARGS} -DSEXTANT_TESTS=OFF -DSEXTANT_BUNDLE_LIBRARIES=OFF
      -DSEXTANT_PYTHON_DIR="${SP_DIR}"
    - cmake --build _build --parallel "${CPU_COUNT}"
    - cmake --install _build --strip --prefix "${PREFIX}"

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake
    - ninja
  host:
    - python 3.12.*
    - hdf5 1.14.* nompi*
    - libarrow
    - libparquet
    - cli11
    - fmt
    - simdjson
    - libabseil
    - libutf8proc
    - libdeflate
    - zlib
    - zstd
    - liblzma-devel
    - libsqlite
    - libiconv
    - elfutils
  run:
    - python >=3.9
  ignore_run_exports:
    from_package: [python]

tests:
  - python:
      imports: [sextant]
      pip_check: false
  - files:
      source: [tests/data/slurm-22.05/profile/alice/1025_*, tests/data/profiled-programs/pure.py]
    script:
      - sextant --version | grep -Fx "sextant ${{ version }}"
      - sextant record -o recording -- python tests/data/profiled-programs/pure.py 2
      - sextant job recording --table functions | grep count_pairs
      - sextant job 1025 tests/data/slurm-22.05/profile
      - python -c "import sextant; sextant.export('tests/data/slurm-22.05/profile', output='parquet')"

about:
  summary: Says what a cluster job did, what went wrong, and what to request next time
  license: MIT
  license_file: [LICENSE, third_party/*/LICENSE*]
