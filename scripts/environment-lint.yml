# Formatters, linters and the fuzzing compiler. One major version of LLVM, as formatting changes between them.
channels: [conda-forge, nodefaults]
dependencies:
  - clang=22
  - clangxx=22
  - compiler-rt=22
  - clang-format=22
  - clang-tools=22
  - python=3.12
  - numpy
  - ruff
  - mypy
  - shellcheck
