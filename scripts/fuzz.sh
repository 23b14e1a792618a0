#!/bin/bash
# Runs fuzz targets of build/fuzz in turn, and stops at the first finding, which lands in build/fuzz/NAME-*.
#
#     scripts/fuzz.sh SECONDS [NAME...]
#
# FUZZ_FLAGS adds to libFuzzer's flags.
set -euo pipefail
cd "$(dirname "$0")/.."

# Folders of the tests' own data that make good starting points.
samples() {
    case $1 in
    datafile) echo event-files/inputs ;;
    hdf5) echo event-files/inputs slurm-22.05/slurm-26.05/profile ;;
    job_output) echo causes pitfalls/real-failures/output ;;
    journal) echo recording-stacks ;;
    profile) echo slurm-22.05/slurm-26.05/profile slurm-22.05/merged slurm-legacy-profile/{node-step,merged} ;;
    sacct_text) echo pitfalls ;;
    schedulers) echo gridengine-8.1 ;;
    text_log) echo slurm-filetxt/logs ;;
    esac
}

seconds=${1:?usage: scripts/fuzz.sh SECONDS [NAME...]}
shift
names=("$@")
((${#names[@]} > 0)) || mapfile -t names < <(basename -s _fuzzer.cpp tests/fuzz/*_fuzzer.cpp)
read -ra flags <<<"${FUZZ_FLAGS:-}"
for name in "${names[@]}"; do
    folders=("build/fuzz/corpus/$name" "tests/fuzz/seeds/$name")
    for folder in $(samples "$name"); do folders+=("tests/data/$folder"); done
    # Long texts slow the search down; an HDF5 file is never short.
    case $name in datafile | hdf5 | profile) longest=65536 ;; *) longest=8192 ;; esac
    mkdir -p "${folders[0]}"
    "build/fuzz/bin/${name}_fuzzer" -max_total_time="$seconds" -timeout=25 -max_len=$longest -print_final_stats=1 \
        -artifact_prefix="build/fuzz/$name-" "${flags[@]}" "${folders[@]}"
done
