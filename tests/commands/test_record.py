"""A recorded command runs as it would without the recorder, whatever happens to the recording."""

import os
import re
import resource
import select
import shutil
import signal
import socket
import stat
import subprocess
import time
from pathlib import Path

import pytest

from harness import BINARY, SANITIZED, environment, sextant
from journal_codec import decode, writers_in
from record_support import RECORD, RECORDER, record, start, started_writer, state_of, wait_until


def run_both_ways(command, **how):
    how = {"capture_output": True, "env": environment(), "timeout": 60, **how}
    results = [subprocess.run([*prefix, *command], **how) for prefix in ([], [*RECORD, "--"])]
    return [(result.returncode, result.stdout, result.stderr) for result in results]


@pytest.mark.parametrize(
    "ending", ["exit 0", "exit 3", "exit 255", "kill -TERM $$", "kill -KILL $$", "kill -SEGV $$"]
)
def test_streams_and_status_are_the_commands(ending):
    plain, recorded = run_both_ways(
        ["sh", "-c", f"ulimit -c 0; cat; echo said >&2; {ending}"], input=b"\0\xffin"
    )
    assert recorded == plain and plain[1:] == (b"\0\xffin", b"said\n")
    end = writers_in("out")[0].end
    assert end.get("exit_code", -end.get("signal", 0)) == plain[0]


def test_a_command_that_cannot_run_has_the_shells_statuses():
    Path("text").write_text("exit 9\n")
    assert "cannot run missing" in record("missing", status=127)[0].stderr
    assert "cannot run ./text" in record("./text", status=126)[0].stderr
    Path("text").chmod(0o755)
    record("./text", status=9)


@pytest.mark.parametrize(
    "command",
    [
        ["grep", "^Sig[BIC]\\|^Umask\\|^Cpus", "/proc/self/status"],
        ["cat", "/proc/self/limits"],
        ["env"],
        ["ls", "/proc/self/fd"],
    ],
)
def test_the_command_inherits_what_it_would_have(command):
    def unusual_start():
        for number in (signal.SIGHUP, signal.SIGCHLD, signal.SIGINT):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 1000))
        os.umask(0o027)

    plain, recorded = run_both_ways(command, preexec_fn=unusual_start)
    assert recorded == plain and plain[1]
    assert writers_in("out")[0].end["exit_code"] == 0


def test_closed_standard_descriptors_stay_closed():
    script = 'for n in 0 1 2 3; do [ -e /proc/$$/fd/$n ] && open="$open$n"; done; echo "[$open]" > open'
    subprocess.run(["sh", "-c", '"$@" <&- >&- 2>&-', "-", *RECORD, "--", "sh", "-c", script], check=True)
    assert Path("open").read_text() == "[]\n"
    (journal,) = Path("out").iterdir()
    assert decode(journal.read_bytes())[1] == 0


def test_a_launchers_socket_reaches_the_command_and_closes_with_it():
    ours, theirs = socket.socketpair()
    script = "echo init >&$PMI_FD; exec {PMI_FD}>&- >&-; read"
    how = {"env": {"PMI_FD": str(theirs.fileno())}, "pass_fds": [theirs.fileno()]}
    with ours, start("bash", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **how) as run:
        theirs.close()
        ours.settimeout(60)
        assert (ours.recv(99), ours.recv(99), run.stdout.read(), run.poll()) == (b"init\n", b"", "", None)


def test_a_reader_gets_its_end_of_file_when_the_command_closes_both_streams():
    how = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with start("sh", "-c", "echo last; exec >&- 2>&-; read line; exit 4", **how) as run:
        assert (run.stdout.read(), run.poll()) == ("last\n", None)
        shutil.rmtree(wait_until(lambda: writers_in("out") and "out"))
        run.stdin.close()
        assert run.wait(60) == 4
        # A reader that has stayed is still told.
        assert b"was deleted" in os.read(run.stdout.fileno(), 999)


@pytest.mark.parametrize("kind", ["socket", "named pipe"])
def test_every_kind_of_reader_gets_its_end_of_file(kind):
    if kind == "socket":
        ours, theirs = (end.detach() for end in socket.socketpair())
    else:
        os.mkfifo("fifo")
        ours, theirs = os.open("fifo", os.O_RDONLY | os.O_NONBLOCK), os.open("fifo", os.O_WRONLY)
        os.set_blocking(ours, True)
    script = "echo last >&2; exec 2>&-; read line; exit 4"
    with start("sh", "-c", script, stdin=subprocess.PIPE, stderr=theirs) as run, open(ours) as reader:
        os.close(theirs)
        assert reader.readline() == "last\n"
        assert select.select([reader], [], [], 60)[0] and (reader.read(), run.poll()) == ("", None)
    assert run.returncode == 4


def test_a_daemon_left_behind_is_neither_waited_for_nor_killed():
    result, writer = record("sh", "-c", "sleep 100 >&- 2>&- & echo $!")
    assert state_of(int(result.stdout)) in ("S", "R", "D") and writer.end["left_running"] == 1
    os.kill(int(result.stdout), signal.SIGKILL)


@pytest.mark.parametrize("options", [["-o", "root"], []])
def test_a_recording_that_is_deleted_meanwhile_is_reported_as_lost(options):
    script = "until [ -n \"$(find root -name '*.journal' 2>&-)\" ]; do sleep 0.02; done; rm -r root; exit 5"
    said = sextant("record", *options, "--", "sh", "-c", script, env={"SEXTANT_RECORDINGS": "root"}, status=5)
    assert re.fullmatch(r".* missing or incomplete: root/.* was deleted while the command ran\n", said.stderr)


