"""The stacks that the recorder takes of compiled programs, read straight from the journal."""

import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cause_support import TRUTH
from harness import DATA, SANITIZED, environment, need_tool, sextant, sextant_json
from journal_codec import FAILED, REFUSED, writers_in
from record_support import (
    OPEN_MPI,
    PROGRAMS,
    RECORD,
    RECORDER,
    accounts,
    build,
    forbid_perf,
    need_perf_buffers,
    processes_below,
    record,
    start,
    started_writer,
    wait_until,
    write_files,
)

SHAPES = "stack_shapes.c"
SPIN_LINE = next(
    n for n, text in enumerate((PROGRAMS / SHAPES).read_text().splitlines(), 1) if "@spin" in text
)
PYTHON_LOOP = """import time
def count():
    while time.process_time() < {}: sum(i for i in range(50_000))
count()"""

KNOWN = [one for one in TRUTH.values() if "hot" in one["expect"]]


@pytest.fixture(autouse=True)
def perf_is_allowed():
    need_perf_buffers()


def shapes(*flags, compiler="cc"):
    return build(SHAPES, *flags, "-ldl", compiler=compiler, name=f"{compiler}{''.join(flags)}/shapes")


def heaviest(writer, rank=None):
    ((stack, _),) = writer.stacks(rank).most_common(1)
    return stack


def names(stack):
    return [frame.function for frame in stack]


def share(writer, test, rank=None):
    spent = writer.stacks(rank)
    return sum(ms for stack, ms in spent.items() if test(stack)) / spent.total()


def profiler_of(run):
    return wait_until(
        lambda: [pid for pid, name in processes_below(run.pid).items() if name == "sextant-stacks"]
    )[0]


def quadrature():
    command = [
        "cc",
        "-O2",
        "-g",
        "-shared",
        "-fPIC",
        DATA / "profiled-programs/quadrature.c",
        "-o",
        "libq.so",
    ]
    subprocess.run(command, check=True)
    return "./libq.so"


@pytest.mark.parametrize("known", KNOWN, ids=lambda known: known["name"])
def test_programs_with_known_answers_get_their_functions_and_lines(known):
    shutil.copytree(DATA / "profiled-programs", ".", dirs_exist_ok=True)
    if known["build"]:
        need_tool(known["build"].split()[0])
        subprocess.run(known["build"].split(), check=True)
    record(*known["run"].replace("python3", "/usr/bin/python3").split(), 4)
    rows = {row["function"]: row for row in sextant_json("job", "out")["functions"]}
    for hot in known["expect"]["hot"]:
        row = rows[hot["function"]]
        assert (row["file"], row["line"]) == (hot["file"], hot["line"])
        # On a busy machine there are under 200 samples. The benchmark has longer runs, and a tighter bound.
        assert row["share"] == pytest.approx(hot["share"], abs=0.15)
        for part in {"inlined", "native"} & hot.keys():
            assert all(row[f"{part}_{key}"] == hot[part][key] for key in ("function", "file", "line"))


def test_the_smallest_usual_limit_on_locked_memory_is_enough_for_one_thread():
    limit = (64 << 10,) * 2
    _, writer = record(
        shapes("-g"), "plain", 0.6, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, limit)
    )
    assert names(heaviest(writer)) == ["shapes", "main", "spin"]


def test_a_librarys_own_threads_work_for_the_python_line_that_called_it():
    script = """import numpy, time
def multiply(matrix):
    while time.process_time() < 3: matrix @ matrix
multiply(numpy.ones((900, 900)))"""
    _, writer = record(sys.executable, "-c", script, env={"OPENBLAS_NUM_THREADS": "2"})
    spent = {stack: ms for stack, ms in writer.stacks().items() if "gemm" in stack[-1].function}
    if not any("openblas" in stack[-1].library for stack in spent):
        pytest.skip("skipped: this NumPy does not use OpenBLAS")
    assert sum(ms for stack, ms in spent.items() if "multiply" in names(stack)) > 0.7 * sum(spent.values())


@pytest.mark.parametrize(
    ("shape", "callers"),
    [
        ("plain", ["main", "spin"]),
        ("realigned", ["main", "realigned", "spin"]),
        ("large_frame", ["(unknown callers)", "large_frame", "spin"]),
    ],
)
def test_callers_are_found_without_frame_pointers(shape, callers):
    _, writer = record(shapes("-g", "-fomit-frame-pointer"), shape, 0.6)
    stack = heaviest(writer)
    assert names(stack) == ["shapes", *callers]
    assert (Path(stack[-1].file).name, stack[-1].line, stack[-1].origin) == (SHAPES, SPIN_LINE, "own")
    assert writer.stacks().total() == pytest.approx(writer.total["cpu_ms"], rel=0.35)


