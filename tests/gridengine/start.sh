#!/bin/bash
# usage: start.sh DIR      (as root; DIR is new or holds only an installed build, in DIR/sextant)
# Starts a throw-away Grid Engine cluster of one host in its own namespaces. It sees DIR as /srv. By hand:
#
#     cmake --install build/release --prefix DIR/sextant
#     start.sh DIR;  enter.sh DIR alice bash;  stop.sh DIR
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
[ $# = 1 ] || { echo "usage: $0 DIR" >&2; exit 2; }
[ "$(id -u)" = 0 ] || { echo "the test cluster needs root, to make its namespaces" >&2; exit 1; }
[ ! -e "$1/cell" ] || { echo "$1 already holds a cluster" >&2; exit 1; }

# Without this answer, the packages set up a cluster on the host.
[ -e /usr/lib/gridengine/sge_qmaster ] ||
    echo 'gridengine-common shared/gridengineconfig boolean false' | debconf-set-selections
"$here/../../scripts/apt-install.sh" gridengine-master gridengine-exec gridengine-client iproute2 procps python3

umask 022
mkdir -p "$1"/{bin,cell/common,spool/{qmaster/job_scripts,execd,spooldb}}
dir=$(cd "$1" && pwd)
chmod 755 "$dir"
install -d -o 2001 -g 2001 "$dir/home/alice"
cp -r "$here"/{inside.sh,config} "$dir/"
cp "$here/../cluster/work.py" "$dir/bin/"
ln -s /srv/sextant/bin/sextant "$dir/bin/"

env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin TZ=UTC \
    setsid unshare --net --mount --uts --ipc --pid --fork --kill-child --mount-proc \
    bash "$dir/inside.sh" "$dir" > "$dir/init.log" 2>&1 < /dev/null &
outer=$!

# Record the namespace's first process with its start time, so that a reused pid is never signalled.
until pid=$(pgrep -P $outer); do
    kill -0 $outer 2>/dev/null || { tail "$dir/init.log" >&2; exit 1; }
    sleep 0.1
done
echo "$pid $(cut -d' ' -f22 "/proc/$pid/stat")" > "$dir/pid"

for _ in $(seq 240); do
    if [ -e "$dir/ready" ]; then exec "$here/enter.sh" "$dir" root qstat -f; fi
    kill -0 $outer 2>/dev/null || break
    sleep 0.5
done
echo "the cluster did not start; see init.log and the messages under spool, in $dir" >&2
tail "$dir/init.log" >&2
"$here/stop.sh" "$dir"
exit 1
