"""`sextant watch`, on journals written here, a mock Slurm and a pseudo-terminal."""

import os
import pty
import re
import select
import signal
import subprocess
import sys
import termios
import time
import unicodedata
from pathlib import Path

import pytest

from harness import BINARY, environment, sextant
from journal_codec import encode

MIB = 1024  # In KiB.
ENTER, LEAVE, CURSOR_ON = "\x1b[?1049h", "\x1b[?1049l", "\x1b[?25h"
NO_SLURM = {"PATH": "/nonexistent", "SEXTANT_RECORDINGS": "recordings"}


class Rank:
    """A recorder of job 7 that began `age` seconds ago, and samples once a second."""

    def __init__(self, rank, node, age, folder="rec", name="solver", **ids):
        self.path = Path(folder) / f"test.7.0.0.{node}.journal"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.writer, self.name, self.seconds, self.cpu_ms, self.mpi_ms = rank + 1, name, 0, 0, 0
        job = {"cluster": "test", "job_id": 7, "restart_count": 0, "step": "0", "job_name": "model", **ids}
        size = {"job_cpus_on_node": 2, "job_mem_on_node_kib": 1024 * MIB, "rank_count": 3}
        start = {"wall_ms": int(1000 * (time.time() - age)), "launch": "a", "pid": 100 + rank}
        self.append(encode("start", self.writer, node=node, command=name, rank=rank, **start, **job, **size))
        self.append(self.sample(MIB))

    def append(self, records):
        with self.path.open("ab") as journal:
            journal.write(records)

    def sample(self, kib):
        times = {"time_ms": 1000 * self.seconds, "cpu_ms": self.cpu_ms, "watched_ms": self.cpu_ms}
        levels = {"mem_kib": kib, "rss_kib": kib, "processes": int(kib > 0)}
        return encode("sample", self.writer, mpi_ms=self.mpi_ms, next_ms=1000, **times, **levels)

    def work(self, seconds, cores=1.0, mib=100, growth=0, in_mpi=0.0):
        records = []
        for second in range(1, seconds + 1):
            self.seconds += 1
            self.cpu_ms += round(1000 * cores)
            self.mpi_ms += round(1000 * cores * in_mpi)
            kib = MIB * (mib + growth * second)
            records.append(self.sample(kib))
        totals = {"time_ms": 1000 * self.seconds, "cpu_ms": self.cpu_ms, "mem_kib": kib, "mem_peak_kib": kib}
        program = encode("program", self.writer, name=self.name, first_ms=0, count=1, processes=1, **totals)
        self.append(b"".join(records) + program)
        return self

    def end(self):
        self.seconds += 1
        self.append(self.sample(0) + encode("end", self.writer, time_ms=1000 * self.seconds, exit_code=0))


def three_ranks(**options):
    return [
        Rank(0, "n1", 60, **options).work(60, in_mpi=0.5),
        Rank(1, "n1", 60, **options).work(50, cores=1).work(10, cores=0.25, mib=200),
        Rank(2, "n2", 60, **options).work(60, mib=50),
    ]


def once(*arguments, **settings):
    return sextant("watch", *arguments, "--once", env={**NO_SLURM, **settings}).stdout


