"""Where a job is blocked or spins, on what, and because of whom."""

import json
import os
import signal
import sqlite3
import sys
from pathlib import Path

import pytest

from cause_support import causes, impatient, known_report, marked, place, report_of, stalls, wait_in
from harness import need_tool, sextant, sextant_json
from journal_codec import writers_in
from made_recordings import accounting, advised, finding, ranks, recorder, save
from made_stacks import compiled, noted, own
from record_support import (
    accounts,
    build,
    forbid_perf,
    need_perf_buffers,
    record,
    start,
    wait_until,
    write_files,
)


@pytest.mark.parametrize("name", ["deadlock", "fifo", "filelock"])
def test_known_programs_get_their_true_places(name):
    report, truth = known_report(name)
    for blocked in truth["blocked"]:
        row = wait_in(report, blocked["function"])
        assert place(row) == (blocked["file"], blocked["line"])
        assert (row["on"], row["object"]) == (blocked["on"], blocked.get("object"))
        assert row["path"] == ("path" in blocked and str(Path(blocked["path"]).resolve()) or None)
        holder = blocked.get("holder")
        assert (row["holder"] is None) == (holder is None)
        assert holder is None or row["holder"].endswith(f"({name})" if "path" in blocked else holder)
    assert causes(report) == ({"hang"} if truth.get("hang") else set())
    if truth.get("hang"):
        named = {one["function"] for one in finding(report, "hang")["where"]}
        assert named == {one["function"] for one in truth["blocked"]} - {"main"}
        assert ") seems to have hung" in sextant("job", "out", *impatient()).stdout


@pytest.mark.parametrize("flags", [(), ("-O0",)])
def test_a_ring_of_mutexes_is_a_hang_even_beside_a_busy_thread(flags):
    hang = finding(report_of(stalls(*flags), "ring", 6, status=1), "hang")
    assert "3 threads wait for each other's mutexes in transfer (stalls.c:" in hang["message"]
    assert place(hang) == marked("transfer")


@pytest.mark.parametrize(("mode", "needs_time"), [("ring", False), ("turns", True)])
def test_a_command_that_timeout_ended_gets_more_time_unless_it_hung(mode, needs_time):
    failed = finding(report_of("timeout", 6, stalls(), mode, 60, status=124), "failed")
    assert ("Give that command more time" in failed["remedy"]) == needs_time


@pytest.mark.parametrize("mode", ["turns", "pool"])
def test_threads_that_wait_in_good_order_are_no_hang(mode):
    report = report_of(stalls(), mode, 7, status=1)
    assert causes(report) == set()
    assert {"mutex", "condition"} & {row["on"] for row in report["waits"]}


def test_a_script_that_waits_for_its_children_is_no_hang():
    report = report_of("sh", "-c", f"{stalls()} pool 5 | cat; exit 1", status=1)
    assert causes(report) == set()
    assert {"child", "read"} <= {row["on"] for row in report["waits"]}


@pytest.mark.parametrize(
    ("mode", "words"),
    [
        ("record_lock", "table.db in record_lock"),
        ("lonely_fifo", "nothing has opened the other end"),
    ],
)
def test_each_kind_of_block_is_named_with_its_line_without_perf(mode, words):
    report = report_of(stalls(), mode, 7, status=1, preexec_fn=forbid_perf)
    hang = finding(report, "hang")
    assert words in hang["message"]
    assert place(hang) == marked(mode)
    assert report["recording"]["blocked_s"] < 3


def test_time_in_an_uninterruptible_wait_is_counted_as_blocked():
    report = report_of(stalls(), "unkillable", 7, status=1)
    assert "stalls is blocked in the kernel" in finding(report, "hang")["message"]
    assert report["recording"]["blocked_s"] == pytest.approx(7, abs=2)


def test_python_is_placed_by_its_own_line_and_told_in_watch_and_after_a_kill():
    Path("feed.py").write_text("def load():\n    return open('in.pipe').read()\nload()\n")
    os.mkfifo("in.pipe")
    holder = os.open("in.pipe", os.O_RDWR)
    job = start(sys.executable, "feed.py")
    words = f"in load (feed.py:2); process {os.getpid()} "
    try:
        screen = lambda: " ".join(sextant("watch", "out", "--once", *impatient()).stdout.split())  # noqa: E731
        wait_until(lambda: writers_in("out") and "Hang" in screen())
        assert words in screen()
    finally:
        os.killpg(job.pid, signal.SIGKILL)
        job.wait()
        os.close(holder)
    assert words in finding(sextant_json("job", "out", *impatient()), "hang")["message"]


