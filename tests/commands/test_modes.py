"""A new file is no more readable than its inputs, and one that exists keeps its modes."""

import os
import stat
import struct
from pathlib import Path

import pytest

from harness import NOBODY, need_parquet, needs_root, sextant
from job_files import copy_job
from made_recordings import T0, in_slurm, recorder
from usage_support import HEADER, job

RECORDS = HEADER + job(1, busy=1, rss="1G") + job(2, user="bob", busy=2, rss="2G")
GROUP, OTHER_GROUP = 4242, 4343


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def dump(path="in/jobs.txt", bits=0o644, group=-1, text=RECORDS):
    path = Path(path)
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_text(text)
    path.chmod(bits)
    os.chown(path, -1, group)
    return path


def listed(*inputs, **options):
    sextant("jobs", *inputs, "-o", "out.csv", **options)
    return mode("out.csv")


@pytest.mark.parametrize("bits", [0o644, 0o640, 0o600])
def test_each_command_follows_its_inputs(bits):
    records = dump(bits=bits)
    for path in copy_job(1023):
        path.chmod(bits)
    Path("out").mkdir()
    for command in (
        ["jobs", records, "-o", "out/jobs.csv"],
        ["advise", records, "-o", "out/advice.json"],
        ["usage", records, "-o", "out/usage.txt", "--html", "out/usage.html", "--reports", "out/reports"],
        ["job", 1, records, "-o", "out/job.txt", "--html", "out/job.html"],
        ["compare", 1, 2, records, "-o", "out/both.json", "--html", "out/both.html"],
        ["job", 1023, "profile", "--svg", "out/job.svg"],
        ["list", "profile", "-o", "out/list.txt"],
        ["extract", 1023, "profile", "-o", "out/samples.csv"],
        ["merge", 1023, "profile", "-o", "out/job.h5"],
        ["stat", "out/job.h5", "-o", "out/stat.txt", "--html", "out/stat.html"],
        ["sh5util", "-j", 1023, "-p", "profile", "-u", "alice", "-S", "-o", "out/old.h5"],
        [
            "sh5util",
            "-j",
            1023,
            "-E",
            "-s",
            "Tasks",
            "-l",
            "Node:Totals",
            "-i",
            "out/job.h5",
            "-o",
            "out/old.csv",
        ],
    ):
        sextant(*command)
    modes = {str(path): mode(path) for path in Path("out").rglob("*") if path.is_file()}
    assert len(modes) == 20 and modes == dict.fromkeys(modes, bits)
    assert mode("out/reports") == {0o644: 0o755, 0o640: 0o750, 0o600: 0o700}[bits]


@pytest.mark.parametrize(
    ("folder", "expected"), [(0o755, 0o644), (0o711, 0o644), (0o750, 0o640), (0o700, 0o600)]
)
@pytest.mark.parametrize("named", ["in/deep/jobs.txt", "in", "link.txt"])
def test_a_readable_file_in_a_closed_folder(named, folder, expected):
    Path("link.txt").symlink_to(dump("in/deep/jobs.txt"))
    Path("in").chmod(folder)
    assert listed(named) == expected


def test_a_folder_that_closes_the_output_too_does_not_count():
    dump("jobs.txt")
    Path().chmod(0o700)
    assert listed("jobs.txt") == 0o644


def test_the_umask_still_holds():
    assert listed(dump(), umask=0o027) == 0o640


def test_the_least_readable_of_a_folders_files_counts():
    dump()
    dump("in/more.txt", 0o600, text=HEADER + job(3))
    assert listed("in") == 0o600


@needs_root
def test_a_groups_rights_stay_with_that_group():
    assert listed(dump(bits=0o660, group=GROUP), umask=0) == 0o640
    assert os.stat("out.csv").st_gid == GROUP
    os.unlink("out.csv")
    assert listed("in/jobs.txt", dump("in/more.txt", 0o640, OTHER_GROUP, HEADER + job(3))) == 0o600


