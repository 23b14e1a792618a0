"""A recording's figures against each program's own account of what it did."""

import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import SANITIZED, environment, need_tool, sextant_json
from journal_codec import REFUSED, writers_in
from record_support import (
    OPEN_MPI,
    RECORD,
    accounts,
    build,
    forbid_perf,
    has_counter,
    need_perf,
    need_perf_buffers,
    record,
    start,
    started_writer,
    tree,
    wait_until,
)

MIB = 1024  # In KiB.


def python(script):
    return [sys.executable, "-S", "-c", script]


def cpu_of_programs(writer):
    return sum(one["cpu_ms"] + one["brief_cpu_ms"] for one in writer.latest("program", "name").values())


@pytest.mark.parametrize("kind", ["short", "orphan", "ignored"])
def test_brief_children_and_orphans_are_counted(kind):
    result, writer = record(tree(), kind, 25, 20)
    (truth,) = accounts(result.stderr)
    if kind == "ignored":
        need_perf()
    else:
        assert writer.total["write_bytes"] == truth["written"] + len(result.stderr)
    # The program cannot count what each child spends on ending.
    assert 0.98 <= writer.total["cpu_ms"] / 1000 / truth["cpu_s"] < 1.2
    assert cpu_of_programs(writer) == pytest.approx(writer.total["cpu_ms"], abs=20)


def test_thousands_of_processes_and_names_leave_a_small_journal():
    for number in range(300):
        os.symlink(shutil.which("true"), f"p{number}")
    _, writer = record("sh", "-c", f"{tree()} orphan 1000 0; for p in ./p*; do ($p &); done; sleep 0.2")
    programs = writer.latest("program", "name")
    assert len(programs) == 257 and programs["(other)"]["count"] > 0 and programs["tree"]["count"] > 500
    assert sum(path.stat().st_size for path in Path("out").iterdir()) < 20_000 + 600 * len(writer["sample"])


