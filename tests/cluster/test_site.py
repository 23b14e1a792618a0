"""A site that records every job, set up by the commands of docs/site.md."""

import contextlib
import json
import re
import subprocess
from pathlib import Path

import pytest

import manual_blocks
from cluster_support import CLUSTER, MIB, SITE_PAGE, entering, follow, site_undone_afterwards, wait_until
from journal_codec import writers_in

HERE = Path(__file__).parent
STORE = CLUSTER / "recordings"
USERS = {"alice": 100, "bob": 200, "carol": 300}  # The MiB that each one's task holds.
OPENING = "===== Sextant's verdict"


def run(user, command, status=0):
    result = subprocess.run(entering(user, command), capture_output=True, text=True, timeout=180)
    assert status is None or result.returncode == status, result.stdout + result.stderr
    return result


def submit(user, script, options=""):
    return run(user, f"sbatch --parsable {options} <<'END'\n#!/bin/bash\n{script}\nEND").stdout.strip()


def ended(job):
    wait_until(lambda: run("root", f"squeue -h -j {job}").stdout == "", 200)
    wait_until(lambda: not re.search("RUNNING|PENDING|^$", state_of(job)))
    return job


def state_of(job):
    return run("root", f"sacct -nPX -j {job} -o State").stdout.strip()


def report(user, job):
    return json.loads(run(user, f"sextant job {job} --format json").stdout)


def folder_of(user, job):
    return STORE / user / "alpine" / job


def output_of(user, job):
    return (CLUSTER / f"home/{user}/slurm-{job}.out").read_text()


@contextlib.contextmanager
def setting(line):
    run("root", f"echo '{line}' >> /etc/sextant.conf")
    try:
        yield
    finally:
        run("root", "sed -i '$d' /etc/sextant.conf")


@pytest.fixture(scope="module", autouse=True)
def _site():
    recording = SITE_PAGE.read_text().partition("\n### ")[0]
    with site_undone_afterwards():
        follow("root", manual_blocks.steps(recording))
        wait_until(lambda: run("alice", "srun -N4 true") and (STORE / "alice/alpine").exists())
        yield


@pytest.fixture(scope="module", autouse=True)
def too_slow(_site):
    """Started first, as no time limit is under a minute."""
    return submit("carol", "sleep 600", "-t 1 -J slow -w node04 --mail-type=END,FAIL")


@pytest.fixture(scope="module")
def jobs():
    started = {
        user: submit(user, f"srun -N2 -n2 work.py 4 10 {mib}\nsrun -N1 -n1 true", "-N2 -n2")
        for user, mib in USERS.items()
    }
    return {user: ended(job) for user, job in started.items()}


@pytest.mark.parametrize("user", USERS)
def test_an_unchanged_script_is_recorded_with_its_shell_and_steps(jobs, user):
    writers = writers_in(folder_of(user, jobs[user]))
    assert sorted(writer.start["step"] for writer in writers) == ["0", "0", "1", "batch"]
    assert all(writer["end"] for writer in writers)
    assert len(output_of(user, jobs[user]).split()) == 2
    assert report(user, jobs[user])["recording"] is not None


def test_only_the_owner_and_staff_can_read_a_recording(jobs):
    job = jobs["alice"]
    assert "Permission denied" in run("bob", f"ls /srv/recordings/alice/alpine/{job}", status=2).stderr
    refused = run("bob", f"sextant job {job} --format json")
    assert "you may not read the recordings of alice" in refused.stderr
    assert json.loads(refused.stdout).get("recording") is None
    assert report("staff", job)["recording"] == report("alice", job)["recording"]
    run("staff", f"touch /srv/recordings/alice/alpine/{job}/mine", status=1)


def test_usage_has_the_recorded_memory(jobs):
    for user, mib in USERS.items():
        usage = f"sextant usage --all-users --since 1d -j {jobs[user]} --format json"
        [row] = json.loads(run("staff", usage).stdout)
        # Two tasks, in a job of 1000 MiB.
        assert 2 * mib < 1000 * row["mem_efficiency"] < 2 * (mib + 30)
        assert json.loads(run("staff", usage + " --records-only").stdout)[0]["mem_efficiency"] is None


