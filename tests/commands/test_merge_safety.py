"""Whatever goes wrong, each sample is in a source or in a whole job file."""

import contextlib
import fcntl
import os
import resource
import shutil
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest

from harness import BINARY, NOBODY, environment, need_tool, needs_root, sextant
from job_files import SLURM, copy_job, nodes_of_job, nodes_of_sources

MERGE = ["merge", "1023", "-p", "profile", "--remove"]


def start_merge(*arguments, prefix=()):
    command = [*prefix, BINARY, *(arguments or MERGE)]
    # LeakSanitizer cannot run under a tracer.
    return subprocess.Popen(
        command, env=environment(ASAN_OPTIONS="detect_leaks=0"), stderr=subprocess.PIPE, text=True
    )


def half_merged_job():
    """Job 1023 with its batch step in the job file only, and the rest in node-step files only."""
    shutil.rmtree("profile", ignore_errors=True)
    Path("job_1023.h5").unlink(missing_ok=True)
    sources = copy_job(1023)
    sextant("merge", "1023.batch", "-p", "profile", "--remove")
    return sources


def surviving(sources):
    return nodes_of_job("job_1023.h5") | nodes_of_sources([path for path in sources if path.exists()])


@pytest.fixture(scope="module")
def whole():
    return nodes_of_sources(sorted(SLURM.glob("profile/*/1023_*.h5")))


def merge_with_fault(calls, fault):
    """Has strace replace or interrupt system calls, and returns the exit status and stderr."""
    tracer = [
        need_tool("strace"),
        "-f",
        "-o",
        os.devnull,
        "-e",
        f"trace={calls}",
        "-e",
        f"inject={calls}:{fault}",
    ]
    process = start_merge(*MERGE, "--threads", "1", prefix=tracer)
    errors = process.communicate(timeout=60)[1]
    if "ptrace" in errors.lower():
        pytest.skip("skipped: tracing is not allowed here")
    return process.returncode, errors


@pytest.mark.parametrize("calls", ["pwrite64", "fsync", "/^rename", "/^unlink"])
def test_kill_at_each_call_that_changes_the_disk(calls, whole):
    for nth in range(1, 1000):
        sources = half_merged_job()
        status, _ = merge_with_fault(calls, f"signal=KILL:when={nth}")
        assert surviving(sources) == whole
        sextant(*MERGE)
        assert nodes_of_job("job_1023.h5") == whole
        assert sorted(os.listdir()) == ["job_1023.h5", "profile"]
        if status == 0:
            break
    assert status == 0
    assert nth > 1


@pytest.mark.parametrize(("calls", "nth"), [("pwrite64", 1), ("pwrite64", 3), ("fsync", 1), ("fsync", 2)])
def test_ctrl_c_leaves_no_partial_output(calls, nth, whole):
    sources = half_merged_job()
    assert merge_with_fault(calls, f"signal=INT:when={nth}")[0] == -signal.SIGINT
    assert surviving(sources) == whole
    assert sorted(os.listdir()) == ["job_1023.h5", "profile"]


@pytest.mark.parametrize("calls", ["pwrite64", "fsync"])
def test_disk_that_fills_at_each_write(calls, whole):
    for nth in range(1, 1000):
        sources = half_merged_job()
        status, errors = merge_with_fault(calls, f"error=ENOSPC:when={nth}+")
        assert surviving(sources) == whole
        assert sorted(os.listdir()) == ["job_1023.h5", "profile"]
        if status == 0:
            break
        assert (status, errors.count("\n"), "No space left on device" in errors) == (1, 1, True), errors
        assert len(os.listdir("profile/alice")) == 3
    assert nth > 1


def test_a_copy_that_reads_back_wrong_keeps_its_source():
    sources = copy_job(1025)
    # The third write is a table's rows. The disk claims to have taken some of it, and has not.
    tracer = [need_tool("strace"), "-f", "-o", os.devnull, "-e", "inject=pwrite64:retval=2048:when=3"]
    process = start_merge("merge", "1025", "-p", "profile", "--remove", "--threads", "1", prefix=tracer)
    errors = process.communicate(timeout=60)[1]
    assert (process.returncode, errors.count("differs from its copy")) == (3, 1), errors
    assert sum(path.exists() for path in sources) == 1


