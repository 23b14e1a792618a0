#!/bin/bash
# usage: run.sh [BUILD_DIR [PYTEST_ARGUMENT...]]      (as root, on Debian 12, with pytest on PATH)
# Installs a build into a throw-away Grid Engine cluster and tests it there. The cluster has its own network, mount
# and PID namespaces and users, and no route out. To keep one up and work in it by hand, see start.sh.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
build=$(realpath "${1:-$here/../../build/release}")

SEXTANT_CLUSTER=$(mktemp -d /var/tmp/sextant-gridengine.XXXXXX)
export SEXTANT_CLUSTER SEXTANT_REQUIRE_TOOLS=1
finish() {
    local status=$?
    "$here/stop.sh" "$SEXTANT_CLUSTER"
    if [ $status = 0 ]; then rm -rf "$SEXTANT_CLUSTER"; else echo "its files are in $SEXTANT_CLUSTER" >&2; fi
}
trap finish EXIT

umask 022
cmake --install "$build" --prefix "$SEXTANT_CLUSTER/sextant" > /dev/null
"$here/start.sh" "$SEXTANT_CLUSTER"
# The tests share cluster_support.py with those of Slurm.
PYTHONPATH=$here/../cluster "${PYTHON:-python3}" -m pytest -p no:cacheprovider "$here" "${@:2}"
