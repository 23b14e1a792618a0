#!/bin/bash
# Runs fuzz targets of build/fuzz in turn, and stops at the first finding, which lands in build/fuzz/NAME-*.
#
#     scripts/fuzz.sh SECONDS [NAME...]
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:?usage: scripts/fuzz.sh SECONDS [NAME...]}
shift
names=("$@")
((${#names[@]} > 0)) || mapfile -t names < <(basename -s _fuzzer.cpp tests/fuzz/*_fuzzer.cpp)
for name in "${names[@]}"; do
    mkdir -p "build/fuzz/corpus/$name"
    "build/fuzz/bin/${name}_fuzzer" -max_total_time="$seconds" -timeout=25 -max_len=65536 -print_final_stats=1 \
        -artifact_prefix="build/fuzz/$name-" "build/fuzz/corpus/$name" "tests/fuzz/seeds/$name"
done
