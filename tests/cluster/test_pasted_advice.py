"""Real programs run twice: as a newcomer would ask, then with Sextant's lines and memory limits enforced."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from cluster_support import CLUSTER, HOME, MIB, shell, wait_until

HERE = Path(__file__).parent
FOLDER = HOME / "programs"
HOLD = "python3 -c 'import sys, time; held = b\"x\" * (int(sys.argv[1]) << 20); time.sleep(int(sys.argv[2]))'"
PIPELINE = "seq 3000000 | (sleep 5; sort -S 200M --parallel=1 -r) | gzip -1 | (sleep 28; wc -c)"
FARM = (
    f"for _ in 1 2 3; do srun --exact -n1 {HOLD} 150 35 & steps+=($!); done\n"
    "for step in ${steps[@]}; do wait $step; done"
)
# The options of each script, and its commands.
PROGRAMS = {
    "leak": ("--mem=2G", "python3 leak.py"),
    "collector": ("--mem=2G", "java -Xms400m -Xmx400m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 Churn.java"),
    "pool": ("--cpus-per-task=3 --mem=600M", "python3 pool.py"),
    "pipeline": ("--cpus-per-task=2 --mem=2G", PIPELINE),
    "mpirun": ("--nodes=2 --ntasks-per-node=2 --mem=2G", "mpirun --bind-to none python3 ranks.py"),
    "mpirun_one_node": ("--nodes=1 --ntasks=4 --mem=2G", "mpirun --bind-to none python3 ranks.py"),
    "srun_mpi": ("--nodes=1 --ntasks=4 --mem-per-cpu=1G", "srun --mpi=pmix python3 ranks.py"),
    "farm": ("--nodes=1 --ntasks=3 --mem-per-cpu=1G", FARM),
    "hang": ("--mem=1G --time=1", "python3 deadlock.py"),
    "array": ("--array=0-1 --mem=2G", f"{HOLD} $((SLURM_ARRAY_TASK_ID == 0 ? 400 : 20)) 33"),
    "short": ("--mem=2G", f"sleep 3; {HOLD} 300 8"),
    "unused_node": ("--nodes=2 --ntasks=9 --mem=2G", f"{HOLD} 50 22"),
}
PROFILING = {"plain": "", "profiled": "--profile=task --acctg-freq=task=1"}
CASES = [(name, kind) for name in PROGRAMS for kind in PROFILING]
each_case = pytest.mark.parametrize("case", CASES, ids="-".join)


@dataclass
class Outcome:
    report: dict
    states: set
    output: str


def script(name, requests=()):
    """Pastes each line below the script's own, and takes out the other options that it says it replaces."""
    options, commands = PROGRAMS[name]
    gone = {
        option
        for request in requests
        for option in re.findall(r"--[\w-]+", request["replaces"])
        if option != f"--{request['option']}"
    }
    lines = [
        f"#SBATCH {option}" for option in f"--time=30 {options}".split() if option.split("=")[0] not in gone
    ]
    lines += [request["line"] for request in requests]
    setup = ["set -e -o pipefail", "export OMPI_MCA_btl=self,tcp OMPI_MCA_pml=ob1"]
    return "\n".join(["#!/bin/bash", *lines, *setup, commands, "echo finished", ""])


def run_all(scripts):
    """Takes (text, sbatch options) by key, and gives an Outcome, or what sbatch said in refusing."""
    jobs, outcomes = {}, {}
    for key, (text, options) in scripts.items():
        (FOLDER / "job.sh").write_text(text)
        result = shell(
            f"cd programs; sbatch --parsable -o %A.out --open-mode=append {options} job.sh", status=None
        )
        if result.returncode == 0:
            jobs[key] = result.stdout.strip()
        else:
            outcomes[key] = result.stderr
    wait_until(lambda: not shell("squeue -h").stdout, seconds=600, every=3)
    wait_until(lambda: not {"RUNNING", "PENDING"} & set(shell("sacct -nP -o State").stdout.split()))
    for key, job in jobs.items():
        report = json.loads(shell(f"sextant job {job} --format json", status=None).stdout)
        states = set(shell(f"sacct -nPj {job} -o State").stdout.splitlines())
        outcomes[key] = Outcome(
            report, states, "".join(path.read_text() for path in FOLDER.glob(f"{job}.out"))
        )
    return outcomes


@pytest.fixture(scope="module")
def first():
    shutil.copytree(HERE / "programs", FOLDER)
    shutil.chown(FOLDER, HOME.stat().st_uid)
    return run_all({(name, kind): (script(name), PROFILING[kind]) for name, kind in CASES})


def reconfigure(text):
    (CLUSTER / "etc/slurm.conf").write_text(text)
    subprocess.run([HERE / "enter.sh", CLUSTER, "root", "scontrol", "reconfigure"], check=True)


@pytest.fixture(scope="module")
def second(first):
    """The cluster has no cgroups, so Slurm itself checks memory, each second, counting shared pages once."""
    usual = (CLUSTER / "etc/slurm.conf").read_text()
    reconfigure(usual + "JobAcctGatherParams=OverMemoryKill,UsePss\n")
    options = "--acctg-freq=task=1 --export=ALL,FIXED=1"
    scripts = {case: (script(case[0], first[case].report["advice"]["requests"]), options) for case in CASES}
    try:
        return run_all(scripts | {"starved": (script("leak"), f"{options} --mem=100M")})
    finally:
        reconfigure(usual)


def codes(outcome):
    return {finding["code"] for finding in outcome.report["findings"]}


@each_case
def test_the_advised_job_is_accepted_and_finishes_with_all_its_ranks(first, second, case):
    before, after = first[case], second[case]
    assert before.states == {"COMPLETED"} or case[0] == "hang", before.output
    assert isinstance(after, Outcome), after
    assert (after.states, "finished" in after.output) == ({"COMPLETED"}, True), after.output
    assert re.findall(r"ranks=\d+", after.output) == ["ranks=4"] * ("mpi" in case[0])


@pytest.mark.parametrize("kind", PROFILING)
def test_a_farm_still_runs_its_steps_side_by_side(second, kind):
    steps = [step for step in second["farm", kind].report["steps"] if step["step"].isdigit()]
    assert max(step["start_s"] for step in steps) < min(step["start_s"] + step["elapsed_s"] for step in steps)


def test_too_little_memory_does_kill_and_is_told(second):
    assert "finished" not in second["starved"].output
    assert "out_of_memory" in codes(second["starved"])


@pytest.mark.parametrize("name", ["leak", "collector", "pipeline", "mpirun", "srun_mpi"])
def test_a_profiled_job_is_given_less_memory(first, second, name):
    before, after = (runs[name, "profiled"].report["mem_alloc_bytes"] for runs in (first, second))
    assert after <= before - 512 * MIB


@pytest.mark.parametrize(
    ("code", "cases"),
    [
        ("shared_memory", {("pool", "plain"), ("pool", "profiled")}),
        ("idle_node", {("unused_node", "plain"), ("unused_node", "profiled")}),
        ("memory_growth", {("leak", "profiled")}),
    ],
)
def test_a_finding_is_made_where_it_is_true_and_nowhere_else(first, code, cases):
    assert {case for case in CASES if code in codes(first[case])} == cases


def test_a_hang_is_not_given_more_time(first):
    hung = first["hang", "profiled"]
    assert "hang" in codes(hung)
    assert "time" not in {request["option"] for request in hung.report["advice"]["requests"]}
