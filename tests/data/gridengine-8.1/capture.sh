#!/bin/bash
# Runs the jobs of README.md, as alice on a new cluster of tests/gridengine, and leaves the files in ./captured.
# shellcheck disable=SC2016  # The jobs expand their own variables.
set -eu
mkdir -p captured/output
cd captured

# usage: submit NAME COMMANDS [QSUB_OPTION...]
submit() { qsub -terse -wd "$PWD/output" -N "$1" "${@:3}" <<< "$2"; }
await_start() { until qstat -s r | grep -q "^ *$1 .* r "; do sleep 0.5; done; }
await_all() { while qstat -s rp | grep -v Eqw | grep -q alice; do sleep 1; done; }

submit good 'work.py 20 25 100' -l h_rt=600,h_vmem=1G
submit exit3 'echo "no such input" >&2; exit 3' -l h_rt=60
submit h_rt 'work.py 60 10 20' -l h_rt=10
submit s_rt 'work.py 60 10 20' -l s_rt=10,h_rt=60
submit s_rt_caught 'trap "echo caught USR1" USR1; for _ in {1..60}; do sleep 1; done' -l s_rt=10,h_rt=60
submit vmem_refused 'python3 -c "bytearray(300 << 20)"' -l h_vmem=200M
submit vmem_killed 'for _ in 1 2 3; do work.py 30 0 100 & done; wait' -l h_vmem=200M
submit h_cpu 'work.py 60 50 20' -l h_cpu=3
submit kill9 'sleep 3; kill -9 $$' -l h_rt=600
submit array 'work.py 4 25 20; [ $SGE_TASK_ID != 2 ]' -t 1-3 -l h_rt=60
submit smp 'work.py 12 25 150 & work.py 12 25 150; wait' -pe smp 2 -l h_rt=0:05:00,h_vmem=256M,mem_free=200M
submit rerun 'echo "RESTARTED=$RESTARTED"; work.py 4 25 20; [ $RESTARTED != 0 ] || exit 99' -r y
submit no_folder 'true' -o /no/such/folder/out
submit 'a+b=c,d;e"f#[1]|<g>' 'sleep 2' -v TOKEN=secret
await_all
qstat -j 13 > qstat-error.txt
qdel 13

submit qdel_running 'work.py 60 10 50' -pe smp 4 -l h_rt=600,h_vmem=100M -v TOKEN=secret
await_start 15
submit qdel_waiting 'true' -l h_rt=600
sleep 10
qstat -j 15 > qstat-running.txt
qstat -j 16 > qstat-waiting.txt
qdel 16
qdel 15
await_all

submit h_cpu_summed 'work.py 60 25 20 & work.py 60 25 20; wait' -l h_cpu=3
submit s_vmem 'for _ in 1 2 3; do work.py 30 0 100 & done; wait' -l s_vmem=200M,h_vmem=1G
submit exit137 'sleep 3 & sleep 1; kill -9 $!; wait $!' -l h_rt=600
await_all
sleep 3

cp /var/lib/gridengine/default/common/accounting .
qacct -j > qacct-all.txt
for job in 1 3 10 12; do qacct -j $job > qacct-$job.txt; done
find output -type f -empty -delete
