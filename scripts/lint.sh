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
# Fuzz targets and examples have builds of their own; clang-tidy gives them the flags of a neighbour.
tracked '*.cpp' | xargs -P "$(nproc)" -n 4 clang-tidy -p build/lint --quiet \
    --extra-arg=-Wno-unknown-warning-option --extra-arg=-fno-caret-diagnostics
echo "lint: clean"
