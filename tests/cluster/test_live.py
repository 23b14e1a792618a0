"""Sextant on a running Slurm cluster, as its user alice. run.sh starts the cluster and these tests."""

import json
import os

import h5py
import pytest

from cluster_support import CLUSTER, HOME, MIB, shell, wait_until
from export_support import content, query

PROFILES = "/var/spool/slurm/profile"
PROFILED = "--profile=all --acctg-freq=task=1,energy=1,network=1,filesystem=1"
DROP_IN = "/srv/sextant/libexec/sextant/sh5util"


def submit(options, script):
    return shell(f"sbatch --parsable {options} --wrap '{script}'").stdout.strip()


def wait_for_end(job):
    wait_until(lambda: set(shell(f"sacct -nPj {job} -o State").stdout.split()) == {"COMPLETED"})


def node_files(job):
    return sorted((CLUSTER / "spool/slurm/profile/alice").glob(f"{job}_*.h5"))


def tables(path):
    found = {}
    with h5py.File(path) as file:
        file.visititems(
            lambda name, item: found.update(
                {name: item[:].tobytes()} if isinstance(item, h5py.Dataset) else {}
            )
        )
    return found


@pytest.fixture(scope="module")
def job():
    """Four tasks on two nodes, each holding 100 MiB and a fifth of a core for 8 s."""
    job = submit(f"-J steady -N2 -n4 --mem=1G -t 10 {PROFILED}", "srun work.py 8 20 100")
    wait_for_end(job)
    return job


def test_a_job_id_is_enough(job):
    report = json.loads(shell(f"sextant job {job} --format json").stdout)
    used = sum(map(float, (HOME / f"slurm-{job}.out").read_text().split()))
    assert (report["id"], report["name"], report["user"]) == (job, "steady", "alice")
    assert (report["state"], report["cpus"], report["mem_alloc_bytes"]) == ("COMPLETED", 4, 2048 * MIB)
    assert report["cpu_s"] == pytest.approx(used, rel=0.15)
    assert report["mem_source"] == "profile"
    assert 400 * MIB < report["mem_peak_bytes"] < 500 * MIB


def test_jobs_asks_sacct(job):
    listed = {row["id"]: row for row in json.loads(shell("sextant jobs --format json").stdout)}
    elapsed, core_s = map(int, shell(f"sacct -XnPj {job} -o ElapsedRaw,CPUTimeRAW").stdout.split("|"))
    assert listed[job]["elapsed_s"] == elapsed
    assert listed[job]["core_hours"] == pytest.approx(core_s / 3600)


def test_the_drop_in_merges_as_slurm_does(job):
    shell(f"/usr/bin/sh5util -S -j {job} -o theirs.h5 && {DROP_IN} -S -j {job} -o ours.h5")
    assert "Steps/0/Nodes/node02/Tasks/3" in tables(HOME / "ours.h5")
    assert tables(HOME / "ours.h5") == tables(HOME / "theirs.h5")


def test_a_merge_during_a_running_step_loses_nothing():
    hold = "touch started; until [ -e go ]; do sleep 0.2; done"
    job = submit(f"-N2 -n2 {PROFILED}", f'srun work.py 2 10 10; srun sh -c "sleep 2; {hold}"')
    wait_until((HOME / "started").exists)
    running = [path for path in node_files(job) if path.name.startswith(f"{job}_1_")]
    assert len(running) == 2

    early = shell(f"sextant merge {job} -p {PROFILES} -o early.h5", status=3)
    assert all(path.name in early.stderr for path in running)
    assert "Steps/0/Nodes/node01/Tasks/0" in tables(HOME / "early.h5")
    shell(f"{DROP_IN} -j {job} -o drop-in.h5", status=None)  # Without -S, Slurm's own deletes the open files.
    assert all(path.exists() for path in running)

    (HOME / "go").touch()
    wait_for_end(job)
    shell(f"sextant merge {job} -p {PROFILES} -o late.h5")
    assert {"Steps/1/Nodes/node01/Tasks/0", "Steps/1/Nodes/node02/Tasks/1"} <= set(tables(HOME / "late.h5"))


@pytest.fixture(scope="module")
def archive(job):
    """This cluster's records and profiles, with copies of one profile as 600 more jobs; and its export."""
    shell(f"mkdir archive && sacct -DP -o ALL > archive/sacct.txt && cp {PROFILES}/alice/{job}_* archive/")
    for path in (HOME / "archive").glob(f"{job}_*"):
        for copy in range(5000, 5600):
            os.link(path, path.with_name(path.name.replace(job, str(copy), 1)))
    shell("sextant export archive -o single")
    assert query(HOME / "single", "SELECT count(*) AS n FROM jobs")[0]["n"] > 600
    return content(HOME / "single")


def test_export_through_srun_equals_one_process(archive):
    said = shell("srun -N4 -n8 sextant export archive -o by-srun --shard auto").stderr
    assert all(f"shard {index}/8" in said for index in range(8))
    assert content(HOME / "by-srun") == archive


def test_export_through_a_job_array_equals_one_process(archive):
    wait_for_end(submit("--array=1-7:3 -n2", "sextant export archive -o by-array --shard auto"))
    assert content(HOME / "by-array") == archive


def test_a_killed_shard_is_made_good_by_running_it_again(archive):
    (HOME / "task.sh").write_text(
        """
        [ $SLURM_PROCID = 2 ] || exec sextant export archive -o killed --shard auto
        nice -n 19 sextant export archive -o killed --shard auto --threads 1 &
        until ls /proc/$!/fd -l | grep -q samples.*partial; do kill -0 $! || exit 0; done
        kill -KILL $!; wait $!
        """
    )
    shell("srun -N4 -n4 bash task.sh", status=128 + 9)
    assert len(content(HOME / "killed")["jobs"]) < len(archive["jobs"])
    shell("srun -n1 sextant export archive -o killed --shard 2/4")
    assert content(HOME / "killed") == archive
    assert not list((HOME / "killed").rglob("*.partial"))
