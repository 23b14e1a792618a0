#!/bin/bash
# Runs a command with the tools of some groups, setting them up first if need be.
#
#     scripts/with.sh build,test COMMAND...
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
IFS=, read -ra groups <<<"${1:?usage: scripts/with.sh GROUP[,GROUP] COMMAND...}"
shift
for group in "${groups[@]}"; do
    "$root/scripts/setup.sh" "$group"
    # shellcheck source=/dev/null
    source "${DEPS_DIR:-$root/build/deps}/$group.sh"
done
[[ $1 != python3 ]] || set -- "${PYTHON:-python3}" "${@:2}"
exec "$@"
