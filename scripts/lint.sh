#!/bin/bash
# Checks the format and lint of all our source. Needs a configured build/lint; `make lint` does both.
set -euo pipefail
cd "$(dirname "$0")/.."

tracked() { git ls-files --cached --others --exclude-standard -- "$@" ':!third_party' ':!tests/data'; }

tracked '*.cpp' '*.hpp' | xargs clang-format --dry-run --Werror
tracked '*.sh' .ci/run | xargs shellcheck --external-sources
ruff format --check --quiet
ruff check --quiet
mypy --no-error-summary
python3 scripts/check_layers.py
scripts/lint-js.sh
# The build's units are whole folders, so the libraries' headers are parsed once a folder, not once a file.
run-clang-tidy -p build/lint -quiet -extra-arg=-Wno-unknown-warning-option -extra-arg=-Wno-unused-command-line-argument
tracked 'examples/*.cpp' | xargs -I {} clang-tidy --quiet {} -- -std=c++17 -Iinclude
echo "lint: clean"
