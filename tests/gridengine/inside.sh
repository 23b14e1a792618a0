#!/bin/bash
# The first process of the cluster's namespaces. When it ends, the kernel ends all the others.
set -eu
[ $$ = 1 ] || { echo "run start.sh instead" >&2; exit 2; }
trap 'exit 0' TERM
export SGE_ROOT=/var/lib/gridengine SGE_CELL=default

mount --bind "$1" /srv
cd /srv
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /tmp
# A copy, so that a test can write /etc/sextant.conf.
cp -a /etc /run/etc
rm -f /run/etc/{sextant.conf,hosts}
mount --bind /run/etc /etc
printf '127.0.0.1 localhost\n10.77.0.1 node01\n' > /etc/hosts
printf 'root:x:0:0::/root:/bin/bash\nalice:x:2001:2001::/home/alice:/bin/bash\n' > /etc/passwd
printf 'root:x:0:\nalice:x:2001:\n' > /etc/group
for pair in cell:$SGE_ROOT/$SGE_CELL spool:/var/spool/gridengine home:/home bin:/usr/local/bin; do
    mount --bind "/srv/${pair%%:*}" "${pair#*:}"
done

hostname node01
ip link set lo up
ip addr add 10.77.0.1/32 dev lo

debian=/usr/share/gridengine
echo node01 > cell/common/act_qmaster
sed 's/^admin_user .*/admin_user none/' $debian/default-bootstrap > cell/common/bootstrap
$debian/scripts/init_cluster $SGE_ROOT $SGE_CELL /var/spool/gridengine/spooldb root
sge_qmaster
until qconf -sh; do sleep 0.5; done

# Prints the settings on standard input, with those of a file in place of their namesakes.
amend() { awk 'NR == FNR { print; given[$1]; next } !($1 in given)' "config/$1" -; }
# Unless told so, qconf folds long lines.
export SGE_SINGLE_LINE=1
qconf -sconf | grep -v '^#' | amend global > /run/global
qconf -Mconf /run/global
qconf -ssconf | amend scheduler > /run/scheduler
qconf -Msconf /run/scheduler
qconf -Ap config/smp
qconf -sq | amend queue > /run/queue
qconf -Aq /run/queue
qconf -as node01
unset SGE_SINGLE_LINE

sge_execd
# The queue is ready when no state follows its architecture.
until qstat -f | grep -q 'lx-[a-z0-9]* *$'; do sleep 0.5; done
touch ready
while :; do
    sleep 3600 &
    wait $! || true
done
