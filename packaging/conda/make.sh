#!/bin/bash
# usage: make.sh CHANNEL_DIR      Builds and tests the conda package, and leaves it in a local channel.
set -euo pipefail
recipe=$(dirname "$0")
rattler-build build --recipe "$recipe/recipe.yaml" --channel conda-forge --output-dir "$1" --package-format conda:9
rm -rf "${1:?}"/{bld,src_cache,test}
chmod -R a+rX "$1"
