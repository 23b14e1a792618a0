"""Orphans go where they would without the recorder, and are still measured."""

import os
import resource
import signal
import subprocess
import sys

import pytest

from harness import environment, need_tool, sextant, sextant_json
from journal_codec import REFUSED, writers_in
from record_support import (
    RECORD,
    accounts,
    forbid_perf,
    has_counter,
    need_perf,
    processes_below,
    record,
    start,
    started_writer,
    tree,
    wait_until,
)

MIB = 1024  # In KiB.
RLIMIT_LOCKS = 10

# The master dies, and its worker waits to be adopted by the process that it is given.
MASTER = """import os, sys, time
if os.fork() == 0:
    while os.getppid() != int(sys.argv[1]): time.sleep(0.05)
    print("noticed")"""


@pytest.fixture(scope="module")
def init():
    """Who adopts orphans here: 1, unless the tests run under a subreaper."""
    script = "import os, time\nfirst = os.getpid()\nif os.fork() == 0:\n"
    script += "    while os.getppid() == first: time.sleep(0.01)\n    print(os.getppid())"
    return int(subprocess.check_output([sys.executable, "-c", script]))


@pytest.fixture
def orphaning(init):
    """A line of shell that ends only once an orphan has gone to init."""
    return f"{sys.executable} -S -c '{MASTER}' {init} | cat"


@pytest.mark.parametrize("how", [{}, {"start_new_session": True}, {"preexec_fn": forbid_perf}])
def test_a_worker_that_waits_for_init_notices_each_time_that_its_master_has_died(orphaning, how):
    script = f"{orphaning}; {orphaning}; exit 3"
    assert record("sh", "-c", script, status=3, **how)[0].stdout == "noticed\n" * 2


def test_so_does_a_worker_that_is_a_program_of_its_own(init):
    worker = f"import os, time\nwhile os.getppid() != {init}: time.sleep(0.05)\nprint('noticed')"
    result, _ = record("sh", "-c", '(setsid "$0" -S -c "$1" & sleep 1) | cat', sys.executable, worker)
    assert result.stdout == "noticed\n"
    assert not sextant_json("job", "out")["recording"]["partial"]


@pytest.mark.parametrize("beside", ["", "(sleep 5 & sleep 1);"], ids=["alone", "beside a worker"])
def test_a_detached_program_that_would_end_with_its_parent_runs_on(beside):
    server = """import ctypes, os, time
time.sleep(0.5)
ctypes.CDLL(None).prctl(1, 9)  # PR_SET_PDEATHSIG
parent = os.getppid()
time.sleep(4)
print(os.getppid() == parent)"""
    result, _ = record("sh", "-c", f'{{ ("$0" -S -c "$1" &); {beside} }} | cat', sys.executable, server)
    assert result.stdout == "True\n"


def test_a_daemon_is_measured_to_its_last_byte_and_leaves_the_limits_alone():
    daemon = """import os, time
if os.fork() == 0:
    os.setsid()
    time.sleep(3.5)
    os.write(os.open(os.devnull, os.O_WRONLY), bytes(50 << 20))
    os._exit(0)"""
    result, writer = record("bash", "-c", '"$0" -S -c "$1" | cat; ulimit -x', sys.executable, daemon)
    assert result.stdout == subprocess.check_output(["bash", "-c", "ulimit -x"], text=True)
    assert writer.total["write_bytes"] == pytest.approx(50 << 20, rel=0.001)


@pytest.mark.skipif(os.geteuid() != 0, reason="skipped: needs root, for a namespace of processes")
def test_as_a_containers_first_process_the_recorder_leaves_no_zombie():
    script = f"""{sys.executable} -S -c '{MASTER}' 1 | cat
        orphan=$(sleep 0.1 >&- & echo $!); while kill -0 $orphan 2>&-; do sleep 0.05; done; echo gone"""
    container = [need_tool("unshare"), "--pid", "--fork", "--mount-proc", "--kill-child"]
    if subprocess.run([*container, "true"]).returncode != 0:
        pytest.skip("skipped: the kernel refuses a namespace of processes")
    command = [*container, *RECORD, "--", "sh", "-c", script]
    assert subprocess.check_output(command, env=environment(), text=True, timeout=60) == "noticed\ngone\n"


def test_a_worker_notices_under_two_recorders_which_both_still_find_a_later_daemon(orphaning):
    script = f"{orphaning}; ({tree()} sleep 1 2 400 &) | cat"
    result = sextant("record", "-o", "outer", "--", *RECORD, "--", "sh", "-c", script)
    assert result.stdout == "noticed\n"
    for folder in ("outer", "out"):
        # The outer one also counts the inner recorder, which is large under the sanitizers.
        assert 390 * MIB < writers_in(folder)[0].peak_kib < 700 * MIB


