#!/bin/bash
# usage: enter.sh DIR USER COMMAND...     Runs COMMAND on the cluster's head node, in USER's home.
set -eu
[ $# -ge 3 ] || { echo "usage: $0 DIR USER COMMAND..." >&2; exit 2; }
dir=$1 user=$2; shift 2
read -r pid since < "$dir/pid"
[ "$(cut -d' ' -f22 "/proc/$pid/stat" 2>/dev/null)" = "$since" ] || { echo "no cluster in $dir" >&2; exit 1; }
home=/home/$user; [ "$user" = root ] && home=/srv
exec nsenter -t "$pid" -n -m -u -i -p setpriv --reuid "$user" --regid "$user" --clear-groups \
    env -i -C "$home" HOME="$home" USER="$user" LANG=C.UTF-8 TZ=UTC \
    PATH=/srv/sextant/bin:/usr/local/bin:/usr/sbin:/usr/bin:/bin "$@"
