"""The recorder in a job of PBS, LSF or Grid Engine, whose environment is made up here."""

import os
import resource
import socket
import time
from pathlib import Path

import pytest

from harness import SANITIZED, sextant, sextant_json
from made_schedulers import GIB, MIB, SECRET, grid, lsf, pbs, save

HOST = socket.gethostname()
WORK = ("sh", "-c", "seq 200000 | sort -r > /dev/null")


def in_job(scheduler, task):
    return {
        "pbs": {
            "PBS_JOBID": f"7[{task}].head.example.org" if task else "7.head",
            "PBS_JOBNAME": "fit",
            "NCPUS": "4",
        },
        "torque": {
            "PBS_JOBID": f"7[{task}].head" if task else "7.head",
            "PBS_JOBNAME": "fit",
            "PBS_WALLTIME": "600",
            "PBS_NODEFILE": save("nodes", f"{HOST}\n" * 4),
        },
        "lsf": {
            "LSB_JOBID": "7",
            "LSB_JOBINDEX": str(task),
            "LSB_JOBNAME": "fit",
            "LSB_MCPU_HOSTS": f"{HOST} 4 ",
        },
        "gridengine": {
            "JOB_ID": "7",
            "SGE_TASK_ID": str(task or "undefined"),
            "JOB_NAME": "fit",
            "SGE_ROOT": "/opt/sge",
            "NSLOTS": "4",
            "NHOSTS": "1",
        },
    }[scheduler]


@pytest.fixture(autouse=True)
def own_recordings(monkeypatch, tmp_path):
    monkeypatch.setenv("SEXTANT_RECORDINGS", str(tmp_path / "recordings"))


def ask(*arguments):
    return sextant_json(*arguments, env={"PATH": "/nowhere"})


@pytest.mark.parametrize(
    ("scheduler", "task_id", "make"),
    [("pbs", "7[{}]", pbs), ("torque", "7[{}]", pbs), ("lsf", "7[{}]", lsf), ("gridengine", "7.{}", grid)],
)
def test_each_task_is_found_by_its_id_and_joined_with_its_record(scheduler, task_id, make):
    for task in (1, 2):
        sextant("record", "--", "sh", "-c", f"exit {task}", env=in_job(scheduler, task), status=task)
    for task in (1, 2):
        job = ask("job", task_id.format(task))
        assert (job["id"], job["name"], job["cpus"], job["exit_code"]) == (
            task_id.format(task),
            "fit",
            4,
            task,
        )
    facts = {"start": int(time.time()) - 5, "ran": 6, "cpu": 2}
    log = save(
        "log",
        *(make(f"7[{task}]", **facts) if make is pbs else make(7, task=task, **facts) for task in (1, 2, 3)),
    )
    sextant("export", log, "recordings", "-o", "all.sqlite")
    for inputs in ((log, "recordings"), ("all.sqlite",)):
        rows = ask("jobs", *inputs, "--tasks", "--fields", "id,mem_source")
        assert [(row["id"], row["mem_source"] == "recording") for row in rows] == [
            (task_id.format(task), task < 3) for task in (1, 2, 3)
        ]


@pytest.mark.parametrize(
    ("scheduler", "line"), [("pbs", "#PBS -l walltime="), ("lsf", "#BSUB -W "), ("gridengine", "#$ -l h_rt=")]
)
def test_advice_from_a_recording_alone_is_in_the_dialect(scheduler, line):
    sextant("record", "--", "sleep", "3.5", env=in_job(scheduler, 0))
    assert [request["line"][: len(line)] for request in ask("job", 7)["advice"]["requests"]] == [line]


def test_torque_tells_the_time_limit():
    sextant("record", "--", *WORK, env=in_job("torque", 0))
    assert ask("job", 7)["time_limit_s"] == 600


def test_slurm_comes_first_and_a_bare_job_id_is_no_job():
    sextant("record", "--", "true", env={**in_job("pbs", 0), "SLURM_JOB_ID": "9"})
    sextant("record", "--", "true", env={"JOB_ID": "7"})
    assert sorted(path.name for path in Path("recordings").iterdir()) == ["local", "slurm"]


def test_a_command_that_stands_for_a_name_is_not_kept():
    sextant("record", "--", "true", env={**in_job("lsf", 0), "LSB_JOBNAME": f"{SECRET} ./run"})
    (journal,) = Path("recordings").rglob("*.journal")
    assert b"hunter2" not in journal.read_bytes()


@pytest.mark.parametrize(
    ("scheduler", "folder", "is_its_own"),
    [
        ("pbs", "pbs_jobs.service/jobid/7.head", True),
        ("torque", "torque/7.head", True),
        ("lsf", "lsf/alps/job.7.4711.1780000000", True),
        ("gridengine", "ocs6444.slice/ocs6444.7.scope", True),
        ("pbs", "pbs_jobs.service/jobid/77.head", False),
        ("lsf", "lsf/alps/job.77.4711.1780000000", False),
    ],
)
def test_the_jobs_cgroup_gives_its_limit(scheduler, folder, is_its_own):
    save("root/proc/self/cgroup", f"0::/{folder}\n")
    for name, text in {
        "memory.max": 3 * GIB,
        "memory.current": 9 * MIB,
        "memory.stat": "file 0\nshmem 0",
    }.items():
        save(f"root/sys/fs/cgroup/{folder}/{name}", f"{text}\n")
    sextant(
        "record", "--", *WORK, env={**in_job(scheduler, 0), "SEXTANT_RECORD_SYSROOT": os.path.abspath("root")}
    )
    assert ask("job", 7)["mem_alloc_bytes"] == (3 * GIB if is_its_own else None)


@pytest.mark.skipif(SANITIZED, reason="skipped: sanitizers need all the address space")
@pytest.mark.parametrize(("scheduler", "most_bytes"), [("gridengine", GIB // 16), ("lsf", 2 * GIB)])
def test_helpers_take_little_of_a_limit_on_the_sum_of_address_space(scheduler, most_bytes):
    script = """for _ in $(seq 400); do seq 20000 > /dev/null
        i=0; while [ $i -lt 9000 ]; do i=$((i + 1)); done
        helper=$(pgrep -s 0 -x sextant-stacks) && grep 'address space' /proc/$helper/limits && break; done"""
    limit = lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * GIB, 2 * GIB))  # noqa: E731
    seen = sextant(
        "record", "--", "sh", "-c", script, env=in_job(scheduler, 0), preexec_fn=limit, start_new_session=True
    )
    assert int(seen.stdout.split()[3]) == most_bytes