@pytest.mark.parametrize(
    ("shape", "caller"), [("interrupted", "interrupted"), ("asks_the_time", "asks_the_time")]
)
def test_callers_are_found_through_a_signal_and_the_vdso(shape, caller):
    _, writer = record(shapes("-g"), shape, 0.6)
    assert share(writer, lambda stack: names(stack)[1:3] == ["main", caller]) > 0.7


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("clang", ["-g"]), ("cc", ["-g", "-gz", "-no-pie"]), ("cc", ["-gdwarf-4", "-static"])],
)
def test_lines_are_found_in_other_kinds_of_build(compiler, flags):
    leaf = heaviest(record(shapes(*flags, compiler=compiler), "plain", 0.5)[1])[-1]
    assert (leaf.function, leaf.line) == ("spin", SPIN_LINE)


def test_without_debug_information_there_are_functions_and_without_symbols_offsets():
    leaf = heaviest(record(shapes(), "plain", 0.5)[1])[-1]
    assert (leaf.function, leaf.file, leaf.line, leaf.library) == ("spin", "", 0, "shapes")
    shutil.rmtree("out")
    subprocess.run(["strip", shapes(), "-o", "bare"], check=True)
    offset = re.search(r"0*(\w+) T spin", subprocess.check_output(["nm", shapes()], text=True))[1]
    leaf = heaviest(record("./bare", "plain", 0.5)[1])[-1]
    assert (leaf.function, leaf.kind) == (f"bare+0x{offset}", "unnamed")


@pytest.mark.parametrize("is_stale", [False, True])
def test_a_separate_debug_file_is_used_only_if_it_is_of_this_build(is_stale):
    subprocess.run(["objcopy", "--only-keep-debug", shapes("-g"), "app.debug"], check=True)
    subprocess.run(["objcopy", "-S", "--add-gnu-debuglink=app.debug", shapes("-g"), "app"], check=True)
    if is_stale:
        subprocess.run(["objcopy", "--only-keep-debug", shapes("-g", "-O1"), "app.debug"], check=True)
    leaf = heaviest(record("./app", "plain", 0.5)[1])[-1]
    assert (leaf.kind, leaf.line) == (("unnamed", 0) if is_stale else ("native", SPIN_LINE))


def test_time_in_the_kernel_is_counted_and_not_given_to_the_code_before_it():
    _, writer = record(shapes("-g"), "half_in_kernel", 2)
    assert share(writer, lambda stack: stack[-1].function == "spin") == pytest.approx(0.5, abs=0.12)
    assert share(writer, lambda stack: stack[-1].kind == "kernel" or "reads_noise" in names(stack)) > 0.38


def test_names_outlive_a_rebuild_of_the_program_and_of_a_library_that_it_loaded():
    shutil.copy(shapes("-g"), "app")
    with start("./app", "loads", 1000, quadrature(), stdout=subprocess.PIPE) as run:
        try:
            run.stdout.readline()
            descriptors = Path(f"/proc/{profiler_of(run)}/fd")
            wait_until(lambda: any(path.resolve().name == "libq.so" for path in descriptors.iterdir()))
            for name in ("app", "libq.so"):
                os.replace(shutil.copy(shapes("-g", "-O1"), "new"), name)
            wait_until(lambda: any(stack[-1].function == "integrate" for stack in started_writer().stacks()))
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    (writer,) = writers_in("out")
    (stack,) = {stack for stack in writer.stacks() if stack[-1].function == "integrate"}
    assert not writer["end"] and names(stack) == ["app", "main", "loads", "integrate"]
    assert (stack[-1].line, stack[-1].library) == (4, "libq.so")
    assert "integrate" in sextant("job", "out").stdout


def test_a_process_that_becomes_another_program_is_named_anew():
    busy_shell = "i=0; while [ $i -lt 150000 ]; do i=$((i + 1)); done"
    _, writer = record("sh", "-c", f"{busy_shell}; exec {shapes('-g')} plain 1.5")
    assert names(heaviest(writer)) == ["shapes", "main", "spin"]
    assert share(writer, lambda stack: stack[0].function == "sh") > 0.02


def test_openmp_regions_and_waiting_have_plain_names():
    threads = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "active"}
    _, writer = record(
        build("omp_imbalance.c", "-fopenmp", "-g", name="g/omp"), 10, 8_000_000, 4, env=threads
    )
    leaves = {stack[-1].function: stack[-1] for stack in writer.stacks()}
    assert leaves["main (parallel)"].origin == "own" and "(OpenMP runtime)" in leaves


def test_each_ranks_stacks_end_at_the_call_of_mpi():
    program = [build("mpi_imbalance.c", "-g", compiler="mpicc", name="g/mpi"), 10, 30_000_000, 3]
    mpirun = [need_tool("mpirun"), "-n", 2, "--oversubscribe", "--mca", "mpi_yield_when_idle", 0]
    result, writer = record(*mpirun, *program, env=OPEN_MPI)
    for truth in accounts(result.stdout):
        waits = share(writer, lambda stack: names(stack)[1:] == ["main", "MPI_Allreduce"], truth["rank"])
        assert 100 * waits == pytest.approx(truth["mpi_cpu"], abs=20)


