#!/bin/bash
# Configures a preset if need be, and builds targets. Run it through with.sh.
#
#     scripts/build.sh PRESET [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/.."

preset=${1:?usage: scripts/build.sh PRESET [TARGET...]}
shift
folder=build/$preset

# CMake remembers the libraries it found, so a tree made with others starts afresh.
origin="$(head -n 1 "${DEPS_DIR:-build/deps}/build.sh") ${CMAKE_FLAGS:-}"
if [[ ! -f $folder/build.ninja || $(cat "$folder/origin" 2>/dev/null) != "$origin" ]]; then
    rm -rf "$folder/CMakeCache.txt" "$folder/CMakeFiles"
    read -ra flags <<<"${CMAKE_FLAGS:-}"
    cmake --preset "$preset" --log-level=WARNING "${flags[@]}"
    echo "$origin" >"$folder/origin"
fi

# Ninja's default would take every core of a shared login node.
cores=$(nproc)
cmake --build "$folder" --parallel "${JOBS:-$((cores < 8 ? cores : 8))}" --target "${@:-all}"
