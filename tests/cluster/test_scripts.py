"""A real sbatch takes what `advise --script` makes of differently written scripts, for the same job."""

import re

import pytest

from cluster_support import HOME, shell
from made_histories import alike

SEXTANT = "/srv/sextant/bin/sextant"
# Synthetic runs of 40 minutes, far below what every script asks for.
ONE_TASK = alike(user="alice", cpus=2, busy=1, mem="2G", rss="200M")
FOUR_RANKS = alike(user="alice", cpus=4, busy=3.9, mem="4G", rss="100M", nodes=2, tasks=4)
SCRIPTS = [
    (ONE_TASK, "--job-name=fit\n--time=10:00:00\n--mem=2G"),
    (ONE_TASK, "-J fit -t 600 --mem 2000 -c 2"),
    (ONE_TASK, "-Jfit -t600 -c2 --mem-per-cpu=1G"),
    (ONE_TASK, "--job-name fit\n--time 0-10\n--cpus-per-task 2\n--mem-per-cpu 1000M"),
    (ONE_TASK, "--job-name='fit' --time=\"600:00\" '--mem=2g'  # -t 5"),
    (ONE_TASK, "--job=fit --mem-per-c=1G --cpus-per-t=2 --time=0-10:00"),
    (ONE_TASK, "-J fit -QHt 0-10:00:00 --mem=2097152K"),
    (ONE_TASK, "-J fit -t 5 --mem=100M\n-t 600 --mem=2GB"),
    (ONE_TASK, "-J fit\n-t\n600\n--mem=2G#all of it"),
    (ONE_TASK, "-J fit -c 2"),
    (ONE_TASK, "-J fit -N1 -n1 -t 600 --time-min=120 --mem=2G"),
    (ONE_TASK, "-J fit -t 600 --signal=B:USR1@300 --mem=2G --requeue -k"),
    (ONE_TASK, "-J fit -t 600 --array=1-3%2 --mem=2G -o %x-%A_%a.out"),
    (ONE_TASK, '-J fit --comment "--mem=1 -t 1" -t 600 --mem-per-cpu=2G'),
    (ONE_TASK, "-J fit -t 600 --exclusive --mem=0"),
    (ONE_TASK, "\t-J\tfit\t-t\t7-0\t--mem=2G\t-p batch"),
    (FOUR_RANKS, "-J fit -N2 --ntasks-per-node=2 --mem=2G -t 600"),
    (FOUR_RANKS, "-J fit --nodes=2\n--ntasks=4\n--mem-per-cpu=1G\n--time=10:00:00"),
    (FOUR_RANKS, "-J fit -n 4 --mem-per-cpu=1G -t 600"),
    (FOUR_RANKS, "-J fit -n4 -t600"),
    (FOUR_RANKS, "-J fit -N 2-3 -n 4 --mem=2G -t 600"),
    (FOUR_RANKS, "-J fit --nodes 2 --tasks-per-node 2 --mem 2G --time 600 -m cyclic"),
    (FOUR_RANKS, "-J fit -n2 -c2 --ntasks-per-node=1 --mem-per-cpu=1G -t 600"),
    (FOUR_RANKS, "-J fit -w node[01-02] -n4 --mem=2G -t 600 --export=ALL,A=-t"),
]
SHAPE = ("NumNodes", "NumTasks", "NtasksPerN:B:S:C", "ReqNodeList", "JobName", "Comment", "ArrayTaskId")


def as_slurm_reads_it(script):
    job = shell(
        f"sbatch --hold --parsable {script} && squeue -ho %A --me -t PD -S -i | head -1"
    ).stdout.split()[0]
    fields = dict(re.findall(r"(\S+?)=(\S*)", shell(f"scontrol show job {job}; scancel {job}").stdout))
    return fields | {"mem": fields.get("MinMemoryNode"), "per_cpu": fields.get("MinMemoryCPU")}


@pytest.mark.parametrize(("dump", "options"), SCRIPTS, ids=[options for _, options in SCRIPTS])
def test_sbatch_takes_the_corrected_script_as_the_same_job(dump, options):
    (HOME / "runs.txt").write_text(dump)
    lines = "".join(f"#SBATCH {line}\n" for line in options.splitlines())
    (HOME / "before.sh").write_text(f"#!/bin/bash\n\n# A fit.\n{lines}\nsrun true\n")
    shell(f"{SEXTANT} advise runs.txt --script before.sh > after.sh")
    before, after = as_slurm_reads_it("before.sh"), as_slurm_reads_it("after.sh")
    assert {name: after.get(name) for name in SHAPE} == {name: before.get(name) for name in SHAPE}
    assert after["TimeLimit"] != before["TimeLimit"]
    assert "01:00:00" <= after["TimeLimit"] <= "14:00:00"
    if "--mem" in options:
        assert (after["mem"] is None, after["per_cpu"] is None) == (
            before["mem"] is None,
            before["per_cpu"] is None,
        )
    if "--mem=0" not in options:
        assert (after["mem"], after["per_cpu"]) != (before["mem"], before["per_cpu"])
