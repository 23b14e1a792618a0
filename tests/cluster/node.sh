#!/bin/bash
# usage: node.sh NAME HOST_NUMBER     Run by inside.sh, in namespaces of the node's own.
# Gives the node its host name, an eth0, and a /sys that also holds the simulated counters.
set -eu
[ $PPID = 1 ] && [ "$(hostname)" = head ] || { echo "run start.sh instead" >&2; exit 2; }
node=$1 host=$2

hostname "$node"
ip link set lo up
ip link add eth0 type veth peer name "v$host" netns 1
ip addr add "10.77.0.$host/24" dev eth0
ip link set eth0 up
nsenter -t 1 -n ip link set "v$host" master br0 up

mkdir "/run/sys$host"
mount -t sysfs -o ro sysfs "/run/sys$host"
mount -t tmpfs tmpfs /sys
for folder in bus class devices; do
    mkdir /sys/$folder
    mount --bind "/run/sys$host/$folder" /sys/$folder
done
mkdir -p /sys/cray /sys/kernel/debug/lustre /sys/fs/cgroup
ln -s "/srv/counters/$node/pm_counters" /sys/cray/
ln -s "/srv/counters/$node/llite" /sys/kernel/debug/lustre/

touch "/run/$node.ready"
until [ -e /run/counters.ready ]; do sleep 0.2; done
exec slurmd -D -N "$node" 2>/dev/null