class Screen:
    """A command on a terminal of its own."""

    def __init__(self, command, columns, rows, settings):
        self.keyboard, self.device = pty.openpty()
        self.resize(columns, rows)
        self.modes = termios.tcgetattr(self.device)
        self.shown = b""
        env = environment(**{"TERM": "xterm", "NO_COLOR": "", **NO_SLURM, **settings})
        self.process = subprocess.Popen(command, env=env, preexec_fn=lambda: os.login_tty(self.device))  # noqa: PLW1509

    def resize(self, columns, rows):
        termios.tcsetwinsize(self.device, (rows, columns))

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def wait_for(self, pattern):
        """Returns what was written up to a match, which is then forgotten."""
        deadline = time.monotonic() + 60
        while not (match := re.search(pattern.encode(), self.shown, re.S)):
            assert time.monotonic() < deadline, self.shown
            if select.select([self.keyboard], [], [], 0.2)[0]:
                self.shown += os.read(self.keyboard, 65536)
        text, self.shown = self.shown[: match.end()], self.shown[match.end() :]
        return text.decode()

    def frame(self, holding=""):
        """The lines of the next frame that matches, without colours."""
        text = self.wait_for(rf"\x1b\[H(?:(?!\x1b\[J).)*?{holding}.*?\x1b\[J")
        return re.sub(r"\x1b\[\d*[mKJ]", "", text.rsplit("\x1b[H")[-1]).split("\r\n")

    def assert_restored(self):
        assert CURSOR_ON in self.wait_for(re.escape(LEAVE))
        deadline = time.monotonic() + 60
        while termios.tcgetattr(self.device) != self.modes:
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.fixture
def terminal():
    screens = []

    def start(*arguments, command=None, columns=80, rows=24, **settings):
        screens.append(Screen(command or [BINARY, "watch", *map(str, arguments)], columns, rows, settings))
        return screens[-1]

    yield start
    for screen in screens:
        screen.process.kill()
        screen.process.wait()
        os.close(screen.keyboard)
        os.close(screen.device)


def test_a_frame_has_what_is_used_now_and_by_whom():
    three_ranks()
    text = once("rec")
    assert text.startswith("Job 7: model\nRUNNING")
    assert re.search(r"^CPUs .* 2.25 of 4, max 3$", text, re.M)
    assert re.search(r"^Memory .* 350 MiB of 2.00 GiB", text, re.M)
    ranks = re.findall(r"^(\d) +([\d.]+) +([\d.]+%) +([\d.]+) MiB +(n\d)", text, re.M)
    assert ranks == [
        ("2", "1.00", "0.0%", "50.0", "n2"),
        ("0", "1.00", "50.0%", "100", "n1"),
        ("1", "0.25", "0.0%", "200", "n1"),
    ]
    assert re.search(r"solver +2m5[23]s +350 MiB +3", text)
    assert re.search(r"n1 +\d+s +300 MiB +1.25", text)
    assert "\x1b" not in text


def test_a_rank_that_has_ended_and_a_silent_node_use_nothing():
    Rank(0, "n1", 900).work(900)
    Rank(1, "n1", 900).work(800).end()
    Rank(2, "n2", 900).work(300)
    text = once("rec")
    assert re.search(r"^CPUs .* 1 of 4, max 3$", text, re.M)
    assert re.search(r"n2 +silent 10m", text)


def test_a_leak_appears_with_the_time_that_is_left(terminal):
    rank = Rank(0, "n1", 160).work(100)
    screen = terminal("rec", columns=200)
    assert "Memory growth" not in "".join(screen.frame())
    rank.work(102, growth=2)
    text = " ".join(" ".join(screen.frame("Memory growth")).split())
    assert "Memory growth (new)" in text
    # From 304 MiB to 1,024 at 2 MiB/s.
    assert re.search(r"At this rate it reaches the node's 1.00 GiB limit in (6m0|5m5)\ds", text)


def test_it_reads_only_what_is_new_and_ends_with_the_job(terminal):
    rank = Rank(0, "n1", 20_000).work(20_000)
    screen = terminal("rec")
    assert "1 of 2, max 1\n" in "\n".join(screen.frame("100 MiB of"))

    def bytes_read():
        return int(re.search(r"rchar: (\d+)", Path(f"/proc/{screen.process.pid}/io").read_text())[1])

    before = bytes_read()
    rank.work(1, mib=123)
    screen.frame("123 MiB of")
    assert bytes_read() - before < rank.path.stat().st_size / 5
    rank.end()
    screen.assert_restored()
    assert "max 123 MiB" in screen.wait_for("sextant job rec")
    assert screen.process.wait(60) == 0


def test_it_waits_for_a_recording_to_begin(terminal):
    Path("rec").mkdir()
    assert "No recording" in once("rec")
    screen = terminal("rec")
    screen.frame("No recording")
    three_ranks()
    screen.frame("solver")


def width_of(line):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)