def test_the_command_keeps_its_parent_and_the_launcher_gets_its_signals_and_use(orphaning):
    script = f"""{orphaning}; read _ _ _ parent _ < /proc/$$/stat; [ $parent = $PPID ] && echo same
        kill -USR1 $PPID; {tree()} short 5 100 2>&1"""
    launcher = ["bash", "-c", 'trap "echo told" USR1; "$@"; times', "-", *RECORD, "--", "sh", "-c", script]
    *said, truth, told, _, children = subprocess.check_output(
        launcher, env=environment(), text=True
    ).splitlines()
    assert (said, told) == (["noticed", "same"], "told")
    seconds = sum(float(time.removeprefix("0m").removesuffix("s")) for time in children.split())
    assert seconds >= accounts(truth)[0]["cpu_s"] - 0.02


def test_an_orphan_that_lasts_is_measured_to_its_end():
    script = """import os, time
if os.fork() == 0:
    time.sleep(3)
    held = bytearray(b"x") * (150 << 20)
    os.write(os.open(os.devnull, os.O_WRONLY), held)
    while time.process_time() < 1.5: pass
    print(f"truth cpu_s={time.process_time()}", flush=True)
    time.sleep(1)"""
    result, writer = record("sh", "-c", '"$0" -S -c "$1" | cat', sys.executable, script)
    assert 0.98 <= writer.total["cpu_ms"] / 1000 / accounts(result.stdout)[0]["cpu_s"] < 1.2
    assert writer.peak_kib == pytest.approx(155 * MIB, rel=0.05)
    assert writer.total["write_bytes"] == pytest.approx(150 << 20, rel=0.001)


@pytest.mark.parametrize("how", [{}, {"preexec_fn": forbid_perf}])
def test_later_daemons_are_found_and_a_neighbours_are_not(orphaning, how):
    daemon = f"env -i setsid -f {tree()} sleep 1 3"
    script = f"{orphaning}; read line; {daemon} 100 | cat"
    with start("sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **how) as run:
        assert run.stdout.readline() == "noticed\n"
        subprocess.run(f"{daemon} 300", shell=True, check=True)
        run.communicate("\n", timeout=60)
    assert writers_in("out")[0].peak_kib == pytest.approx(100 * MIB, rel=0.05)


def test_a_counter_is_opened_for_later_brief_orphans_but_not_for_one_that_lasts():
    need_perf()
    script = f"(sleep 6 & sleep 1); read line; {tree()} orphan 150 20; read line"
    with start("sh", "-c", script, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        started_writer()
        wait_until(lambda: "sextant-adopter" not in processes_below(run.pid).values())
        assert not has_counter(run.pid)
        print(file=run.stdin, flush=True)
        (truth,) = accounts(run.stderr.readline())
        assert has_counter(run.pid)
    assert 0.85 <= writers_in("out")[0].total["cpu_ms"] / 1000 / truth["cpu_s"] < 1.2
    assert sextant_json("job", "out")["recording"]["partial"]


def test_a_later_daemon_with_its_own_recorder_counts_once(orphaning):
    record("sh", "-c", f'{orphaning}; setsid -f "$@" {tree()} sleep 1 3 400 | cat', "-", *RECORD, "--")
    (job,) = sextant_json("jobs", "out", "--fields", "mem_peak_bytes")
    assert 390 << 20 < job["mem_peak_bytes"] < 700 << 20


def test_a_daemon_is_known_to_be_recorded_already(orphaning):
    script = f"{orphaning}; setsid -f sh -c 'echo $$; exec cat <&3' 3<&0 | cat"
    with start("sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        daemon = [run.stdout.readline() for _ in range(2)][1].strip()
        assert "already being recorded" in sextant("record", "-o", "other", "--pid", daemon, status=1).stderr


def test_where_daemons_cannot_be_tagged_the_figures_are_lower_bounds(orphaning):
    result, writer = record(
        "sh", "-c", orphaning, preexec_fn=lambda: resource.setrlimit(RLIMIT_LOCKS, (9, 9))
    )
    assert result.stdout == "noticed\n" and "(ulimit -x)" in result.stderr
    assert writer.latest("source", "name")["proc"]["state"] == REFUSED
    assert sextant_json("job", "out")["recording"]["partial"]


def test_so_they_are_if_a_program_removes_the_tag(orphaning):
    result, _ = record("bash", "-c", f"{orphaning}; ulimit -x unlimited; sleep 1.5; true")
    assert "(ulimit -x)" in result.stderr and sextant_json("job", "out")["recording"]["partial"]


@pytest.mark.parametrize("helper", ["sextant-adopter", "sextant-link"])
def test_the_job_and_its_recording_outlive_a_helper(helper):
    script = f"read line; setsid -f {tree()} sleep 1 2 100 | cat; exit 3"
    with start("sh", "-c", script, stdin=subprocess.PIPE) as run:
        started_writer()
        (pid,) = (pid for pid, name in processes_below(run.pid).items() if name == helper)
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: "sextant-adopter" not in processes_below(run.pid).values())
        run.communicate("\n", timeout=60)
    (writer,) = writers_in("out")
    assert run.returncode == writer.end["exit_code"] == 3
    assert writer.peak_kib == pytest.approx(100 * MIB, rel=0.05)