@pytest.mark.parametrize(
    "launch",
    [
        "sextant record --",
        "exec sextant record --",
        "srun sextant record --",
        'eval "$(sextant record --steps)"; srun',
    ],
)
def test_a_task_under_the_users_own_recorder_counts_once(launch):
    job = ended(submit("bob", f"{launch} work.py 4 50 200"))
    assert writers_in(CLUSTER / "home/bob/.local/state/sextant/recordings/alpine" / job)
    for reader in ("bob", "staff"):
        found = report(reader, job)
        assert 200 * MIB < found["mem_peak_bytes"] < 300 * MIB
    assert run("bob", f"sextant stacks {job}").stdout != ""


def test_a_jobs_environment_does_not_steer_the_hooks():
    steering = (
        "SEXTANT_CONFIG=/dev/null SEXTANT_RECORDINGS=$HOME/elsewhere SEXTANT_RECORD_OUTPUT=$HOME/elsewhere "
        "SEXTANT_RECORD_INTERVAL_MS=10 SEXTANT_RECORD_PROLOG=/gone SEXTANT_RECORD_EPILOG=/gone PATH=/nowhere"
    )
    job = ended(submit("carol", f"umask 777; {steering} /usr/bin/srun /bin/sleep 1"))
    assert (state_of(job), output_of("carol", job)) == ("COMPLETED", "")
    [task] = [writer for writer in writers_in(folder_of("carol", job)) if writer.start["step"] == "0"]
    assert "interval_ms" not in task.start
    assert not (CLUSTER / "home/carol/elsewhere").exists()
    run("staff", f"cat /srv/recordings/carol/alpine/{job}/*.journal > /dev/null")


@pytest.mark.parametrize(
    ("line", "is_recorded"),
    [
        ("site.skip_users = carol, bob", False),
        ("site.users = alice", False),
        ("site.partitions = gpu", False),
        ("site.partitions = gpu, batch", True),
    ],
)
def test_the_site_chooses_whose_jobs_are_recorded(line, is_recorded):
    with setting(line):
        job = run("bob", "srun printenv SLURM_JOB_ID").stdout.strip()
    assert folder_of("bob", job).exists() == is_recorded


def test_stacks_are_taken_only_if_the_site_chooses(jobs):
    assert run("alice", f"sextant stacks {jobs['alice']}", status=None).stdout == ""
    with setting("site.stacks = yes"):
        job = ended(submit("alice", "work.py 3 80 1"))
    assert "work.py" in run("alice", f"sextant stacks {job}").stdout


def test_the_verdict_reaches_the_output_only_if_the_site_chooses_and_it_is_a_log():
    quiet = ended(submit("alice", "samtoolz"))
    assert "a command was not found" in (folder_of("alice", quiet) / "verdict.txt").read_text()
    assert OPENING not in output_of("alice", quiet)
    run("bob", "touch /srv/recordings/bob/no-verdict-in-output")
    run("root", "echo kept > /srv/roots.out")
    with setting("site.verdict_in_output = yes"):
        told = submit("alice", "samtoolz")
        array = submit("alice", "exit 3", "--array=4-5")
        opted_out = submit("bob", "exit 1")
        others = [
            submit("alice", "echo 1,2; exit 1", "-o data.csv"),
            submit("alice", r"printf 'a\0b'; exit 1", "-o binary.out"),
            submit("alice", "sleep 1; ln -sf /srv/roots.out link.out; exit 1", "-o link.out"),
        ]
        for job in (told, array, opted_out, *others):
            ended(job)
    verdict = (folder_of("alice", told) / "verdict.txt").read_text()
    assert output_of("alice", told).endswith("command not found\n" + verdict)
    assert run("alice", f"sextant site verdict {told}").stdout == verdict
    for task in (4, 5):
        assert f"Job {array}_{task} " in output_of("alice", f"{array}_{task}")
    assert output_of("bob", opted_out) == ""
    assert (CLUSTER / "home/alice/data.csv").read_text() == "1,2\n"
    assert (CLUSTER / "home/alice/binary.out").read_text() == "a\0b"
    assert (CLUSTER / "roots.out").read_text() == "kept\n"
    assert all((folder_of("alice", job) / "verdict.txt").exists() for job in others)