def test_a_frame_fits_as_the_terminal_is_resized(terminal):
    three_ranks(name="模型" * 9)
    Rank(3, "a-node-with-a-very-long-name", 60).work(60, growth=10)
    screen = terminal("rec")
    for columns, rows in [(80, 24), (40, 30), (60, 12), (24, 5), (200, 50), (30, 1)]:
        screen.resize(columns, rows)
        lines = next(lines for lines in (screen.frame() for _ in range(20)) if len(lines) == rows)
        assert max(map(width_of, lines)) <= columns
        assert lines[-1].startswith("q quits")
        if rows >= 24:
            assert re.search("Memory growth.*Rank.*Program.*Node", "".join(lines)), lines


@pytest.mark.parametrize(
    ("stop", "status"), [("q", 0), ("\x03", -signal.SIGINT), (signal.SIGTERM, -signal.SIGTERM)]
)
def test_the_terminal_is_given_back(terminal, stop, status):
    three_ranks()
    screen = terminal("rec")
    screen.frame()
    assert termios.tcgetattr(screen.device) != screen.modes
    if isinstance(stop, str):
        screen.type(stop)
    else:
        screen.process.send_signal(stop)
    screen.assert_restored()
    assert screen.process.wait(60) == status


def test_ctrl_z_gives_the_terminal_back_until_fg(terminal):
    three_ranks()
    screen = terminal(command=["/bin/sh", "-mc", f"'{BINARY}' watch rec; echo stopped; read line; fg"])
    screen.frame()
    screen.type("\x1a")
    screen.assert_restored()
    assert "\x1b[H" not in screen.wait_for("stopped")
    screen.type("\n")
    screen.wait_for(re.escape(ENTER))
    screen.frame("solver")
    screen.type("q")
    screen.assert_restored()
    assert screen.process.wait(60) == 0


def test_names_stay_text_in_any_locale(terminal):
    three_ranks(name="é\x1b]0;x\x07\udcff")
    assert r"é\x1b]0;x\x07\xff" in once("rec")
    text = terminal("rec", LC_ALL="C", NO_COLOR="1").wait_for(r"\x1b\[J")
    assert text.isascii()
    assert "###" in text
    assert set(re.findall(r"\x1b(?:\[\??\d*)?(.)", text)) == set("hlHKJ")
    assert "\x1b[1m" in terminal("rec").wait_for(r"\x1b\[J")


@pytest.mark.parametrize("reader_leaves", [False, True])
def test_a_pipe_gets_plain_frames_until_either_end_is_done(reader_leaves):
    rank = Rank(0, "n1", 5).work(5)
    with subprocess.Popen(
        [BINARY, "watch", "rec"], stdout=subprocess.PIPE, env=environment(**NO_SLURM)
    ) as watch:
        try:
            assert watch.stdout.readline() == b"Job 7: model\n"
            if reader_leaves:
                watch.stdout.close()
            else:
                rank.end()
                rest = watch.stdout.read()
                assert (rest.count(b"Job 7: model"), rest.count(b"\x1b")) == (1, 0)
            assert watch.wait(25) in ((0, -signal.SIGPIPE) if reader_leaves else (0,))
        finally:
            watch.kill()


def test_an_id_or_nothing_finds_the_recording_in_its_usual_place():
    three_ranks(folder="recordings/test/7")
    assert "solver" in once(7)
    assert "solver" in once()


@pytest.mark.parametrize("argument", ["8", "no/such/folder"])
def test_what_cannot_be_found_is_an_error(argument):
    result = sextant("watch", argument, env=NO_SLURM, status=(1, 2))
    assert (result.stdout, argument in result.stderr) == ("", True)


