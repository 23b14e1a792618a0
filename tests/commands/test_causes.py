"""The cause that `job` names, and its remedy. The output is synthetic, unless a test runs its program."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BINARY, DATA, ROOT, sextant, sextant_json

CASES = DATA / "pitfalls/real-failures/output"
ROWS = {
    name: bearing
    for source in (ROOT / "src/sextant/analysis/causes").glob("*.cpp")
    if source.name != "errors.cpp"
    for name, bearing in re.findall(
        r'\.name = "(\w+)",\s*(?:\.bearing = Bearing::(\w+))?', source.read_text()
    )
}
SAY_NOTHING = {"none", "child_failed", "step_ended"}
HEADER = "JobID|JobName|State|ExitCode|ElapsedRaw|Timelimit|NNodes|AllocCPUS|NTasks|ReqMem|AllocTRES"
HEADER += "|TotalCPU|MaxRSS\n"
ASKS_FOR_MEMORY = re.compile(r"more memory|Ask for more|--mem=|lack of memory")


def rows(job="7", state="FAILED", code=None, gpus=0, elapsed=3000, peak=6, **_):
    code = code or ("0:0" if state == "COMPLETED" else "1:0")
    resources = "cpu=1,mem=16G,node=1" + (f",gres/gpu={gpus}" if gpus else "")
    return (
        f"{job}|fit|{state}|{code}|{elapsed}|10:00:00|1|1||16G|{resources}|00:00:02|\n"
        f"{job}.batch|batch|{state}|{code}|{elapsed}||1|1|1|||00:00:02|{float(peak) * 1024:.0f}M\n"
    )


def explain(text, **facts):
    Path("log").write_text(text)
    return sextant_json("job", "-", "--log", "log", stdin=HEADER + rows(**facts))


def failure(report):
    return next(one for one in report["findings"] if one["code"] in ("failed", "out_of_memory"))


def place(report):
    return [f"{where['file']}:{where['line']}" for where in failure(report)["where"]]


def samples(name):
    for sample in re.split(r"^=== ", (DATA / "causes" / name).read_text(), flags=re.MULTILINE)[1:]:
        head, text = sample.split("\n", 1)
        cause, *facts = head.split()
        text = re.sub(
            r"^\.\.\. (\d+) lines\n", lambda many: "working\n" * int(many[1]), text, flags=re.MULTILINE
        )
        yield pytest.param(cause, dict(fact.split("=") for fact in facts), text, id=cause)


def test_each_known_cause_has_a_sample():
    assert {sample.id for sample in samples("known.txt")} == set(ROWS)


@pytest.mark.parametrize(("cause", "facts", "text"), [*samples("known.txt"), *samples("layouts.txt")])
def test_a_sample_gives_its_cause_its_lines_and_its_place(cause, facts, text):
    report = explain("starting\n" + re.sub(r"^>>", "", text, flags=re.MULTILINE), **facts)
    is_harmless = ROWS.get(cause) == "harmless"
    assert report["output"]["cause"] == (None if cause in SAY_NOTHING or is_harmless else cause)
    for marked in re.findall(r"^>>(?: +\| )?(?:/var/spool/slurmd/job\d+/)?(.*)", text, flags=re.MULTILINE):
        start = marked.replace(" ", "")[:60]
        assert any(line.replace(" ", "").startswith(start) for line in report["output"]["lines"]), report[
            "output"
        ]["lines"]
    assert not any(" ." in one["message"].split('"')[-1] for one in report["findings"])
    if "at" in facts:
        assert place(report) == [facts["at"]]
    if facts.get("state") == "COMPLETED":
        assert bool(report["advice"]["requests"]) == (cause == "none")


@pytest.mark.parametrize(
    ("name", "cause", "said", "unsaid"),
    [
        ("java-completed", "java_heap", ["part of it failed", "OutOfMemoryError"], ["--mem=", "--time="]),
        (
            "torchrun-completed",
            "no_gpu_memory",
            ["the GPU ran out of memory", "train.py:61"],
            ["--mem=", "--time="],
        ),
        ("step-cancelled", "step_cancelled", ["a task failed"], ["--mem=", "--time="]),
        ("abort-then-killed", "unstable_simulation", ["MPI_Abort", "rank 5"], ["of memory", "more memory"]),
        ("memlock", "locked_memory", ["ulimit -l"], ["more memory", "--mem"]),
        ("java-threads", "too_many_threads", ["ulimit -u"], ["-Xmx", "more memory", "--mem"]),
        ("java-heap", "java_heap", ["raise -Xmx alone", "2.30 GiB of 200 GiB"], ["more memory", "--mem"]),
        ("pinned-host", "pinned_memory", ["host's memory ran out", "--mem="], ["GPU ran out", "not help"]),
        ("jax-oom", "no_xla_gpu_memory", ["the GPU ran out of memory"], ["--mem="]),
        ("torchrun-keyerror", "exception", ["KeyError: 'label'", "main (train.py:52)"], ["ChildFailedError"]),
        ("nccl-timeout", "collective_timeout", ["some rank did not arrive"], ["--mem", "ChildFailedError"]),
        ("torchrun-killed", "worker_killed", ["signal 9", "ran out of memory", "exitcode: -9"], []),
        ("loader-killed", "worker_killed", ["killed by signal: Killed", "ran out of memory"], []),
        ("loader-shm", "shared_memory_full", ["/dev/shm"], ["--mem"]),
        ("abort-reason", "unstable_simulation", ["| ERROR on proc 5: Out of range", "| MPI_ABORT"], []),
        ("gromacs-fatal", "decomposition", ["| Fatal error:", "| There is no domain"], ["http"]),
        ("conda-init", "conda_not_set_up", ["| CondaError: Run 'conda init'", "'numpy'", "conda.sh"], []),
        ("open-files-py", "too_many_files", ["ulimit -n", "split.py:14"], []),
        ("open-files", "too_many_files", ["| BAMoutput.cpp:27:", "| SOLUTION: check"], []),
        (
            "fortran-stack",
            "fortran_stack",
            ["ulimit -s unlimited", "OMP_STACKSIZE", "mesh.f90:77"],
            ["debugger"],
        ),
        ("nfs-finalizer", None, ["#SBATCH --mem="], ["failed"]),
    ],
)
def test_failures_shaped_after_public_reports(name, cause, said, unsaid):
    arguments = ["job", CASES / f"{name}.txt", "--log", CASES / f"{name}.out"]
    assert sextant_json(*arguments)["output"]["cause"] == cause
    screen = " ".join(sextant(*arguments).stdout.replace(str(CASES / name), "").split())
    assert [words for words in said if words not in screen] == [], screen
    assert [words for words in unsaid if words in screen] == [], screen


def test_the_error_of_a_finalizer_is_a_failure_in_the_programs_own_code():
    text = (CASES / "nfs-finalizer.out").read_text().replace("_run_finalizers", "<module>")
    assert explain(text, state="COMPLETED")["output"]["cause"] == "exception"


@pytest.mark.parametrize(
    "text",
    [
        "terminate called after throwing an instance of 'std::bad_alloc'\n",
        "Error: cannot allocate vector of size 1.2 Gb\nExecution halted\n",
        "Killed\n",
        "srun: error: n3: task 0: Killed\n",
        "concurrent.futures.process.BrokenProcessPool: A process in the process pool was terminated\n",
        "",
    ],
)
def test_more_memory_is_advised_only_to_a_job_that_used_its_own(text):
    spare, full = (failure(explain(text, peak=peak, code="137:0"))["remedy"] for peak in (0.16, 12))
    assert ASKS_FOR_MEMORY.search(full)
    assert not ASKS_FOR_MEMORY.search(spare)
    assert "only 164 MiB of 16.0 GiB" in spare
    assert "-Xmx" not in spare + full


@pytest.mark.parametrize(
    ("size", "words"),
    [("74.5 GiB", "74.5 GiB at once, and the job has 16.0 GiB"), ("7.28 TiB", "hardly any node")],
)
def test_an_allocation_that_was_refused_is_held_against_the_limit(size, words):
    text = f"numpy._core._exceptions._ArrayMemoryError: Unable to allocate {size} for an array\n"
    assert words in failure(explain(text, peak=0.16))["remedy"]


def test_what_timeout_ended_was_not_killed_for_memory():
    text = "srun: forcing job termination\nsrun: error: n3: task 0: Killed\n"
    report = explain(text, code="124:0", peak=0.5)
    assert '"timeout" command ended it' in report["verdict"]
    assert not ASKS_FOR_MEMORY.search(failure(report)["remedy"])


def test_an_unknown_error_is_quoted_and_not_explained():
    report = explain(
        'Traceback (most recent call last):\n  File "fit.py", line 9, in main\nOddError: no flux\n'
    )
    assert '"OddError: no flux", in main (fit.py:9).' in report["verdict"]
    assert failure(report)["remedy"] == ""


def test_the_verdict_says_what_is_missing():
    assert "'scanpy'" in explain(traceback(5, "ModuleNotFoundError: No module named 'scanpy'"))["verdict"]
    assert "in.txt" in explain("cat: in.txt: No such file or directory\n")["verdict"]


def test_a_reason_on_standard_output_explains_an_abort_on_standard_error():
    Path("logs").mkdir()
    Path("logs/7.out").write_text("ERROR: Unknown pair style lj/cutt\n")
    Path("logs/7.err").write_text("MPI_ABORT was invoked on rank 0 in communicator MPI_COMM_WORLD\n")
    Path("logs/sacct.txt").write_text(HEADER + rows())
    assert "Unknown pair style" in sextant_json("job", 7, "logs")["verdict"]


@pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")
def test_a_recorded_crash_is_named_with_its_signal_and_innermost_line():
    source = (DATA / "causes/seg.f90").read_text()
    Path("seg.f90").write_text(source)
    subprocess.run(["gfortran", "-g", "seg.f90", "-o", "seg"], check=True)
    with Path("log").open("w") as log:
        subprocess.run([BINARY, "record", "-o", "run", "--", "./seg"], stderr=log, check=False)
    report = sextant_json("job", "run", "--log", "log")
    line = source.splitlines().index("      a(i*1000) = i") + 1
    assert f"fill (seg.f90:{line})" in report["verdict"]
    assert failure(report)["message"].startswith("seg was killed by signal 11")


def traceback(line, error):
    return f'Traceback (most recent call last):\n  File "task.py", line {line}, in <module>\n{error}\n'


def array(outputs, state="FAILED"):
    Path("logs").mkdir()
    dump = HEADER
    for task, text in outputs.items():
        dump += rows(f"5_{task}", state if text != "done\n" else "COMPLETED")
        Path(f"logs/slurm-5_{task}.out").write_text(text)
    Path("logs/sacct.txt").write_text(dump)
    return sextant_json("job", 5, "logs")


def test_an_arrays_failed_tasks_are_grouped_by_their_own_causes():
    report = array(
        {
            0: "done\n",
            1: traceback(4, "FileNotFoundError: [Errno 2] No such file or directory: 'sample1.csv'"),
            2: traceback(4, "FileNotFoundError: [Errno 2] No such file or directory: 'sample2.csv'"),
            3: traceback(5, "ModuleNotFoundError: No module named 'scanpy'"),
            4: traceback(6, "ZeroDivisionError: division by zero"),
            5: traceback(6, "KeyError: 'a'"),
            6: traceback(6, "KeyError: 'b'"),
        }
    )
    messages = {one["message"].split(":")[0]: one["message"] for one in report["findings"]}
    assert "was not found" in messages["Tasks 1-2, such as 1"]
    assert "scanpy" in messages["Task 3"]
    assert "ZeroDivisionError" in messages["Task 4"]
    assert "KeyError" in messages["Tasks 5-6, such as 5"]
    causes = [task["cause"] for task in sextant_json("job", 5, "logs", "--table", "tasks")]
    assert causes == [None, "missing_file", "missing_file", "missing_module", *["exception"] * 3]


@pytest.mark.parametrize("state", ["FAILED", "COMPLETED"])
def test_only_so_many_outputs_of_a_large_array_are_read(state):
    errors = ["KeyError: 'a'", "ZeroDivisionError: division by zero"]
    report = array({task: traceback(6, errors[task >= 900]) for task in range(4000)}, state)
    tasks = sextant_json("job", 5, "logs", "--table", "tasks")
    assert 900 < sum(task["cause"] is not None for task in tasks) <= 2000
    text = " ".join(one["message"] for one in report["findings"])
    assert ("KeyError" in text, "ZeroDivisionError" in text) == (True, True)
    assert report["advice"]["requests"] == []
    if state == "FAILED":
        shares = [float(share) for share in re.findall(r"([\d.]+)% of those read", text)]
        assert shares == pytest.approx([77.5, 22.5], abs=1.5)
