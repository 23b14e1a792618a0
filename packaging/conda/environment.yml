# What `make conda` needs.
channels: [conda-forge, nodefaults]
dependencies:
  - rattler-build