def test_under_yama_the_stand_in_reads_the_system_call():
    write_files("root", {"proc/sys/kernel/yama/ptrace_scope": 1})
    env = {"SEXTANT_RECORD_SYSROOT": os.path.abspath("root")}
    sextant("record", "-o", "out", "--", stalls(), "record_lock", 4, env=env, status=1)
    assert place(sextant_json("job", "out")["waits"][0]) == marked("record_lock")


def test_asking_wakes_no_call_that_a_stop_would_interrupt():
    script = """import ctypes, select
poll, events = select.epoll(), ctypes.create_string_buffer(64)
raise SystemExit(ctypes.CDLL(None).epoll_wait(poll.fileno(), events, 1, 4000))"""
    assert "poll" in {row["on"] for row in report_of(sys.executable, "-c", script)["waits"]}


def mpi_stalls(mode, count=2):
    need_perf_buffers()
    program = build("mpi_stalls.c", "-g", compiler="mpicc")
    return report_of("timeout", "-k", 2, 12, need_tool("mpirun"), "-n", count, program, mode, status=124)


def test_ranks_in_a_deadlock_are_grouped_with_the_odd_one_first():
    report = mpi_stalls("mismatch", 3)
    hang = finding(report, "hang")
    sends, reduces = (marked(mark, "mpi_stalls.c")[1] for mark in ("rebalance", "reduce"))
    assert hang["message"].endswith(
        f"probably a deadlock. Rank 0 is in MPI_Ssend from rebalance (mpi_stalls.c:{sends}); "
        f"ranks 1-2 are in MPI_Allreduce from main (mpi_stalls.c:{reduces})."
    )
    assert [(row["ranks"], row["call"]) for row in report["waits"][:2]] == [
        ("0", "MPI_Ssend"),
        ("1-2", "MPI_Allreduce"),
    ]


def test_endless_healthy_exchanges_are_no_hang():
    report = mpi_stalls("chatter")
    assert causes(report) == set()
    assert min(rank["mpi_share"] for rank in report["ranks"]) > 0.9


def test_a_long_wait_for_a_rank_that_computes_is_told_but_is_no_hang():
    need_perf_buffers()
    report, truth = known_report("mpi_long_wait")
    waiting = truth["groups"][1]
    row = wait_in(report, waiting["function"])
    assert (row["ranks"], row["call"], row["line"]) == ("1", waiting["call"], waiting["line"])
    assert causes(report) == set()


@pytest.mark.parametrize("returns", [False, True])
def test_a_standstill_dates_from_its_first_sample_even_if_no_more_come(returns):
    need_perf_buffers()
    library = build("yielding_mpi.c", "-DLIBRARY", "-shared", "-fPIC", name="yielding/libmpi.so")
    result, writer = record(build("yielding_mpi.c", str(library)), *["returns"] * returns)
    hidden_ms = accounts(result.stdout)[0]["hidden_from_ms"] - writer.start["wall_ms"]
    ended = {
        wait["from_ms"] for wait in writer["wait"] if wait.get("ended") and wait["time_ms"] < hidden_ms + 3000
    }
    lasting = [
        wait["from_ms"] for wait in writer["wait"] if wait.get("on") == "mpi" and wait["from_ms"] not in ended
    ]
    assert [from_ms <= hidden_ms for from_ms in lasting] == ([] if returns else [True])


def spinning_ranks(standing, unbroken=1, cores=1.0):
    """Four ranks that only spin for 100 s, of which those in `standing` stay in one call."""
    stack = (own("solve", 7), compiled("MPI_Barrier", "libmpi.so.40", "mpi"))

    def records(rank):
        wait = {"time_ms": 9000, "from_ms": 2000, "pid": rank + 1, "tid": rank + 1, "on": "mpi"}
        notes = [("wait", stack, {**wait, "unbroken": unbroken})] if rank in standing else []
        return {"more": noted(*notes, windows=[(0, 100, {stack: 100})])}

    journals = save(
        ranks(4, records, seconds=100, cores=cores, mpi=cores, queued=1 - cores, end=(("signal", 15),))
    )
    return sextant_json(
        "job", journals, accounting(("0", 100, round(400 * cores), 100), seconds=100, state="TIMEOUT")
    )