@needs_root
def test_a_group_that_we_cannot_give_gets_nothing(ordinary_user):
    os.chown(dump(bits=0o640, group=GROUP), NOBODY, GROUP)
    assert listed("in/jobs.txt", **ordinary_user) == 0o600


def share_with_one_user(path):
    """As `setfacl -m u:NOBODY:r,g::-,o::-` does, after which the mode reads 0640."""
    entries = [(1, 6, -1), (2, 4, NOBODY), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    stored = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, "system.posix_acl_access", stored)
    except OSError:
        pytest.skip("skipped: this file system has no access control lists")
    return os.getxattr(path, "system.posix_acl_access")


def test_an_access_control_list_is_not_taken_for_a_groups_rights():
    share_with_one_user(dump())
    assert listed("in/jobs.txt") == 0o600
    stored = share_with_one_user("out.csv")
    listed("in/jobs.txt")
    assert os.getxattr("out.csv", "system.posix_acl_access") == stored


@pytest.mark.parametrize("pipe", ["-", "/dev/stdin"])
def test_what_came_from_a_pipe_is_private(pipe):
    assert listed(pipe, stdin=RECORDS) == 0o600


def test_what_came_from_slurm_is_private():
    dump("bin/sacct", 0o755, text=f'#!/bin/sh\n[ "$1" != --helpformat ] && /bin/cat {dump().resolve()}\n')
    sextant("usage", "-o", "out.csv", "--html", "out.html", "--reports", "all", env={"PATH": "bin"})
    assert [mode(path) for path in ("out.csv", "out.html", "all/ann.txt", "all")] == [0o600] * 3 + [0o700]


def test_a_quoted_output_counts():
    records = dump(text=HEADER + job(1, state="FAILED"))
    dump("slurm-1.out", 0o600, text="Segmentation fault in secret.c\n")
    sextant("job", 1, records, "--log", "slurm-1.out", "--html", "with.html")
    sextant("job", 1, records, "--no-log", "--html", "without.html")
    assert "secret.c" in Path("with.html").read_text()
    assert (mode("with.html"), mode("without.html")) == (0o600, 0o644)


@pytest.mark.parametrize("command", ["job", "jobs", "usage", "advise"])
def test_a_recording_that_is_found_counts(command):
    dump(text=HEADER + job(77, T0, 1 / 60, cluster="alpine"))
    Path("in/alpine.77.0.0.n1.journal").write_bytes(recorder(**in_slurm()))
    for bits in (0o644, 0o600):
        Path("in/alpine.77.0.0.n1.journal").chmod(bits)
        sextant(command, "in", "-o", f"{bits}.json")
        assert mode(f"{bits}.json") == bits


def test_every_file_of_an_export_counts():
    need_parquet()
    sextant("export", dump(), "-o", "lake")
    assert listed("lake") == 0o644
    os.unlink("out.csv")
    for path in Path("lake").rglob("*.parquet"):
        path.chmod(0o600)
    assert listed("lake") == 0o600


def test_a_file_that_exists_keeps_its_modes():
    Path("out.csv").touch(0o644)
    assert listed("-", stdin=RECORDS) == 0o644


def test_a_new_report_is_like_those_in_its_folder():
    sextant("usage", "-", "--reports", "all", stdin=HEADER + job(1))
    for path in Path("all").iterdir():
        path.chmod(0o640)
    Path("all").chmod(0o750)
    sextant("usage", "-", "--reports", "all", stdin=RECORDS, umask=0o077)
    assert [mode(path) for path in ("all", "all/ann.txt", "all/bob.txt", "all/bob.html")] == [0o750] + [
        0o640
    ] * 3


def test_an_open_folder_without_reports_opens_none():
    dump("all/notes.txt")
    dump("all/notes.html")
    sextant("usage", "-", "--reports", "all", stdin=RECORDS)
    assert (mode("all"), mode("all/ann.txt")) == (0o755, 0o600)


def test_a_users_own_closed_profile_folder_closes_the_job_file():
    copy_job(1023)
    Path("profile/alice").chmod(0o700)
    sextant("merge", 1023, "profile")
    assert mode("job_1023.h5") == 0o600