def test_a_job_that_ran_out_of_time_has_a_verdict_in_the_store_and_in_its_mail(too_slow):
    path = folder_of("carol", ended(too_slow)) / "verdict.txt"
    lines = path.read_text().splitlines()
    assert len(lines) <= 10
    assert re.match(rf"Job {too_slow} \(slow\) .*ran out of time", lines[1])
    assert path.stat().st_uid == (CLUSTER / "home/carol").stat().st_uid

    def mails():
        texts = [mail.read_text() for mail in (CLUSTER / "log/mail").glob("*.txt")]
        return [text for text in texts if f"Job_id={too_slow} " in text]

    wait_until(mails)
    words = re.findall(r"\w+", " ".join(lines[1:-2]))
    assert re.findall(r"\w+", mails()[0].split("\n", 1)[1])[: len(words)] == words


def test_staff_see_the_idle_job_first_in_top():
    busy = submit("alice", "work.py 100 60 400")
    idle = submit("bob", "sleep 100")

    def rows(user):
        return json.loads(run(user, "sextant top --once --format json").stdout)

    def measured():
        return [
            row["id"] for row in rows("staff") if row["id"] in (busy, idle) and row["used_cpus"] is not None
        ]

    try:
        wait_until(lambda: measured() == [idle, busy], 90, every=2)
        assert {row["user"] for row in rows("bob")} == {"bob"}
    finally:
        run("root", f"scancel {busy} {idle}")
        ended(f"{busy},{idle}")


def on_the_node(command):
    return f"nsenter -m -t $(cat /run/slurmd-node01.pid) {command}"


def assert_that_a_job_is_unharmed(script=""):
    job = ended(submit("alice", f"{script}\nsrun echo step\necho shell", "-w node01"))
    assert (state_of(job), output_of("alice", job)) == ("COMPLETED", "step\nshell\n")
    assert run("root", "sinfo -h -t drain,down -o %N").stdout.strip() == ""
    return job


@pytest.mark.parametrize(
    ("place", "damage"),
    [
        ("/srv/recordings", "mount -t tmpfs -o size=4k,mode=755 full $0; head -c 4096 /dev/zero > $0/all"),
        ("/srv/recordings", "mount -t tmpfs -o nr_inodes=1,mode=755 full $0"),
        ("/srv/recordings", "mount --bind -o ro $0 $0"),
        ("/srv/sextant/bin", "mount -t tmpfs deleted $0"),
        ("/srv/sextant/bin/sextant-record", "mount --bind /dev/null $0"),
        ("/srv/sextant/bin/sextant", "mount --bind /bin/false $0"),
    ],
    ids=["full", "no inodes", "read-only", "sextant deleted", "recorder deleted", "sextant fails"],
)
def test_no_job_fails_and_no_node_drains(place, damage):
    run("root", on_the_node(f"bash -ec '{damage}' {place}"))
    try:
        job = assert_that_a_job_is_unharmed()
    finally:
        run("root", on_the_node(f"umount -l {place}"))
    assert not folder_of("alice", job).exists()


def test_a_missing_store_harms_no_job():
    with setting("site.store = /srv/gone/recordings"):
        assert_that_a_job_is_unharmed()
    assert not (CLUSTER / "gone").exists()


def test_a_killed_recorder_harms_no_job():
    is_ours = "grep -qz ^SLURM_JOB_ID=$SLURM_JOB_ID /proc/$p/environ"
    job = assert_that_a_job_is_unharmed(
        f"sleep 2; for p in $(pgrep -u alice -x sextant-sample); do {is_ours} && kill -9 $p; done"
    )
    ends = {writer.start["step"]: bool(writer["end"]) for writer in writers_in(folder_of("alice", job))}
    assert ends == {"batch": False, "0": True}


@pytest.mark.skipif(not Path("/dev/fuse").exists(), reason="needs FUSE")
@pytest.mark.parametrize("place", ["/srv/recordings", "/srv/sextant/bin"])
def test_a_hung_file_system_harms_no_job(place):
    (CLUSTER / "bin/stuck_mount.py").write_text((HERE / "programs/stuck_mount.py").read_text())
    command = entering("root", on_the_node(f"/usr/bin/python3 /srv/bin/stuck_mount.py {place}"))
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as mount:
        assert mount.stdout.readline() == "mounted\n"
        # The tests' own PATH starts in Sextant's folder.
        job = assert_that_a_job_is_unharmed("PATH=/usr/bin:/bin")
    assert not list(folder_of("alice", job).glob("*.journal"))
