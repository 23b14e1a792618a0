"""bin/sextant, which becomes the recorder or the main program."""

import os
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BINARY, DATA, SANITIZED, environment, sextant
from record_support import writers_in


def run(*command, **options):
    return subprocess.run(command, env=environment(), capture_output=True, text=True, **options)


@pytest.mark.skipif(SANITIZED, reason="skipped: sanitizers need terabytes of address space")
@pytest.mark.parametrize("limit_kib", [20_000, 6_000])
def test_a_job_with_little_address_space_runs_and_is_recorded(limit_kib):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (limit_kib * 1024,) * 2)

    result = run(BINARY, "record", "-o", "out", "--", "echo", "ok", preexec_fn=limit)
    assert (result.returncode, result.stdout) == (0, "ok\n")
    assert writers_in("out")[0].end["exit_code"] == 0
    if limit_kib == 6_000:  # The limit does bind.
        assert run(BINARY, "--version", preexec_fn=limit).returncode != 0


def test_the_main_program_keeps_the_process_its_name_and_its_arguments():
    os.symlink(BINARY, "sextant")
    os.mkfifo("dump")
    with subprocess.Popen(
        ["./sextant", "jobs", "dump"], env=environment(), stdout=subprocess.PIPE
    ) as command:
        with open("dump", "wb") as dump:
            assert Path(f"/proc/{command.pid}/comm").read_text() == "sextant\n"
            assert Path(f"/proc/{command.pid}/cmdline").read_text() == "./sextant\0jobs\0dump\0"
            dump.write((DATA / "slurm-22.05/accounting/parsable2-all.txt").read_bytes())
        assert b"ocean-model" in command.stdout.read()


def test_the_help_of_record_is_the_main_programs():
    assert "--interval" in sextant("record", "--help").stdout == sextant("help", "record").stdout
    assert "give a command to record" in sextant("record", status=2).stderr


def test_a_copy_of_the_command_alone_says_what_it_lacks_and_still_runs_the_job():
    os.mkdir("bin")
    shutil.copy(BINARY, "bin")
    result = run("bin/sextant", "--version")
    assert result.returncode == 1 and "libexec/sextant/sextant-main: cannot run" in result.stderr
    assert run("bin/sextant", "record", "-o", "out", "--", "echo", "ok").stdout == "ok\n"
    missing = run("bin/sextant", "record", "--", "no\x1b[31mpe")
    assert missing.returncode == 127 and "\x1b" not in missing.stderr
    assert run("bin/sextant", "record", "--", "/").returncode == 126
    assert run("bin/sextant", "record", "--").returncode == 1
