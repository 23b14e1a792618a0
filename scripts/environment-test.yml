# The independent judges of the tests and the peers of the benchmarks.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - h5py
  - numpy
  - pandas
  - pytest
  - pytest-xdist
  - duckdb-cli
  - sqlite>=3.40  # Older ones carry a library that overwrites the one Python needs.
  - selenium