@pytest.mark.skipif(SANITIZED, reason="skipped: sanitizers must be the first library loaded")
def test_samples_thin_out_as_the_job_ages():
    clock = build("fast_clock.c", "-shared", "-fPIC")
    samples = record("sleep", 1.2, env={"LD_PRELOAD": str(clock)})[1]["sample"]
    hours = [sum(sample["time_ms"] // 3_600_000 == hour for sample in samples) for hour in range(3)]
    assert hours[0] < 650 and hours[1] < 110 and 0 < hours[2] <= 61
    assert 30_000 < max(sample.get("next_ms", 0) for sample in samples) <= 60_000
    assert sum(path.stat().st_size for path in Path("out").iterdir()) < 150 * len(samples) + 2000


def test_a_fork_pool_counts_its_array_once():
    _, writer = record(tree(), "pool", 8, 1, 96)
    assert writer.peak_kib == pytest.approx(96 * MIB, rel=0.03)
    assert writer.latest("program", "name")["tree"]["mem_peak_kib"] == pytest.approx(96 * MIB, rel=0.03)


def test_workers_that_write_to_the_array_each_count_their_copy():
    script = """
import os, sys, time
array = bytearray(b"x") * (48 << 20)
for _ in range(2):
    if not os.fork():
        sys.stdin.buffer.raw.read(1)
        array[::4096] = bytes(len(array) // 4096)
        break
time.sleep(100)
"""

    def reaches(processes, low, high):
        totals = [writer.total for writer in writers_in("out") if writer["sample"]]
        return (
            totals and totals[0]["processes"] == processes and low * MIB < totals[0]["mem_kib"] < high * MIB
        )

    with start(*python(script), options=["--interval", "0.1"], stdin=subprocess.PIPE) as run:
        try:
            wait_until(lambda: reaches(3, 48, 64))
            assert writers_in("out")[0].total["rss_kib"] > 144 * MIB
            run.stdin.close()
            wait_until(lambda: reaches(3, 144, 160))
        finally:
            os.killpg(run.pid, 9)


def test_memory_that_ranks_share_adds_up_to_its_size():
    memory = ctypes.CDLL(None).memfd_create(b"window", 0)
    os.truncate(memory, 96 << 20)
    script = f"import mmap; window = mmap.mmap({memory}, 0); window[::4096] = bytes(96 << 8)\n"
    script += "print(flush=True); input()"
    how = {
        "options": ["--interval", "0.1"],
        "pass_fds": [memory],
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
    }
    runs = [start(*python(script), env={"PMI_RANK": str(rank), "PMI_SIZE": "3"}, **how) for rank in range(3)]
    os.close(memory)
    for run in runs:
        run.stdout.readline()

    def shares():
        return [writer.total["mem_kib"] // MIB for writer in writers_in("out") if writer["sample"]]

    wait_until(lambda: [32 <= share < 40 for share in shares()] == [True] * 3)
    for run in runs:
        run.communicate("\n")


def test_memory_is_seen_after_the_main_threads_have_exited():
    hold = f"{tree()} headless 2 48"
    _, writer = record("sh", "-c", f"{hold} & {hold} & {hold}; wait")
    assert writer.peak_kib == pytest.approx(3 * 48 * MIB, rel=0.04)
    assert max(sample["mem_kib"] for sample in writer["sample"]) == pytest.approx(3 * 48 * MIB, rel=0.04)


@pytest.mark.parametrize("call", ["fork", "vfork"])
def test_a_child_on_its_way_to_exec_adds_none_of_its_parents_memory(call):
    _, writer = record(tree(), call, 2, 128, options=["--interval", "0.01"])
    assert writer.peak_kib == pytest.approx(128 * MIB, rel=0.05)


def test_a_child_that_the_shell_had_before_its_exec_is_not_counted():
    os.mkfifo("done")
    script = f'{{ {tree()} pool 1 1 64; {tree()} short 1 300 2>&-; echo > done; }} & exec "$@" -- cat done'
    subprocess.run(["bash", "-c", script, "-", *RECORD], check=True, capture_output=True)
    (writer,) = writers_in("out")
    assert writer.peak_kib < 8 * MIB and writer.total["cpu_ms"] < 100


@pytest.mark.parametrize("folders", [["out", "out"], ["out", "c", "out"], ["out", "c", "d", "out", "c"]])
def test_nested_recorders_count_once_whichever_folders_they_write_to(folders):
    nest = [word for folder in folders for word in (*RECORD[:3], folder, "--")]
    subprocess.run([*nest, tree(), "short", "1", "800"], check=True, capture_output=True)
    outermost = writers_in("out")[0].total["cpu_ms"] / 1000
    assert 0.8 <= outermost < 1.5
    assert sextant_json("job", "out")["cpu_s"] == pytest.approx(outermost, abs=0.02)


@pytest.mark.parametrize("ignores_children", [False, True])
def test_a_counter_is_opened_only_where_childrens_time_would_be_lost(ignores_children):
    need_perf()
    script = "import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)\n" * ignores_children
    how = {"options": ["--interval", "0.02"], "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with start(*python(script + "print(flush=True); open(0).read()"), **how) as run:
        run.stdout.readline()
        count = len(started_writer()["sample"])
        wait_until(lambda: len(started_writer()["sample"]) > count + 2)
        assert has_counter(run.pid) == ignores_children


def test_a_peak_between_samples_is_kept():
    _, writer = record(tree(), "spike", 1, 64, options=["--interval", "30"])
    assert writer.peak_kib == pytest.approx(64 * MIB, rel=0.03) and len(writer["sample"]) <= 4


def test_the_peak_of_a_child_too_brief_to_see_is_kept():
    _, writer = record("sh", "-c", "dd if=/dev/zero of=/dev/null bs=32M count=1 2>&-; true")
    assert 32 * MIB <= writer.end["largest_process_kib"] < 38 * MIB
    assert writer.total["read_bytes"] == pytest.approx(32 << 20, rel=0.01)


def test_the_child_of_a_second_thread_is_seen():
    assert record(tree(), "thread", 1, 64)[1].peak_kib == pytest.approx(64 * MIB, rel=0.03)


def test_a_pipelines_stages_are_told_apart():
    os.symlink(sys.executable, "first")
    shutil.copy(tree(), "a_second_stage_with_a_long_name")
    burn = "import time\nwhile time.process_time() < 0.6: pass"
    _, writer = record("sh", "-c", f"./first -S -c '{burn}'; ./a_second* pool 1 1 32; true")
    programs = writer.latest("program", "name")
    first, second = programs["first"], programs["a_second_stage_with_a_long_name"]
    assert 500 < first["cpu_ms"] < 700 and second["cpu_ms"] < 200 and programs["sh"]["cpu_ms"] < 50
    assert first["time_ms"] <= second["first_ms"] + 10 < second["time_ms"] and second["count"] == 2
    assert first["mem_peak_kib"] < 16 * MIB < second["mem_peak_kib"]


def test_threads_crowded_on_one_cpu_show_their_queueing_and_affinity():
    cpu = min(os.sched_getaffinity(0))
    _, writer = record(need_tool("taskset"), "-c", cpu, tree(), "spin", 3, 2)
    assert writer.total["queued_ms"] > 1.5 * writer.total["cpu_ms"]
    crowds = [
        (one["busy_threads"], one.get("crowded_threads"), one.get("crowded_cpus"))
        for one in writer["placement"]
    ]
    assert (3, 3, str(cpu)) in crowds
    assert [thread["cpus"] for thread in writer.latest("thread", "tid").values()].count(str(cpu)) >= 3


@pytest.mark.parametrize(
    ("outside", "yields", "work"), [(False, 0, "allreduce"), (True, 0, "poll"), (False, 1, "libc")]
)
def test_each_ranks_share_in_mpi_is_its_own_account(outside, yields, work):
    # On a busy machine, a yielding rank is charged in bursts, which a short run does not average out.
    program = [build("mpi_imbalance.c", compiler="mpicc"), 40 if yields else 10, 20_000_000, 2, work]
    mpirun = [need_tool("mpirun"), "-n", 2, "--oversubscribe", "--mca", "mpi_yield_when_idle", yields]
    command = [*RECORD, *mpirun, *program] if outside else [*mpirun, *RECORD, *program]
    output = subprocess.check_output(
        list(map(str, command)), env=environment(**OPEN_MPI), text=True, timeout=120
    )
    writers = writers_in("out")
    need_perf_buffers()
    assert len(list(Path("out").iterdir())) == 1
    ranks = (
        writers[0].latest("rank_sample", "rank")
        if outside
        else {one.start["rank"]: one.total for one in writers}
    )
    assert sorted(ranks) == [0, 1]
    for truth in accounts(output):
        # By the CPU clock, as the wall clock counts other tests' turns. MPI_Init is not in the account.
        rank = ranks[truth["rank"]]
        assert rank["mpi_ms"] / 10 / truth["cpu_s"] == pytest.approx(truth["mpi_cpu"], abs=12)
        assert (
            -20 < rank["cpu_ms"] - 1000 * truth["cpu_s"] < 400 and rank["watched_ms"] > 0.7 * rank["cpu_ms"]
        )


def test_a_rank_that_is_caught_in_the_middle_of_its_exec_is_still_one():
    # Many variables make the kernel slow to lay out the new program's environment.
    script = """
import os, shutil
many = {f"V{number}": "" for number in range(80_000)}
for rank in range(40):
    os.posix_spawn(shutil.which("sleep"), ["sleep", "2"], {"PMI_RANK": str(rank), **many})
for rank in range(40): os.wait()"""
    _, writer = record(*python(script), options=["--interval", "0.01"])
    assert sorted(writer.latest("rank_sample", "rank")) == list(range(40))


def record_openmp(**how):
    threads = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "active"}
    return record(build("omp_imbalance.c", "-fopenmp"), 10, 10_000_000, 2, env=threads, **how)


def test_each_threads_share_in_openmp_is_its_own_account():
    result, writer = record_openmp()
    need_perf_buffers()
    threads = writer.latest("thread", "tid")
    assert len(threads) == 2 and "mpi_ms" not in writer.total
    for truth in accounts(result.stdout):
        thread = threads[truth["tid"]]
        assert 100 * thread["openmp_ms"] / thread["watched_ms"] == pytest.approx(truth["wait_cpu"], abs=10)


def test_where_perf_is_forbidden_waits_are_unknown_and_the_rest_is_recorded():
    result, writer = record_openmp(preexec_fn=forbid_perf)
    assert "MPI and OpenMP was not measured: perf_event_open: Operation not permitted" in result.stderr
    assert writer.latest("source", "name")["perf"]["state"] == REFUSED
    assert not {"watched_ms", "mpi_ms", "openmp_ms"} & set(writer.total)
    used = sum(truth["cpu_s"] for truth in accounts(result.stdout))
    assert writer.total["cpu_ms"] / 1000 == pytest.approx(used, abs=0.1)
    assert record("true", preexec_fn=forbid_perf)[0].stderr == ""


def test_time_in_the_c_librarys_locks_under_mpi_is_time_in_mpi():
    need_perf_buffers()
    library = build(
        "locking_mpi.c", "-DLIBRARY", "-D_GNU_SOURCE", "-shared", "-fPIC", name="locking/libmpi.so"
    )
    total = record(build("locking_mpi.c", str(library)))[1].total
    assert total["mpi_ms"] > 0.9 * total["watched_ms"]