@pytest.mark.parametrize("limit", [0, 100, 3000, 20_000, 200_000])
@pytest.mark.parametrize("flags", [[], ["--compress"]])
def test_file_size_limit(limit, flags):
    if limit == 0 and BINARY.parents[1].name == "tsan":
        pytest.skip("skipped: ThreadSanitizer itself writes a file as it starts")
    sources = copy_job(1025)
    size = limit // 4 if flags else limit
    result = sextant(
        *["merge", 1025, "-p", "profile", "--remove", *flags],
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
    )
    assert result.stderr == "sextant: job_1025.h5: cannot write: File too large\n"
    assert all(path.exists() for path in sources)
    assert os.listdir() == ["profile"]


def test_read_only_output_folder(ordinary_user, whole):
    sources = copy_job(1023)
    Path("closed").mkdir(0o555)
    result = sextant(*MERGE, "-o", "closed/job.h5", status=1, **ordinary_user)
    assert result.stderr == "sextant: closed/job.h5: cannot write: Permission denied\n"
    assert nodes_of_sources(sources) == whole


def test_read_only_source_folder(ordinary_user, whole):
    sources = copy_job(1023)
    Path("profile/alice").chmod(0o555)
    result = sextant(*MERGE, status=3, **ordinary_user)
    assert result.stderr.count("cannot remove: Permission denied") == len(sources)
    assert nodes_of_job("job_1023.h5") == nodes_of_sources(sources) == whole


def test_source_cut_at_any_length():
    good, victim = copy_job(1001)
    data = victim.read_bytes()
    victim.unlink()
    expected = nodes_of_sources([good])
    lengths = [*range(120), *range(120, len(data), 61), len(data) - 1]
    for length in lengths:
        victim.with_name(f"1001_{length + 1}_node02.h5").write_bytes(data[:length])
    result = sextant("merge", 1001, "-p", "profile", "--remove", "-v", status=3)
    assert result.stderr.count("; not merged") == len(set(lengths))
    assert nodes_of_job("job_1001.h5") == expected
    assert sorted(path.stat().st_size for path in victim.parent.iterdir()) == sorted(lengths)


def test_job_file_cut_short_is_not_replaced():
    sources = half_merged_job()
    os.truncate("job_1023.h5", 3000)
    assert "truncated" in sextant(*MERGE, status=1).stderr
    assert os.path.getsize("job_1023.h5") == 3000
    assert sum(path.exists() for path in sources) == 3


def test_locked_file_waits_for_the_next_merge(whole):
    sources = copy_job(1023)
    with sources[1].open("rb") as running:
        fcntl.flock(running, fcntl.LOCK_EX)
        assert f"{sources[1]}: is locked" in sextant(*MERGE, status=3).stderr
        assert [path for path in sources if path.exists()] == [sources[1]]
    sextant(*MERGE)
    assert nodes_of_job("job_1023.h5") == whole


