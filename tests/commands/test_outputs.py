"""No output takes the place of an input or of another output, or opens a file to new readers."""

import os
import shutil
from pathlib import Path

import pytest

from harness import DATA, sextant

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
