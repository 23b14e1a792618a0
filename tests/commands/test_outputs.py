"""No output takes the place of an input or of another output, or opens a file to new readers."""

import gzip
import os
import shutil
from pathlib import Path

import pytest

from harness import DATA, need_parquet, sextant

SLURM = DATA / "slurm-22.05"
RECORDS = SLURM / "accounting/parsable2-all.txt"
EVENTS = DATA / "event-files/inputs/key_ok.h5"


@pytest.mark.parametrize(
    "command",
    [
        "job 1025 -o job_1025.h5",
        "job 1025 . --html job_1025.h5",
        "job 1025 . --svg dump.txt",
        "compare 1025 1023 . -o job_1025.h5",
        "compare 1023 1025 . --html dump.txt",
        "extract 1025 . -o job_1025.h5",
        "list . -o job_1025.h5",
        "jobs . -o dump.txt",
        "usage . --html dump.txt",
        "advise . -o dump.txt",
    ],
)
def test_an_input_that_was_found_and_not_named_is_not_replaced(command):
    copies = {Path("job_1025.h5"): SLURM / "merged/job_1025.h5", Path("dump.txt"): RECORDS}
    for copy, original in copies.items():
        shutil.copyfile(original, copy)
    result = sextant(*command.split(), status=2, env={"PATH": "/nonexistent"})
    assert "is an input" in result.stderr
    assert all(copy.read_bytes() == original.read_bytes() for copy, original in copies.items())


@pytest.mark.parametrize(
    "command",
    [
        ["usage", RECORDS, "--html", "a", "-o", "a"],
        ["stat", EVENTS, "--html", "a", "-o", "./a"],
        ["job", "1025", RECORDS, "--html", "a", "--svg", "./a"],
        ["compare", "1023", "1025", RECORDS, "--svg", "a", "-o", "link"],
    ],
)
def test_two_outputs_may_not_share_a_file(command):
    Path("link").symlink_to("a")
    assert "the same file" in sextant(*command, status=2).stderr
    assert not Path("a").exists()


def test_two_outputs_may_both_be_discarded():
    assert sextant("usage", RECORDS, "--html", "/dev/null", "-o", "/dev/null").stdout == ""


@pytest.mark.skipif(os.geteuid() != 0, reason="skipped: only root can give a file to any group")
def test_a_replaced_output_keeps_its_group_and_mode():
    output = Path("jobs.csv")
    output.touch(0o640)
    os.chown(output, -1, 4242)
    sextant("jobs", RECORDS, "-o", output)
    assert output.stat().st_size > 0
    assert (output.stat().st_gid, output.stat().st_mode & 0o777) == (4242, 0o640)


REPORTS = [
    ["stat", EVENTS, "--html"],
    ["stat", EVENTS, "-o"],
    ["job", 1025, RECORDS, "--html"],
    ["job", SLURM / "merged/job_1025.h5", "--svg"],
    ["compare", 1023, 1025, RECORDS, "--html"],
    ["usage", RECORDS, "--html"],
    ["jobs", RECORDS, "--format", "csv", "-o"],
    ["advise", RECORDS, "-o"],
    ["list", SLURM / "merged/job_1025.h5", "-o"],
    ["extract", SLURM / "merged/job_1025.h5", "-o"],
]
DATA_FILES = {
    "hdf5": EVENTS.read_bytes(),
    "packed hdf5": gzip.compress(EVENTS.read_bytes()),
    "dump": RECORDS.read_bytes(),
    "packed dump": gzip.compress(RECORDS.read_bytes()),
    "completion log": (SLURM / "accounting/jobcomp.log").read_bytes(),
    "database": b"SQLite format 3\0" + bytes(100),
    "parquet": b"PAR1" + bytes(100),
}


@pytest.mark.parametrize("command", REPORTS)
def test_no_report_replaces_a_data_file(command):
    for kind, content in DATA_FILES.items():
        Path("victim").write_bytes(content)
        assert "victim is an input file" in sextant(*command, "victim", status=2).stderr, kind
        assert Path("victim").read_bytes() == content, kind


def test_the_drop_in_replaces_no_data_file():
    Path("victim").write_bytes(DATA_FILES["hdf5"])
    result = sextant(
        "sh5util",
        "-j",
        1025,
        "-E",
        "-l",
        "Node:Totals",
        "-s",
        "Energy",
        "-i",
        SLURM / "merged/job_1025.h5",
        "-o",
        "victim",
        status=None,
    )
    assert result.returncode != 0 and "victim is an input file" in result.stderr
    assert Path("victim").read_bytes() == DATA_FILES["hdf5"]


@pytest.mark.parametrize(
    "command",
    [
        ["jobs", RECORDS],
        ["jobs", RECORDS, "--steps", "--fields", "all"],
        ["job", 1025, RECORDS],
        ["job", 1025, RECORDS, "--table", "job"],
        ["compare", 1023, 1025, RECORDS],
        ["usage", RECORDS],
        ["advise", RECORDS, "--min-runs", 1],
        ["list", SLURM / "merged/job_1025.h5"],
        ["extract", SLURM / "merged/job_1025.h5", "--level", "totals"],
        ["stat", EVENTS],
    ],
)
@pytest.mark.parametrize("name", ["out.txt", "out.csv", "out.json", "out.jsonl", "out.parquet"])
def test_a_report_replaces_its_own_earlier_output(command, name):
    if name.endswith(".parquet"):
        need_parquet()
    sextant(*command, "-o", name)
    first = Path(name).stat().st_ino
    sextant(*command, "-o", name)
    assert Path(name).stat().st_ino != first


@pytest.mark.parametrize(
    "name", ["x.csv.gz", "x.json.zst", "x.SQLITE", "x.db", "x.h5", "x.tsv", "x.html", "x.xlsx"]
)
@pytest.mark.parametrize("flags", [[], ["--format", "csv"]])
def test_a_name_that_promises_another_format_is_refused(name, flags):
    assert f"{name}: the name says" in sextant("jobs", RECORDS, *flags, "-o", name, status=2).stderr
    assert os.listdir() == []


@pytest.mark.parametrize(
    "command",
    [
        ["usage", RECORDS, "--html", "x.html.gz"],
        ["stat", EVENTS, "--html", "x.h5"],
        ["export", RECORDS, "-o", "x.sqlite.gz"],
        ["merge", 1023, SLURM / "profile", "-o", "x.h5.gz"],
    ],
)
def test_pages_exports_and_job_files_get_no_misleading_name(command):
    assert "the name says" in sextant(*command, status=2).stderr
    assert os.listdir() == []