def test_ranks_that_are_starved_of_cpu_hang_only_if_they_stand():
    assert "probably a deadlock" in finding(spinning_ranks(range(4), cores=0.01), "hang")["message"]
    assert causes(spinning_ranks([], cores=0.01)) == set()


def test_a_deadlock_needs_every_rank_to_stand_and_gets_no_more_time():
    stuck = spinning_ranks(range(4))
    assert "Ranks 0-3 are in MPI_Barrier from solve (app.c:7)" in finding(stuck, "hang")["message"]
    assert advised(stuck, "time") is None
    for healthy in (spinning_ranks(range(3)), spinning_ranks(range(4), unbroken=None)):
        assert causes(healthy) == set()
        assert advised(healthy, "time") > 3600


def test_calls_that_did_not_return_date_a_silence_that_samples_blur():
    def hangs(**more):
        wait = {"time_ms": 3000, "from_ms": 1100, "pid": 5, "tid": 5, "on": "flock", **more}
        records = noted(("wait", (own("claim", 3),), wait))
        made = recorder(32, cores=lambda second: 0.1 * (second <= 2), end=(("signal", 9),), more=records)
        return "hang" in causes(sextant_json("job", save(made)))

    assert hangs(unbroken=1) and not hangs()


def test_the_last_of_the_work_does_not_hide_a_brief_silence():
    made = recorder(8, cores=lambda second: {1: 1, 2: 0.04}.get(second, 0), end=(("signal", 9),))
    assert causes(sextant_json("job", save(made), *impatient())) == {"hang"}


def test_a_file_system_that_does_not_answer_is_named_and_its_path_stays_text():
    path = "/nfs/<img src=x>\x1b[31m',--"
    wait = {"time_ms": 9000, "from_ms": 1000, "pid": 5, "tid": 5, "on": "open", "medium": 1, "path": path}
    records = noted(("wait", (own("save", 3), compiled("fopen", "libc.so.6", "system")), wait))
    journals = save(recorder(cores=lambda second: float(second == 1), end=(("signal", 9),), more=records))
    report = sextant_json("job", journals)
    assert "in save (app.c:3); the file system does not answer" in finding(report, "hang")["message"]
    assert finding(report, "hang")["path"] == path
    assert "\x1b" not in sextant("job", journals, "--html", "page.html").stdout
    assert "<img src=x>" not in Path("page.html").read_text()
    sextant("export", journals, "-o", "jobs.sqlite")
    rows = sqlite3.connect("jobs.sqlite").execute('SELECT path, "on", wait_s FROM waits').fetchall()
    assert rows == [(path, "open", 59)]
    again = json.loads(sextant("job", "jobs.sqlite", "--format", "json").stdout)
    assert (again["waits"], again["findings"]) == (report["waits"], report["findings"])


def test_programs_are_told_apart_by_their_scripts_and_no_other_argument_is_kept():
    Path("tools").mkdir()
    for name in ("fit.py", "plot.py", "model.py"):
        Path("tools", name).write_text("import time; time.sleep(1.5)")
    Path("tools/all.sh").write_text(
        """python3 -u -W ignore tools/fit.py hunter2 & python3 -Xutf8 tools/plot.py --key hunter2 &
        python3 -m tools.model hunter2 & python3 -c 'import time; time.sleep(1.5)' hunter2 &
        python3 - hunter2 < tools/fit.py & echo 'sleep 1.5; :' | sh -s hunter2 & wait"""
    )
    need_tool("python3")
    names = {row["command"] for row in report_of("bash", "-e", "tools/all.sh", "hunter2")["processes"]}
    assert {"bash all.sh", "python3 fit.py", "python3 plot.py", "python3 -m tools.model", "python3"} <= names
    assert all(b"hunter2" not in journal.read_bytes() for journal in Path("out").iterdir())
