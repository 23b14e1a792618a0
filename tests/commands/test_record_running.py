"""`record --pid`, and `record --job` with stand-ins for Slurm's clients."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BINARY, NOBODY, environment, needs_root, sextant, sextant_json
from journal_codec import writers_in
from record_support import RECORD, started_writer, state_of, wait_until

MIB = 1 << 20
# It runs each line that it is sent, so a test decides what comes before the recorder and what after.
WORKER = """
import os, signal, subprocess, sys, time
def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: sum(range(9999))
def write(mib):
    with open(os.devnull, "wb", 0) as null: null.write(bytes(mib << 20))
def child(seconds, *wrapper):
    code = f"import os, time\\nwhile time.process_time() < {seconds}: pass\\nprint(flush=True); os.read(0, 1)"
    started = subprocess.Popen([*wrapper, sys.executable, "-c", code], stdin=-1, stdout=-1)
    started.stdout.readline()
    return started
for line in sys.stdin:
    exec(line)
    print(flush=True)
"""
JOB = {
    "SLURM_JOB_ID": "77",
    "SLURM_CLUSTER_NAME": "alpine",
    "SLURMD_NODENAME": "n1",
    "SLURM_JOB_NUM_NODES": "1",
    "SLURM_JOB_CPUS_PER_NODE": "8",
    "SLURM_MEM_PER_NODE": "64000",
}


class Worker(subprocess.Popen):
    def __init__(self, *wrapper, **variables):
        task = ["sh", "-c", 'SLURM_TASK_PID=$$ exec "$@"', "-", *wrapper, sys.executable, "-c", WORKER]
        super().__init__(task, env=environment(**variables), stdin=-1, stdout=-1, text=True)
        self.do("pass")

    def do(self, line):
        print(line, file=self.stdin, flush=True)
        assert self.stdout.readline() == "\n"


def join(*options, **variables):
    arguments = [*RECORD, "--interval=0.05", *map(str, options)]
    recorder = subprocess.Popen(
        arguments, env=environment(**variables), stderr=-1, text=True, process_group=0
    )
    started_writer()
    return recorder


def leave(recorder, by=signal.SIGINT):
    os.killpg(recorder.pid, by)
    messages = recorder.communicate(timeout=60)[1]
    assert recorder.returncode == 0, messages
    return messages


def let_it_look():
    samples = len(started_writer()["sample"])
    wait_until(lambda: len(started_writer()["sample"]) > samples + 1)


def child_of(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0]


def test_only_what_is_used_after_joining_counts():
    with Worker() as worker:
        worker.do("burn(0.5); write(64); child(0.4).communicate(); old = child(0.4); len(b'x' * (300 << 20))")
        recorder = join("--pid", worker.pid)
        worker.do("old.communicate(); burn(0.3); write(8)")
        leave(recorder)
    (writer,) = writers_in("out")
    assert 290 <= writer.total["cpu_ms"] < 500
    assert 8 * MIB <= writer.total["write_bytes"] < 9 * MIB
    assert writer["sample"][0]["cpu_ms"] < 100 and writer.peak_kib < 200 << 10
    programs = writer.latest("program", "name").values()
    assert 290 <= sum(one["cpu_ms"] + one["brief_cpu_ms"] for one in programs) < 500
    assert 290 <= writer.latest("thread", "tid")[worker.pid]["cpu_ms"] < 500
    assert writer.start["joined_after_ms"] >= 1200


def test_an_old_child_that_nobody_waits_for_takes_nothing_away():
    with Worker() as worker:
        worker.do("signal.signal(signal.SIGCHLD, signal.SIG_IGN); old = child(0.5)")
        recorder = join("--pid", worker.pid)
        worker.do("old.communicate(); burn(0.3)")
        leave(recorder)
    assert 290 <= writers_in("out")[0].total["cpu_ms"] < 500


@pytest.mark.parametrize("is_waited_for", [True, False])
def test_a_child_and_grandchild_that_end_together_count_once(is_waited_for):
    with Worker() as worker:
        recorder = join("--pid", worker.pid)
        worker.do("""shell = child(0.5, 'sh', '-c', '"$@"; true', '-')""")
        let_it_look()
        recorder.send_signal(signal.SIGSTOP)
        shell = child_of(worker.pid)
        grandchild = child_of(shell)
        worker.do(
            "shell.communicate()" if is_waited_for else "shell.kill(); shell.wait(); shell.stdin.close()"
        )
        wait_until(lambda: state_of(grandchild) in ("gone", "Z"))
        recorder.send_signal(signal.SIGCONT)
        leave(recorder)
    assert 490 <= writers_in("out")[0].total["cpu_ms"] < 750


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, "--for=0.3"])
def test_leaving_closes_the_journal_and_does_not_end_the_job(ending):
    with Worker(**JOB) as worker:
        if isinstance(ending, str):
            messages = sextant("record", "-o", "out", "--pid", worker.pid, ending).stderr
        else:
            messages = leave(join("--pid", worker.pid), ending)
        worker.do("pass")
    assert f"process {worker.pid} runs on; for the report, run: sextant job out" in messages
    assert writers_in("out")[0].end["runs_on"] == 1
    job = sextant_json("job", "out")
    assert (job["recording"]["state"], job["recording"]["partial"]) == ("left", True)
    assert job["state"] != "COMPLETED" and job["end"] is None
    assert "was still running when the recorder left" in sextant("job", "out").stdout


def test_it_stops_when_the_process_ends_and_lowers_no_request():
    with Worker(**JOB) as worker:
        recorder = join("--pid", worker.pid)
        worker.do("burn(0.2)")
    assert "has ended" in recorder.communicate(timeout=60)[1]
    job = sextant_json("job", "out")
    assert (job["recording"]["state"], job["recording"]["partial"]) == ("ended", True)
    assert job["state"] != "COMPLETED"
    screen = sextant("job", "out")
    assert "when the recorder joined it" in " ".join((screen.stdout + screen.stderr).split())
    assert "--mem" not in screen.stdout


def test_the_identity_is_the_targets():
    theirs = JOB | {"SLURM_STEP_ID": "3", "SLURM_PROCID": "5", "SLURM_STEP_NUM_TASKS": "6"}
    ours = {"SLURM_JOB_ID": "9", "OMPI_COMM_WORLD_RANK": "0", "SLURM_JOB_NAME": "ours"}
    cpu = str(max(os.sched_getaffinity(0)))
    with Worker("taskset", "-c", cpu, **theirs) as worker:
        sextant("record", "--pid", worker.pid, "--for=0.1", env=ours | {"SEXTANT_RECORDINGS": "root"})
    start = writers_in("root/alpine/77")[0].start
    expected = {"job_id": 77, "step": "3", "rank": 5, "rank_count": 6, "node": "n1", "cpus": cpu}
    assert {key: start[key] for key in expected} == expected
    assert start["job_mem_on_node_kib"] == 64000 << 10 and not start.get("job_name")


@pytest.mark.parametrize("is_older", [True, False])
def test_a_descendant_with_a_recorder_of_its_own_is_counted_once(is_older):
    inner = f"inner = child(0.6, *{[*RECORD, '--']})"
    with Worker(**JOB) as worker:
        if is_older:
            worker.do(inner)
        recorder = join("--pid", worker.pid)
        wait_until(lambda: len(writers_in("out")) == 1 + is_older)
        if not is_older:
            worker.do(inner)
        let_it_look()
        worker.do("inner.communicate(); burn(0.2)")
        leave(recorder)
    (joined,) = (writer for writer in writers_in("out") if "joined_after_ms" in writer.start)
    assert 190 <= joined.total["cpu_ms"] < 450
    job = sextant_json("job", "out")
    assert 0.79 <= job["cpu_s"] < 1.2 and job["state"] != "COMPLETED"


def test_a_process_that_is_being_recorded_is_refused():
    with Worker(*RECORD, "--") as wrapped, Worker() as joined:
        wrapped.do("open('pid', 'w').write(str(os.getpid()))")
        joined.do("below = child(0); open('below', 'w').write(str(below.pid))")
        recorder = join("--pid", joined.pid)
        wait_until(lambda: len(writers_in("out")) == 2)
        for pid in (wrapped.pid, Path("pid").read_text(), joined.pid, Path("below").read_text()):
            assert "is already being recorded" in sextant("record", "--pid", pid, status=1).stderr
        leave(recorder)
        sextant("record", "-o", "again", "--pid", joined.pid, "--for=0.05")


def test_a_missing_or_ended_process_is_an_error():
    with subprocess.Popen(["true"]) as ended:
        wait_until(lambda: state_of(ended.pid) == "Z")
        assert "has ended" in sextant("record", "--pid", ended.pid, status=1).stderr
    assert f"no process {ended.pid} on this node" in sextant("record", "--pid", ended.pid, status=1).stderr


@needs_root
def test_another_users_process_is_an_error():
    with subprocess.Popen(["cat"], stdin=-1, user=NOBODY) as other:
        assert "belongs to another user" in sextant("record", "--pid", other.pid, status=1).stderr


def test_a_folder_that_cannot_be_written_is_an_error_at_once():
    Path("file").touch()
    with Worker() as worker:
        assert "file/out" in sextant("record", "-o", "file/out", "--pid", worker.pid, status=1).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--pid 1x", "is not a process id"),
        ("--pid 0", "is not a process id"),
        ("--job 1,2", "is not a job id"),
        ("--pid 1 --for soon", "--for: 'soon' is not a number of seconds"),
        ("--for 5 -- true", "--for needs --pid or --job"),
        ("--pid 1 -- true", "give only one of"),
        ("--pid 1 --job 2", "give only one of"),
    ],
)
def test_wrong_usage(options, message):
    assert message in sextant("record", *options.split(), status=2).stderr


def stand_in_slurm(rows):
    """Its srun runs the task here, in step 9 of the job."""
    job = JOB | {"SLURM_JOB_ID": str(os.getpid())}
    settings = " ".join(f"{name}={value}" for name, value in job.items())
    scripts = {
        "squeue": f"printf '{rows}'",
        "srun": f"""env > srun.env; while [ "${{1#--}}" != "$1" ]; do shift; done
                    exec env {settings} SLURM_STEP_ID=9 SLURM_TASK_PID=$$ "$@" """,
    }
    Path("bin").mkdir()
    for name, script in scripts.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
        Path("bin", name).chmod(0o755)
    return job, {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"}


def test_a_jobs_script_and_tasks_are_joined_and_later_steps_too():
    job, path = stand_in_slurm(f"77 77 RUNNING 1 {os.getuid()} me\\n")
    task = job | {"SLURM_STEP_ID": "0", "SLURM_PROCID": "1"}
    with (
        Worker(**job),
        Worker(**task),
        Worker(**task | {"SLURMD_NODENAME": "n2"}),
        Worker(**task | {"SLURM_JOB_ID": "1"}),
        Worker(BINARY, "record", "-o", "own", "--", **task),
    ):
        recorder = join("--job", 77, SLURM_NTASKS="5", **path)
        with Worker(**task | {"SLURM_STEP_ID": "1"}):
            wait_until(lambda: len(writers_in("out")) == 3)
            again = sextant("record", "--job", 77, env=path, status=1)
            assert "job 77 is already being recorded" in again.stderr
            messages = leave(recorder)
    assert "recording job 77 (2 tasks on 1 node)" in messages and "sextant job 77 out" in messages
    found = {(one.start["step"], one.start.get("rank"), one.end["runs_on"]) for one in writers_in("out")}
    assert found == {("batch", None, 1), ("0", 1, 1), ("1", 1, 1)}
    assert "SLURM_NTASKS" not in Path("srun.env").read_text()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "squeue does not show job 77"),
        (f"77 77 PENDING 1 {os.getuid()} me\\n", "job 77 is not running: it is PENDING"),
        (f"77 77 RUNNING 1 {os.getuid() + 1} bob\\n", "job 77 belongs to bob"),
        ("78 77_1 RUNNING 1 0 me\\n77 77_2 RUNNING 1 0 me\\n", "name one, such as 77_1"),
    ],
)
def test_a_job_that_cannot_be_joined(rows, message):
    assert message in sextant("record", "--job", 77, env=stand_in_slurm(rows)[1], status=1).stderr
    assert not Path("srun.env").exists()
