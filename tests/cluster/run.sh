#!/bin/bash
# usage: run.sh [BUILD_DIR [PYTEST_ARGUMENT...]]      (as root, on Debian 12, with pytest, h5py and duckdb on PATH)
# Installs a build into a throw-away Slurm cluster and tests it there. The cluster has its own network, mount and
# PID namespaces, users, munge key and database, and no route out.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
build=$(realpath "${1:-$here/../../build/release}")
[ "$(id -u)" = 0 ] || { echo "the test cluster needs root, to make its namespaces" >&2; exit 1; }

"$here/../../scripts/apt-install.sh" slurm-wlm slurm-wlm-hdf5-plugin slurmdbd mariadb-server munge iproute2 procps python3 \
    gcc libopenmpi-dev openmpi-bin libpmix-dev python3-mpi4py default-jre-headless

SEXTANT_CLUSTER=$(mktemp -d /var/tmp/sextant-cluster.XXXXXX)
export SEXTANT_CLUSTER SEXTANT_REQUIRE_TOOLS=1
finish() {
    local status=$?
    "$here/stop.sh" "$SEXTANT_CLUSTER"
    if [ $status = 0 ]; then rm -rf "$SEXTANT_CLUSTER"; else echo "logs are in $SEXTANT_CLUSTER/log" >&2; fi
}
trap finish EXIT

# The cluster sees its folder as /srv.
umask 022
cmake --install "$build" --prefix "$SEXTANT_CLUSTER/sextant" > /dev/null
"$here/start.sh" "$SEXTANT_CLUSTER"
"${PYTHON:-python3}" -m pytest -p no:cacheprovider "$here" "${@:2}"
