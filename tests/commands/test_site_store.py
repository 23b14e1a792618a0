"""The site's store is its users' to write, so what lies there is checked. The journals are synthetic."""

import os
import shutil
from pathlib import Path

import pytest

from harness import sextant, sextant_json
from made_recordings import MIB, accounting, in_slurm, recorder, save

OPENING = "===== Sextant's verdict on this job ====="
CLOSING = "===== End of Sextant's verdict ====="


@pytest.fixture(autouse=True)
def _site(tmp_path, monkeypatch):
    """Job 77 is user-a's, says a stand-in for sacct. No account has that name."""
    header, *rows = Path(accounting(("batch", 60, 60, 1))).read_text().splitlines()
    lines = [f"{header}|User|Cluster|JobIDRaw", *(f"{row}|user-a|alpine|{row.split('|')[0]}" for row in rows)]
    Path("sacct.txt").write_text("\n".join(lines) + "\n")
    Path("bin").mkdir()
    Path("bin/sacct").write_text(f"#!/bin/sh\nexec /bin/cat {tmp_path}/sacct.txt\n")
    Path("bin/sacct").chmod(0o755)
    Path("store").mkdir()
    Path("site.conf").write_text(f"busy_cores = 0.5\nsite.store = {tmp_path}/store/  # shared\n")
    monkeypatch.setenv("SEXTANT_CONFIG", str(tmp_path / "site.conf"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", str(tmp_path))


def journal_in(folder, mib=700, **start):
    save({"alpine.77.0.batch.n1": recorder(mib=mib, **in_slurm("batch", **start))}, folder)
    return Path(folder, "alpine.77.0.batch.n1.journal").absolute()


def peaks(*inputs):
    one = sextant_json("job", 77, *inputs)
    [listed] = sextant_json("jobs", *(inputs or ["--all-users"]))
    return {one["mem_peak_bytes"], listed["mem_peak_bytes"]}


WAYS = pytest.mark.parametrize("inputs", [(), ("sacct.txt", "store")], ids=["from Slurm", "named"])
OWN = "store/user-a/alpine/77"


@WAYS
def test_a_recording_is_found_under_its_jobs_owner(inputs):
    journal_in(OWN)
    assert peaks(*inputs) == {700 * MIB}


def link_to_a_journal():
    Path(OWN).mkdir(parents=True)
    Path(OWN, "alpine.77.0.batch.n1.journal").symlink_to(journal_in("private"))


def link_to_a_job():
    Path(OWN).parent.mkdir(parents=True)
    Path(OWN).symlink_to(journal_in("private").parent)


def link_to_a_cluster():
    Path("store/user-a").mkdir()
    Path("store/user-a/alpine").symlink_to(journal_in("private/77").parents[1])


def pipe():
    Path(OWN).mkdir(parents=True)
    os.mkfifo(f"{OWN}/alpine.77.0.batch.n1.journal")


def empty_file():
    journal_in(OWN).write_bytes(b"")


def no_journal():
    journal_in(OWN).write_bytes(bytes(range(256)))


def file_of_another():
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    os.chown(journal_in(OWN), 12345, 12345)


def in_another_users_folder():
    journal_in("store/user-b/alpine/77")


def in_another_jobs_folder():
    journal_in("store/user-a/alpine/78")


def in_another_users_name():
    journal_in(OWN, user="user-b")


@WAYS
@pytest.mark.parametrize(
    "plant",
    [
        link_to_a_journal,
        link_to_a_job,
        link_to_a_cluster,
        pipe,
        empty_file,
        no_journal,
        file_of_another,
        in_another_users_folder,
        in_another_jobs_folder,
        in_another_users_name,
    ],
)
def test_what_is_not_the_owners_journal_of_the_job_is_not_read(plant, inputs):
    unrecorded = peaks(*inputs)
    plant()
    assert peaks(*inputs) == unrecorded != {700 * MIB}


def test_a_link_in_a_jobs_folder_is_reported():
    link_to_a_journal()
    assert "not read: a link" in sextant("job", 77).stderr


def test_nothing_in_the_store_adds_to_what_was_allocated():
    before = sextant_json("jobs", "sacct.txt")
    journal_in("store/user-b/alpine/99", job_id=99)
    forged = Path("sacct.txt").read_text().replace("77", "98")
    Path("store/user-b/alpine/99/sacct.txt").write_text(forged)
    assert sextant_json("jobs", "sacct.txt", "store") == before


def test_a_job_that_two_users_claim_is_not_exported_from_either():
    journal_in(OWN)
    journal_in("store/user-b/alpine/77", mib=900)
    result = sextant("export", "sacct.txt", "store", "-o", "all.sqlite", status=3)
    assert "user-a and user-b each have a recording of job 77" in result.stderr
    assert peaks("all.sqlite") == peaks("sacct.txt")


def test_a_verdict_has_ten_lines_at_most_and_is_not_taken_for_the_jobs_output():
    record = accounting(("batch", 60, 60, 1), state="FAILED")
    Path("logs").mkdir()
    Path("logs/slurm-77.out").write_text("run.sh: line 3: " + "samtoolz" * 200 + ": command not found\n")
    verdict = sextant("site", "verdict", 77, record, "logs").stdout.splitlines()
    assert (verdict[0], verdict[-1]) == (OPENING, CLOSING)
    assert "not found" in verdict[1]
    assert len(verdict) <= 10

    def cause(*lines):
        Path("job.log").write_text("\n".join(["starting", *lines, ""]))
        return sextant_json("job", 77, record, "--log", "job.log")["output"]["cause"]

    error = "run.sh: line 3: samtoolz: command not found"
    assert cause(OPENING, error, CLOSING) == cause() != cause(error)
    assert cause(OPENING, CLOSING, error) == cause(OPENING, error) == cause(error)


@pytest.mark.parametrize(("step", "begin"), [("batch", 0.5), ("batch", -0.5), ("0", 0.5), ("0", -0.5)])
def test_a_task_counts_once_whether_the_sites_recorder_or_the_users_began_first(step, begin):
    """Under Open MPI, the user's is of the batch step and the site's of the daemon's."""
    sites = recorder(mib=200, pid=50, attached=1, **in_slurm(step))
    users = recorder(mib=200, begin=begin, pid=51, outer_pid=50, **in_slurm("batch", launch="own"))
    report = sextant_json("job", save({"sites": sites, "users": users}))
    assert (report["cpu_s"], report["mem_peak_bytes"]) == (60, 200 * MIB)


@pytest.mark.parametrize(
    ("folder", "job", "is_taken"),
    [(OWN, 77, True), ("store/user-b/alpine/77", 77, False), ("store/user-a/alpine/78", 78, False)],
    ids=["its owner's", "another user's", "of an invented job"],
)
def test_an_export_takes_from_the_store_only_what_a_record_vouches_for(folder, job, is_taken):
    start = in_slurm("batch") | {"job_id": job}
    save({f"alpine.{job}.0.batch.n1": recorder(mib=700, **start)}, folder)
    sextant("export", "sacct.txt", "-o", "all.sqlite")
    said = sextant("export", "store", "-o", "all.sqlite").stderr
    [exported] = sextant_json("jobs", "all.sqlite")
    assert (exported["id"], exported["mem_peak_bytes"] == 700 * MIB) == ("77", is_taken)
    assert ("left out" in said) != is_taken


@pytest.mark.parametrize("stale_answers", [0, 2, 1000])
def test_a_verdict_waits_for_accounting_to_hear_of_the_end(stale_answers, tmp_path):
    Path("stale.txt").write_text(Path("sacct.txt").read_text().replace("COMPLETED", "RUNNING"))
    Path("bin/sacct").write_text(
        f"#!/bin/sh\ncd {tmp_path}; echo >> calls\n"
        f"[ $(/usr/bin/wc -l < calls) -gt {stale_answers} ] && exec /bin/cat sacct.txt\n"
        "exec /bin/cat stale.txt\n"
    )
    is_late = stale_answers == 1000
    result = sextant("site", "verdict", "--ended", 77, status=1 if is_late else 0)
    assert ("completed" in result.stdout, "running" in result.stdout) == (not is_late, False)


@pytest.mark.parametrize("mode", [0o000, 0o444], ids=["closed", "only listed"])
def test_a_closed_folder_is_not_taken_for_an_empty_one(tmp_path, ordinary_user, mode):
    shutil.copy(tmp_path / "sacct.txt", ".")
    Path("sacct").write_text("#!/bin/sh\nexec /bin/cat sacct.txt\n")
    Path("sacct").chmod(0o755)
    Path("site.conf").write_text(f"site.store = {Path.cwd()}/store\n")
    journal_in(OWN)
    options = {"env": {"SEXTANT_CONFIG": "site.conf", "PATH": str(Path.cwd())}, **ordinary_user}
    assert sextant_json("job", 77, **options)["mem_peak_bytes"] == 700 * MIB
    Path(OWN).chmod(mode)
    notes = sextant("job", 77, **options).stderr
    named = sextant("jobs", "sacct.txt", "store", status=3, **options).stderr
    Path(OWN).chmod(0o755)
    assert "you may not read the recordings of user-a" in notes
    assert OWN in named and "Permission denied" in named
