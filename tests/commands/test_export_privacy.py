"""Who can read an export, and what of a job's command line is in it."""

import os
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from export_support import column, export, preloaded, query
from harness import BINARY, DATA, environment, need_parquet, needs_root, sextant_json
from made_recordings import recorder, save

HEADER = "JobID|JobName|User|State|Submit|Start|Elapsed|NCPUS|TotalCPU|Timelimit|Comment|SubmitLine\n"
WORKFLOW = "0b7a3f62-5c1e-4d0a-9f43-7e2d8c6b1a90"
GROUP = 4242


def job(number, month=3, state="COMPLETED", name="fit", comment="key SECRET"):
    time = f"2026-{month:02}-05T10:00:00"
    line = "sbatch --export=TOKEN=SECRET"
    return f"{number}|{name}|ann|{state}|{time}|{time}|01:00:00|2|01:00:00|09:00:00|{comment}|{line}\n"


def dump(*jobs, bits=0o644, group=-1):
    path = Path("dump.txt")
    path.write_text(HEADER + "".join(jobs))
    path.chmod(bits)
    os.chown(path, -1, group)
    return path


def all_of(out):
    return [Path(out), *Path(out).rglob("*")]


def assert_modes(out, bits, group=None):
    for path in all_of(out):
        searchable = (bits & 0o444) >> 2 if path.is_dir() else 0
        assert stat.S_IMODE(path.stat().st_mode) == bits | searchable, path
        assert group in (None, path.stat().st_gid), path


@pytest.mark.parametrize("bits", [0o644, 0o640, 0o600])
@pytest.mark.parametrize("inputs", [["dump.txt"], ["."], [1, "dump.txt"]])
def test_a_new_export_is_as_readable_as_its_input(out, bits, inputs):
    dump(job(1), bits=bits)
    export(*inputs, "-o", out)
    assert_modes(out, bits)


def test_a_pipe_or_one_private_journal_makes_it_private(out):
    export("-", "-o", out, stdin=HEADER + job(1))
    assert_modes(out, 0o600)
    Path(save(recorder(seconds=2)), "one.journal").chmod(0o600)
    export(dump(job(1)), "rec", "-o", f"second-{out}")
    assert_modes(f"second-{out}", 0o600)
    export(out, "-o", f"third-{out}")
    assert_modes(f"third-{out}", 0o600)


def test_an_answer_from_slurm_makes_it_private(out):
    Path("bin").mkdir()
    Path("bin/sacct").write_text(f"#!/bin/sh\ncat {dump(job(1)).absolute()}\n")
    Path("bin/sacct").chmod(0o755)
    export(1, "-o", out, env={"PATH": f"{Path('bin').absolute()}:/usr/bin:/bin"})
    assert_modes(out, 0o600)


def test_a_folder_that_was_there_keeps_its_mode_and_hides_the_tables():
    need_parquet()
    Path("lake").mkdir()
    export(dump(job(1), bits=0o600), "-o", "lake")
    assert stat.S_IMODE(Path("lake").stat().st_mode) == 0o755
    for inner in Path("lake").iterdir():
        assert_modes(inner, 0o600)


@pytest.mark.parametrize(
    ("bits", "group"), [(0o600, None), (0o664, None), pytest.param(0o640, GROUP, marks=needs_root)]
)
def test_an_export_that_exists_keeps_its_modes_in_new_files_too(out, bits, group):
    export(dump(job(1, state="RUNNING"), job(2)), "-o", out)
    for path in all_of(out):
        path.chmod(bits | ((bits & 0o444) >> 2 if path.is_dir() else 0))
        os.chown(path, -1, group or -1)
    export(dump(job(1), job(3, month=4)), "-o", out)
    export("-", "-o", out, stdin=HEADER + job(4, month=5))
    assert_modes(out, bits, group)
    assert {path.name for path in Path().iterdir()} == {"dump.txt", out}


@needs_root
def test_a_databases_journal_has_its_group():
    dump(*map(job, range(1, 2000)), bits=0o640, group=GROUP)
    env = environment(LD_PRELOAD=preloaded(DATA / "export/kill_at.c"), KILL_AT="15")
    assert subprocess.run([BINARY, "export", "dump.txt", "-o", "x.db"], env=env).returncode == -signal.SIGKILL
    for name in ("x.db", "x.db-journal"):
        assert_modes(name, 0o640, GROUP)


SECRETS = "SELECT comment, submit_line FROM runs ORDER BY job_number"
STORED = {"comment": "key SECRET", "submit_line": "sbatch --export=TOKEN=SECRET"}
WITHHELD = {"comment": None, "submit_line": None}


def test_submit_lines_and_comments_are_stored_only_on_request_and_then_stay(out):
    export(dump(job(1, state="RUNNING"), job(2)), "-o", out)
    assert query(out, SECRETS) == [WITHHELD] * 2
    assert "1 updated" in export(dump(job(1, state="RUNNING")), "-o", out, "--submit-lines")
    assert "1 job added, 1 updated, 1 unchanged" in export(dump(job(1), job(2), job(3)), "-o", out)
    assert query(out, SECRETS) == [STORED, WITHHELD, WITHHELD]
    export(out, "-o", "copy.sqlite")
    assert b"SECRET" not in Path("copy.sqlite").read_bytes()


@pytest.mark.parametrize("comment", ["rule_align_wildcards_SECRET", "align"])
def test_snakemakes_rule_outlives_its_comment(out, comment):
    records = dump(*(job(number, name=WORKFLOW, comment=comment) for number in range(1, 9)))
    export(records, "-o", out)
    assert column(out, "SELECT DISTINCT comment FROM runs") == ["rule_align"]
    assert [row["name"] for row in sextant_json("advise", out)] == ["align"]
    export(records, "-o", out, "--submit-lines")
    assert "8 unchanged" in export(records, "-o", out)
    assert column(out, "SELECT DISTINCT comment FROM runs") == [comment]