@pytest.mark.parametrize(
    ("name", "shown"),
    [("no\x1b[31m\npe", r"no\x1b[31m\x0ape"), ("n\u00e9\u009b31m", "n\u00e9" + r"\xc2\x9b31m")],
)
def test_a_name_in_a_message_cannot_steer_the_terminal(name, shown):
    assert f"cannot run {shown}: " in record(name, status=127)[0].stderr
    assert f"option --{shown}\n" in sextant("record", f"--{name}", status=2).stderr


@pytest.mark.parametrize("room", [0, 10, 400])
def test_a_full_disk_is_reported_after_the_job_has_run(room):
    result = sextant(
        *RECORD[1:], "--interval", "0.02", "--", "sh", "-c", "sleep 0.2; echo last >&2; exit 5",
        status=5,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )  # fmt: skip
    assert re.fullmatch(r"last\nsextant record: .* incomplete: cannot write out/.*\n", result.stderr)


@pytest.mark.parametrize("folder", ["closed", "closed/below/that", "file", "file/below"])
def test_a_folder_that_cannot_be_written_is_reported_after_the_job_has_run(folder, ordinary_user):
    os.mkdir("closed", 0o555)
    Path("file").touch()
    shutil.copy(RECORDER, ".")
    how = {key: ordinary_user[key] for key in ("user", "group", "extra_groups") if key in ordinary_user}
    command = ["./sextant-record", "-o", folder, "sh", "-c", "echo last >&2; exit 5"]
    result = subprocess.run(command, capture_output=True, text=True, **how)
    cause = "Permission denied" if "closed" in folder else "Not a directory"
    assert result.returncode == 5 and re.fullmatch(
        f"last\n.*cannot write in {folder}: {cause}\n", result.stderr
    )


def test_a_journal_is_private_and_holds_no_arguments_or_environment():
    how = {"env": {"TOKEN": "hunter2"}, "preexec_fn": lambda: os.umask(0)}
    sextant("record", "-o", "a/b", "--", "/bin/sh", "-c", "env KEY=hunter2 sleep 0.3; : hunter2", **how)
    (journal,) = Path("a/b").iterdir()
    assert [stat.S_IMODE(os.stat(path).st_mode) for path in ("a", "a/b", journal)] == [0o700, 0o700, 0o600]
    data = journal.read_bytes()
    assert b"sleep" in data and not re.search(rb"hunter2|TOKEN|/bin", data)


def test_a_link_in_the_journals_place_is_not_followed():
    job = {"SLURM_JOB_ID": "7"}
    record("true", env=job)
    (journal,) = Path("out").iterdir()
    journal.unlink()
    Path("thesis").write_text("mine")
    journal.symlink_to("../thesis")
    assert "cannot open" in sextant(*RECORD[1:], "true", env=job).stderr
    assert Path("thesis").read_text() == "mine"


@pytest.mark.parametrize(
    "arguments",
    [[], ["--"], ["-o"], ["-o", "--", "true"], ["--nonsense", "true"], ["--steps", "true"]]
    + [["--interval", bad, "true"] for bad in ("0", "-1", "nan", "1s", "1e9")],
)
def test_wrong_usage_is_status_2(arguments):
    result = sextant("record", *arguments, status=2)
    assert result.stdout == "" and "sextant record --help" in result.stderr


def test_every_flag_in_the_help_is_taken_and_the_commands_own_are_left_alone():
    flags = re.findall(r"^  (?:-\w, )?(--\w+)( [A-Z]+)?", sextant("record", "--help").stdout, re.MULTILINE)
    assert len(flags) == 6
    for name, takes_value in flags:
        if name in ("--pid", "--job", "--for"):
            assert f"{name}: 'x' is not" in sextant("record", f"{name}=x", status=2).stderr
        else:
            sextant("record", "-oout", *([f"{name}=2", "true"] if takes_value else [name]))
    assert sextant("record", "-o", "out", "printf", "%s,", "--help", "-o", "--").stdout == "--help,-o,--,"


def test_the_recorder_is_found_through_a_link_and_its_absence_costs_only_the_recording():
    os.symlink(BINARY, "link")
    subprocess.run(["./link", *RECORD[1:], "true"], check=True)
    assert writers_in("out")[0].end["exit_code"] == 0
    shutil.copy(BINARY, "alone")
    result = subprocess.run(["./alone", "record", "--", "sh", "-c", "exit 5"], capture_output=True, text=True)
    assert result.returncode == 5 and "nothing is recorded" in result.stderr


@pytest.mark.skipif(SANITIZED, reason="skipped: sanitizers add their own libraries and memory")
def test_the_recorder_is_small_and_its_size_is_not_the_commands():
    libraries = subprocess.run(["ldd", RECORDER], capture_output=True, text=True).stdout
    assert "libc.so" in libraries and not re.search("hdf5|sqlite|arrow|stdc", libraries)
    end = record("true")[1].end
    assert end["largest_process_kib"] < 4096 and end["recorder_mem_kib"] < 8192


def test_a_journal_can_be_read_while_it_is_written():
    with start("cat", options=["--interval", "0.05"], stdin=subprocess.PIPE) as run:
        count = len(started_writer()["sample"])
        wait_until(lambda: len(started_writer()["sample"]) > count + 3)
        assert abs(started_writer().start["wall_ms"] / 1000 - time.time()) < 100 and run.poll() is None