@pytest.mark.parametrize("steps", [["", "", "", ""], [f".{step}" for step in (*range(13), "batch")]])
def test_merges_at_once(steps):
    expected = nodes_of_sources(copy_job(1007))
    with open(".job_1007.h5.lock", "w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        merges = [start_merge("merge", f"1007{step}", "-p", "profile", "--remove") for step in steps]
        for process in merges:
            assert "waiting for another merge" in process.stderr.readline()
    for process in merges:
        errors = process.communicate(timeout=60)[1]
        assert process.returncode == 0, errors
    assert nodes_of_job("job_1007.h5") == expected
    assert os.listdir("profile/alice") == []


def without_shared_locks(how, *faults):
    """Has flock fail, or succeed at once as it does on another host."""
    injections = [f"--inject={fault}" for fault in (f"flock:{how}", *faults)]
    return [need_tool("strace"), "-f", "-o", os.devnull, *injections]


def staged_files():
    return list(Path().glob(".*.partial"))


@pytest.mark.parametrize("how", ["error=ENOSYS", "retval=0"])
def test_merges_at_once_without_shared_locks(how):
    expected = nodes_of_sources(copy_job(1007))
    # Each lingers between its last look at the job file and replacing it.
    slow = without_shared_locks(how, "/^rename:delay_enter=300000")
    steps = [*range(4), "batch"]
    merges = [
        start_merge("merge", f"1007.{step}", "-p", "profile", "--remove", prefix=slow) for step in steps
    ]
    for process in merges:
        errors = process.communicate(timeout=120)[1]
        assert process.returncode == 0, errors
    left = list(Path("profile/alice").iterdir())
    assert nodes_of_job("job_1007.h5") | nodes_of_sources(left) == expected
    assert not [path for path in left if path.name.split("_")[1] in map(str, steps)]


def test_a_merge_that_was_taken_for_dead_replaces_nothing(whole):
    sources = copy_job(1023)
    # It stops after its last look at the job file.
    stopping = without_shared_locks("retval=0", "fsync:signal=STOP:when=1")
    sleeper = start_merge(
        "merge", "1023.batch", "-p", "profile", "--remove", "--threads", "1", prefix=stopping
    )
    while not (staged := staged_files()) or not staged[0].stat().st_size:
        assert sleeper.poll() is None
        time.sleep(0.01)
    pid = int(staged[0].name.split("-")[1])
    rival = start_merge(
        "merge", "1023.0", "-p", "profile", "--remove", prefix=without_shared_locks("retval=0")
    )
    try:
        assert "waiting for another merge" in rival.stderr.readline()
        while rival.poll() is None:
            with contextlib.suppress(FileNotFoundError):
                os.utime(staged[0], (0, 0))
            time.sleep(0.05)
    finally:
        while sleeper.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
            time.sleep(0.05)
    errors = [process.communicate()[1] for process in (rival, sleeper)]
    assert (rival.returncode, sleeper.returncode) == (0, 1), errors
    assert not all(path.exists() for path in sources) and surviving(sources) == whole


@pytest.mark.parametrize("age_s", [60, -3600])
def test_what_a_merge_killed_on_another_host_left_does_not_block(age_s, whole):
    copy_job(1023)
    for name in (".job_1023.h5.0123456789abcdef-1-0badcafe.partial", ".job_1023.h5.lock"):
        Path(name).touch()
        os.utime(name, (time.time() - age_s,) * 2)
    sextant(*MERGE)
    assert nodes_of_job("job_1023.h5") == whole
    assert (sorted(os.listdir()), os.listdir("profile/alice")) == (["job_1023.h5", "profile"], [])


def test_a_named_pipe_among_the_sources_does_not_hang():
    copy_job(1023)
    os.mkfifo("profile/alice/1023_9_node01.h5")
    assert "not a regular file" in sextant(*MERGE, status=3).stderr


def give_away(folder):
    for path in (folder, *folder.iterdir()):
        os.lchown(path, NOBODY, NOBODY)


@needs_root
def test_root_follows_no_link_out_of_a_users_folder(whole):
    copy_job(1023)
    folder = Path("profile/alice")
    private = Path(shutil.copyfile(folder / "1023_0_node01.h5", "private.h5")).resolve()
    (folder / "1023_5_node01.h5").symlink_to(private)
    (folder / "out.h5").symlink_to(private.with_name("planted"))
    give_away(folder)
    assert "symbolic link" in sextant(*MERGE, "-o", folder / "out.h5", status=1).stderr
    assert "symbolic link" in sextant(*MERGE, status=3).stderr
    assert nodes_of_job("job_1023.h5") == whole
    assert sorted(os.listdir()) == ["job_1023.h5", "private.h5", "profile"]


@needs_root
@pytest.mark.parametrize(
    ("folder_mode", "file_mode", "expected"),
    [(0o700, 0o644, 0o600), (0o755, 0o640, 0o640), (0o755, 0o644, 0o644)],
)
def test_result_is_the_users_and_no_more_readable_than_the_sources(folder_mode, file_mode, expected):
    for path in copy_job(1023):
        path.chmod(file_mode)
    give_away(Path("profile/alice"))
    Path("profile/alice").chmod(folder_mode)
    for job in ("1023.batch", "1023"):
        sextant("merge", job, "-p", "profile", umask=0o022)
        status = os.stat("job_1023.h5")
        assert (stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid) == (expected, NOBODY, NOBODY)


def test_a_folder_that_may_be_written_but_not_listed(whole):
    copy_job(1023)
    box = Path("box")
    box.mkdir(0o300)
    bound_by_modes = [need_tool("setpriv"), "--bounding-set=-dac_override,-dac_read_search"]
    prefix = bound_by_modes if os.geteuid() == 0 else []
    assert subprocess.run([*prefix, "ls", box], capture_output=True).returncode != 0
    process = start_merge(*MERGE, "-o", box / "job.h5", prefix=prefix)
    errors = process.communicate(timeout=60)[1]
    box.chmod(0o700)
    assert process.returncode == 0, errors
    assert nodes_of_job(box / "job.h5") == whole
    assert "no file was removed" in errors and len(os.listdir("profile/alice")) == 4