def test_the_job_is_not_traced_and_nothing_is_asked_of_a_server_or_kept_of_its_data():
    if SANITIZED:
        pytest.skip("skipped: LeakSanitizer cannot run under strace")
    calls = "trace=ptrace,connect,openat,clone,clone3,process_vm_readv"
    command = [
        "sh",
        "-c",
        f"{shapes()} plain 0.3 hunter2; /usr/bin/python3 -c '{PYTHON_LOOP.format(0.5)}' hunter2",
    ]
    how = environment(DEBUGINFOD_URLS="http://127.0.0.1:9", PASSWORD="hunter2")
    subprocess.run(
        [need_tool("strace"), "-f", "-o", "calls", "-e", calls, *RECORD, "--", *command], env=how, check=True
    )
    trace = Path("calls").read_text()
    assert not re.search(r"ptrace\(|AF_INET|process_vm_readv", trace)
    (journal,) = Path("out").iterdir()
    assert b"hunter2" not in journal.read_bytes()
    (writer,) = writers_in("out")
    assert share(writer, lambda stack: "count" in names(stack)) > 0.2
    # Yama's scope 1 lets only an ancestor open it.
    assert set(re.findall(r'^(\d+) +openat\(.*/mem"', trace, re.MULTILINE)) == {str(writer.start["pid"])}


def test_without_perf_python_is_still_read():
    result, writer = record("/usr/bin/python3", "-c", PYTHON_LOOP.format(1), preexec_fn=forbid_perf)
    assert (
        share(
            writer,
            lambda stack: [(one.function, one.line) for one in stack[1:3]] == [("<module>", 4), ("count", 3)],
        )
        > 0.7
    )
    assert writer.latest("source", "name")["perf"]["state"] == REFUSED and result.stderr == ""
    assert "perf could not be used" in " ".join(sextant("job", "out").stdout.split())


@pytest.mark.parametrize("harm", [signal.SIGKILL, signal.SIGSTOP])
def test_the_job_and_its_figures_outlive_the_profiler(harm):
    with start("sh", "-c", f"{shapes('-g')} plain 1; exit 7") as run:
        os.kill(profiler_of(run), harm)
    (writer,) = writers_in("out")
    assert run.returncode == 7 and writer.total["cpu_ms"] >= 1000 and writer.end["exit_code"] == 7
    failure = writer.latest("source", "name").get("stacks", {})
    assert (failure.get("state") == FAILED) == (harm == signal.SIGKILL)


def test_a_missing_profiler_is_named_in_the_report():
    shutil.copy(RECORDER, ".")
    subprocess.run(["./sextant-record", "-o", "out", shapes(), "plain", "0.3"], check=True, env=environment())
    assert "sextant-stacks, which belongs beside sextant" in " ".join(sextant("job", "out").stdout.split())


@pytest.mark.parametrize(("free_mib", "line"), [(1000, SPIN_LINE), (30, 0)])
@pytest.mark.parametrize("limit", ["cgroup", "request"])
def test_lines_are_not_looked_up_near_the_limit_on_memory(limit, free_mib, line):
    held = 2 << 30
    files = {
        "memory.max": held + (free_mib << 20),
        "memory.current": held + 5000,
        "memory.stat": "inactive_file 5000",
    }
    write_files(
        "root",
        {
            "proc/self/cgroup": "0::/job/task",
            **{f"sys/fs/cgroup/job/{name}": text for name, text in files.items()},
        },
    )
    settings = {
        "cgroup": {"SEXTANT_RECORD_SYSROOT": "root"},
        "request": {"SLURM_JOB_ID": "7", "SLURM_MEM_PER_NODE": str(free_mib)},
    }
    _, writer = record(shapes("-g"), "plain", 0.5, env=settings[limit])
    assert (heaviest(writer)[-1].function, heaviest(writer)[-1].line) == ("spin", line)
    assert ("lines" in writer.latest("source", "name")) == (line == 0)


@pytest.mark.parametrize(("work", "is_watched"), [(0, False), (20_000, True)])
def test_threads_that_do_nothing_but_switch_are_seldom_watched(work, is_watched):
    script = f"""import os
a, b = os.pipe(), os.pipe()
if os.fork():
    a, b = b, a
    os.write(b[1], b"x")
while os.write(b[1], os.read(a[0], 1)): sum(range({work}))"""
    one_cpu = {min(os.sched_getaffinity(0))}
    with start("/usr/bin/python3", "-c", script, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)) as run:
        try:
            wait_until(lambda: started_writer().total["cpu_ms"] > 500)
            seen = []
            while len(seen) < 20:
                profilers = [
                    pid for pid, name in processes_below(run.pid).items() if name == "sextant-stacks"
                ]
                seen.append(any("perf_event" in Path(f"/proc/{pid}/maps").read_text() for pid in profilers))
                time.sleep(0.05)
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    assert all(seen) if is_watched else sum(seen) < 15


def test_a_recording_outside_a_scheduler_ends_with_where_the_time_went():
    how = {"env": {"SEXTANT_RECORDINGS": "kept"}}
    lines = sextant("record", "--", shapes("-g"), "plain", 1.5, **how).stderr.splitlines()
    top = lines[lines.index("Where the time went") + 1]
    assert re.search(rf"\d+% +spin +\S*{SHAPES}:{SPIN_LINE}", top) and "sextant job kept/" in lines[-1]
    assert record(shapes("-g"), "plain", 1.2)[0].stderr == ""
