"""Every command finds the same files in a folder, and a job on a cluster."""

import gzip
import os
import shutil
from pathlib import Path

import pytest

from export_support import query
from harness import DATA, NOBODY, sextant, sextant_json

SLURM = DATA / "slurm-22.05"
NODE_STEPS = sorted((SLURM / "profile").rglob("1023_*.h5"))
DEEP = "archive/2026/12/25/cluster/a/b/c"
EXPORT = ["export", "-o", "out.sqlite"]
COMMANDS = [["jobs"], ["usage"], ["advise"], ["list"], ["extract"], EXPORT]


def put_dump(folder, job=1023, name="dump.txt"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    text = f"JobID|JobName|User|State|AllocCPUS|Elapsed\n{job}|a|ann|COMPLETED|2|01:00:00\n".encode()
    Path(folder, name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)


def put_profile(folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path in NODE_STEPS:
        shutil.copyfile(path, Path(folder, path.name))


def assert_all_find_job_1023(folder):
    assert [job["id"] for job in sextant_json("jobs", folder)] == ["1023"]
    assert sextant_json("usage", folder)[0]["core_hours"] == 2
    report = sextant_json("job", 1023, folder)
    assert report["user"] == "ann" and report["mem_source"] == "profile"
    steps = {path.name.split("_")[1] for path in NODE_STEPS}
    assert {row["step"] for row in sextant_json("list", 1023, folder)} == steps
    samples = len(sextant_json("extract", folder, "--series", "all"))
    sextant(*EXPORT, folder)
    assert query("out.sqlite", "SELECT count(*) AS n FROM samples") == [{"n": samples}] and samples > 0
    assert query("out.sqlite", "SELECT user FROM jobs") == [{"user": "ann"}]
    assert f"added {len(NODE_STEPS)} node-step" in sextant("merge", 1023, folder).stderr


@pytest.mark.parametrize("name", ["dump.txt", "dump.txt.gz", "dump.h5"])
def test_files_are_found_at_any_depth_and_by_their_content(name):
    put_dump(DEEP, name=name)
    put_profile(DEEP)
    assert_all_find_job_1023("archive")


def test_links_to_folders_are_followed_once():
    put_dump("elsewhere")
    put_profile("elsewhere")
    put_dump("beside", job=7)
    Path("archive").mkdir()
    for link, target in {"alice": "../elsewhere", "again": "alice", "loop": ".", "up": ".."}.items():
        Path("archive", link).symlink_to(target)
    assert_all_find_job_1023("archive")


def test_hidden_folders_and_pipes_are_passed_over():
    put_dump("archive")
    put_profile("archive")
    put_dump("archive/.snapshot", job=7)
    os.mkfifo("archive/pipe")
    assert_all_find_job_1023("archive")


def test_a_named_dump_may_be_called_h5_and_a_profile_hdf5():
    put_dump(".", job=1025, name="dump.h5")
    Path("profiles").mkdir()
    shutil.copyfile(SLURM / "merged/job_1025.h5", "profiles/job_1025.hdf5")
    report = sextant_json("job", 1025, "dump.h5", "profiles")
    assert report["user"] == "ann" and report["mem_source"] == "profile"


@pytest.mark.parametrize("command", COMMANDS)
def test_a_closed_folder_is_named_with_status_3(command, ordinary_user):
    put_dump("archive")
    put_profile("archive")
    sextant(*command, "archive", **ordinary_user)
    Path("archive/private").mkdir(0)
    assert "archive/private: cannot list" in sextant(*command, "archive", status=3, **ordinary_user).stderr


@pytest.mark.parametrize("command", ["job", "list", "extract", "merge"])
def test_other_users_folders_do_not_spoil_a_job_that_is_found(command, ordinary_user):
    put_profile("profile/alice")
    Path("profile/bob").mkdir(0)
    assert "profile/bob" in sextant(command, 1023, "profile", **ordinary_user).stderr
    assert "profile/bob" in sextant(command, 1024, "profile", status=1, **ordinary_user).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="skipped: only root can act for another user")
@pytest.mark.parametrize("command", COMMANDS)
def test_another_users_link_to_a_folder_is_named_and_not_followed(command):
    put_dump("archive")
    put_profile("archive")
    put_dump("secret", job=777777)
    Path("archive/link").symlink_to("../secret")
    os.lchown("archive/link", NOBODY, NOBODY)
    result = sextant(*command, "archive", status=3)
    assert "archive/link: is another user's symbolic link" in result.stderr
    assert "777777" not in result.stdout


@pytest.mark.parametrize("command", [["list"], ["job", 1023], EXPORT, ["merge", 1023]])
def test_a_compressed_profile_is_named(command):
    put_profile("archive")
    victim = Path("archive", NODE_STEPS[0].name)
    Path(f"{victim}.gz").write_bytes(gzip.compress(victim.read_bytes()))
    sextant(*command, "archive")
    victim.unlink()
    assert f"{victim}.gz: a compressed profile" in sextant(*command, "archive", status=3).stderr


def test_merge_takes_the_nearest_folder_and_names_the_rest():
    put_profile("profile/alice")
    put_profile("profile/alice/backup")
    assert "profile/alice/backup" in sextant("merge", 1023, "profile", "--remove").stderr
    assert os.listdir("profile/alice") == ["backup"]
    sextant("sh5util", "-j", 1023, "-p", "profile", "-u", "alice")
    assert len(os.listdir("profile/alice/backup")) == len(NODE_STEPS)


def cluster(files):
    """The environment of a login node whose sacct prints the bundled dump."""
    files = {"sacct": f"#!/bin/sh\ncat '{SLURM}/accounting/by-id.txt'\n", "slurm.conf": ""} | files
    for name, text in files.items():
        Path("etc", name).parent.mkdir(parents=True, exist_ok=True)
        Path("etc", name).write_text(text)
    Path("etc/sacct").chmod(0o755)
    etc = Path("etc").resolve()
    return {"PATH": f"{etc}{os.pathsep}{os.environ['PATH']}", "SLURM_CONF": str(etc / "slurm.conf")}


SETTING = f"ProfileHDF5Dir={SLURM / 'profile'}\n"


@pytest.mark.parametrize(
    "files",
    [
        {"acct_gather.conf": SETTING},
        {"acct_gather.conf": "ProfileHDF5Dir=/old\nInclude profile.conf # ours\n", "profile.conf": SETTING},
        {"acct_gather.conf": "include\tconf.d/a\n", "conf.d/a": "INCLUDE conf.d/b\n", "conf.d/b": SETTING},
        {
            "acct_gather.conf": "Include gone\nInclude %c.conf\n",
            "slurm.conf": "ClusterName=east\n",
            "east.conf": SETTING,
        },
    ],
)
def test_the_id_is_enough_on_a_cluster(files):
    env = cluster(files)
    for command in ("list", "extract"):
        assert sextant(command, 1025, env=env).stdout == sextant(command, 1025, SLURM / "profile").stdout


def test_an_array_task_is_found_through_its_record():
    env = cluster({"acct_gather.conf": SETTING})
    header, *rows = (line.split("|") for line in (SLURM / "accounting/by-id.txt").read_text().splitlines())
    (raw_id,) = (row[header.index("JobIDRaw")] for row in rows if row[header.index("JobID")] == "1016_3")
    assert {row["job"] for row in sextant_json("list", "1016_3", env=env)} == {raw_id}
    sextant(*EXPORT, "1016_3", env=env)
    assert query("out.sqlite", "SELECT id, state FROM jobs") == [{"id": "1016_3", "state": "FAILED"}]
    assert query("out.sqlite", "SELECT count(*) AS n FROM samples")[0]["n"] > 0


def test_a_folder_named_like_an_id_is_exported_whole():
    put_dump("2026", job=7)
    assert "1 job added" in sextant(*EXPORT, 2026).stderr


def test_includes_in_a_circle_are_refused():
    env = cluster({"acct_gather.conf": "Include acct_gather.conf\n"})
    assert "limit of 100 files" in sextant("list", 1025, env=env, status=1).stderr