@pytest.fixture
def slurm(tmp_path):
    """sacct, scontrol and sstat for job 7, whose state is in the file `state`. They log to `calls`."""
    program = f"""#!{sys.executable}
import os, sys, time
name, state = os.path.basename(sys.argv[0]), open("state").read()
if "--helpformat" in sys.argv:
    sys.exit(1)
print(name, file=open("calls", "a"))
if state == "down":
    sys.exit(name + ": error: no controller")
flags = dict(word.split("=", 1) for word in sys.argv if "=" in word)
job = dict(JobID="7", JobIDRaw="7", JobName="model", State=state, AllocCPUS="4", NNodes="2", Cluster="test",
           Timelimit="30:00", AllocTRES="cpu=4,mem=2G,node=2", Elapsed="00:00")
job.update(Submit=str(int(time.time()) - 70))
rows = [job]
if state != "PENDING":
    job.update(Elapsed="01:00", Start=str(int(time.time()) - 60))
    rows.append(dict(job, JobID="7.0", JobIDRaw="7.0", NTasks="4"))
if name == "sstat":
    rows = [dict(JobID="7.0", NTasks="4", AveCPU="00:45", MaxRSS="104857600", AveRSS="104857600",
                 TRESUsageInTot="cpu=03:00,mem=419430400")]
if name == "scontrol":
    print(f"JobId=7 JobName=model\\n   JobState={{state}} Reason=Priority Dependency=(null)")
    print(f"   RunTime=00:{{job['Elapsed']}} TimeLimit=00:30:00\\n   SubmitTime={{job['Submit']}}")
    sys.exit()
fields, delimiter = flags["--format"].split(","), flags.get("--delimiter", "|")
for row in ([] if "--noheader" in sys.argv else [dict(zip(fields, fields))]) + rows:
    print(delimiter.join(row.get(field, "") for field in fields))
"""
    (tmp_path / "bin").mkdir()
    for name in ("sacct", "scontrol", "sstat"):
        (tmp_path / "bin" / name).write_text(program)
        (tmp_path / "bin" / name).chmod(0o755)
    Path("state").write_text("RUNNING")
    return {"PATH": str(tmp_path / "bin")}


def calls():
    return Path("calls").read_text().split()


def test_without_a_recording_sstat_is_asked_but_not_for_each_frame(terminal, slurm):
    started = time.monotonic()
    screen = terminal(7, **slurm)
    text = "\n".join(screen.frame())
    assert "RUNNING for 1m00s; 29m00s left." in text
    assert re.search(r"^0 +\D*3m00s +\D*400 MiB +4", text, re.M)
    assert "sextant record" in text
    screen.frame(r"asked [3-9]s ago")
    assert 1 <= calls().count("sstat") <= 1 + (time.monotonic() - started) // 30


def test_a_pending_job_is_followed_into_its_recording_and_to_its_end(terminal, slurm):
    Path("state").write_text("PENDING")
    screen = terminal(7, **slurm)
    assert "priority" in " ".join(screen.frame("PENDING")).lower()
    Path("state").write_text("RUNNING")
    ranks = three_ranks(folder="recordings/test/7")
    screen.frame("left.*solver")
    Path("state").write_text("COMPLETED")
    for rank in ranks:
        rank.end()
    screen.assert_restored()
    assert "COMPLETED" in screen.wait_for("sextant job 7")
    assert "sstat" not in calls()


def test_a_controller_that_stops_answering_does_not_end_the_view(terminal, slurm):
    rank = Rank(0, "n1", 60, "recordings/test/7").work(60)
    screen = terminal(7, **slurm)
    screen.frame("left")
    Path("state").write_text("down")
    rank.end()
    assert "RUNNING" in screen.frame("failed")[1]
    screen.type("q")
    screen.assert_restored()
    screen.wait_for("no controller")


def test_an_array_task_and_its_gpus_are_found_without_slurm():
    for task, busy in [(1, 250), (2, 750)]:
        folder = Path(f"recordings/test/{10 + task}.9_{task}")
        rank = Rank(0, "n1", 10, folder, job_id=10 + task, array_job_id=9, array_task_id=task).work(10)
        rank.append(encode("gpu", rank.writer, index=0, uuid="GPU-1", assigned=1))
        rank.append(encode("gpu_sample", rank.writer, time_ms=10_000, index=0, busy_permille=busy))
    text = once("9_1")
    assert text.startswith("Job 9_1: model")
    assert re.search(r"^GPUs .* 0.25 of 1, max 0.25$", text, re.M)
