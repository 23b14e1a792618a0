"""What every command shares: help, usage errors and safe output."""

import os
import re
import resource
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest

from harness import BINARY, DATA, need_tool, sextant
from made_profiles import table, write_node_step

JOB = DATA / "slurm-22.05/merged/job_1025.h5"


def command_names():
    return re.findall(r"^  (\w+)  ", sextant("--help").stdout.split("Drop-ins")[0], re.MULTILINE)


def test_every_command_has_help_with_an_example():
    assert {"extract", "list"} <= set(command_names())
    for name in command_names():
        assert f"sextant {name} " in sextant(name, "--help").stdout.split("Examples:")[1]


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["nonsense"],
        ["extract"],
        ["extract", JOB, "--nonsense"],
        ["extract", JOB, "--threads", "0"],
        ["extract", JOB, "--format", "xml"],
        ["extract", JOB, "--tz", "Mars/Olympus"],
        ["extract", JOB, "-o"],
    ],
)
def test_wrong_usage_is_status_2_with_nothing_on_standard_output(arguments):
    result = sextant(*arguments, status=2)
    assert result.stdout == "" and "--help" in result.stderr


def test_an_input_may_have_any_name():
    for name in ("a b,c.h5", "[x,y]", "-dash"):
        os.symlink(JOB, name)
        assert "node[01-04]" in sextant("list", "--", name).stdout


def test_a_failed_write_keeps_the_old_file(tmp_path):
    Path("out.csv").write_text("old")
    result = sextant(
        "extract",
        JOB,
        "-o",
        "out.csv",
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert "out.csv: cannot write" in result.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "old")]


def test_output_keeps_a_files_permissions_and_follows_a_link():
    Path("real.csv").touch(0o600)
    os.symlink("real.csv", "link.csv")
    sextant("extract", JOB, "-o", "link.csv")
    assert Path("link.csv").is_symlink() and Path("real.csv").read_text().startswith("step,node")
    assert stat.S_IMODE(Path("real.csv").stat().st_mode) == 0o600


def test_a_pipe_as_output_is_written_in_place():
    os.mkfifo("pipe")
    with subprocess.Popen(["timeout", "60", "cat", "pipe"], stdout=subprocess.PIPE) as reader:
        sextant("list", JOB, "-o", "pipe")
        assert b"node[01-04]" in reader.stdout.read()
    assert Path("pipe").is_fifo()


def test_a_closed_pipe_ends_the_command_silently():
    with subprocess.Popen(
        [BINARY, "extract", "-q", JOB], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as run:
        run.stdout.read(10)
        run.stdout.close()
        assert (run.wait(), run.stderr.read()) == (-signal.SIGPIPE, b"")


def test_ctrl_c_leaves_no_partial_output(tmp_path):
    # A warning into a full pipe holds the command still while its output is staged.
    write_node_step("7_0_n1.h5", {"Energy": table([0, 1], Power=[1, 2**63])})
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(writing, b"x" * 4096)
    os.set_blocking(writing, True)
    with subprocess.Popen(
        [BINARY, "extract", "7_0_n1.h5", "-o", "out.csv"],
        stderr=writing,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while run.poll() is None and not list(tmp_path.glob(".out.csv*")):
            time.sleep(0.01)
        run.send_signal(signal.SIGINT)
    os.close(reading)
    os.close(writing)
    assert run.returncode == -signal.SIGINT
    assert [path.name for path in tmp_path.iterdir()] == ["7_0_n1.h5"]


def test_version_names_the_libraries():
    assert re.match(r"sextant \d+\.\d+\.\d+\nHDF5 \d+\.\d+", sextant("--version").stdout)


def test_the_manual_page_has_every_command():
    page = sextant("manual").stdout
    assert all(f".SS \\&sextant {name} " in page for name in command_names())


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("extr", "extract"),
        ("extract --lev", "--level"),
        ("extract x.h5 --level t", "totals"),
        ("extract x", ""),
    ],
)
def test_bash_completes_commands_flags_and_choices(typed, offered):
    script = sextant("completion", "bash").stdout
    script += (
        f'COMP_WORDS=(sextant {typed}) COMP_CWORD={len(typed.split())}; _sextant; echo "${{COMPREPLY[@]}}"'
    )
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == offered


def test_zsh_completion_hands_over_a_commands_flags():
    script = '_arguments() { print -l -- "$@"; }; words=(sextant extract -); CURRENT=3; _sextant() {\n'
    script += sextant("completion", "zsh").stdout + "}; _sextant"
    assert ":value:(samples totals)" in subprocess.check_output([need_tool("zsh"), "-fc", script], text=True)


@pytest.mark.parametrize("name", ["jobs", "sh5util", "sacct", "nu_stat"])
def test_help_before_a_name_is_help_after_it(name):
    before, after = sextant("help", name, status=None), sextant(name, "--help", status=None)
    assert name in before.stdout + before.stderr
    assert (before.stdout, before.stderr) == (after.stdout, after.stderr)


@pytest.mark.parametrize("command", ["merge", "extract", "list"])
@pytest.mark.parametrize(
    ("typed", "job"),
    [("16_3", "16_3"), ("19+1", "19+1"), ("1,2", "1,2"), ("16_3.0", "16_3"), ("9" * 25, "9" * 25)],
)
def test_an_id_that_names_no_profile_says_how_to_find_the_raw_one(command, typed, job):
    assert f"sacct -X -j {job} -o JobID,JobIDRaw" in sextant(command, typed, ".", status=2).stderr
