"""The recorder under a real srun, sbatch and mpirun, with Slurm's profiling off."""

import subprocess

import pytest

from cluster_support import HOME, entering, shell, wait_until
from journal_codec import writers_in
from record_support import PROGRAMS

PLACE = HOME / ".local/state/sextant/recordings/alpine"
# Ranks on different nodes share this machine's few cores.
MPI = "export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl=tcp,self OMPI_MCA_hwloc_base_binding_policy=none"


@pytest.fixture(scope="module", autouse=True)
def _programs():
    subprocess.run(["mpicc", "-O2", PROGRAMS / "mpi_imbalance.c", "-o", HOME / "mpi_imbalance"], check=True)
    subprocess.run(["cc", "-O2", "-pthread", PROGRAMS / "tree.c", "-o", HOME / "tree"], check=True)


def submit(options, script):
    (HOME / "recorded.sh").write_text(f"#!/bin/bash\n{script}\n")
    return shell(f"sbatch --parsable -o recorded-%j.out {options} recorded.sh").stdout.strip()


def output_of(job):
    path = HOME / f"recorded-{job}.out"
    return path.read_text() if path.exists() else ""


def run_batch(options, script):
    job = submit(options, script)
    wait_until(lambda: shell(f"squeue -h -j {job}").stdout == "")
    return job, writers_in(PLACE / job)


# PMIx cannot span these nodes, as they share one /tmp.
@pytest.mark.parametrize(
    ("nodes", "launch"),
    [
        (2, "mpirun sextant record --"),
        (1, "srun --mpi=pmix sextant record --"),
        (1, 'eval "$(sextant record --steps)"; srun --mpi=pmix'),
    ],
)
def test_the_ranks_of_an_mpi_job_are_recorded(nodes, launch):
    # Long enough for starting up to count for little.
    job, writers = run_batch(f"-N{nodes} -n2", f"{MPI}\n{launch} ./mpi_imbalance 40 20000000 3")
    assert output_of(job).count("truth") == 2
    slow, waiting = sorted(writers, key=lambda writer: writer.start["rank"])
    assert len({slow.start["node"], waiting.start["node"]}) == nodes
    for name in ("launch", "step", "job_nodes"):
        assert slow.start[name] == waiting.start[name]
    assert (slow.start["job_node_count"], slow.start["command"]) == (nodes, "mpi_imbalance")
    assert slow.end and waiting.end
    useful = [writer.total["cpu_ms"] - writer.total["mpi_ms"] for writer in (slow, waiting)]
    assert useful[0] > 2 * useful[1]


def test_one_line_covers_every_later_step_and_changes_none():
    (HOME / "prolog").write_text("#!/bin/sh\necho export FROM_PROLOG=kept\n")
    (HOME / "prolog").chmod(0o755)
    script = """
        export SLURM_TASK_PROLOG=$HOME/prolog
        srun -N1 -n1 true
        eval "$(sextant record --steps)"
        srun ./tree orphan 20 10
        srun -N1 -n1 sh -c 'sleep 0.3; echo $FROM_PROLOG; exit 3'; echo status $?
        srun -N1 -n1 sextant record -- sleep 0.3
        srun -N1 -n1 --export=NONE /bin/sleep 0.3"""
    job, writers = run_batch("-N2 -n4", script)
    assert "kept\n" in output_of(job) and "status 3" in output_of(job)
    steps = [
        (writer.start["step"], writer.start["command"], writer.start.get("attached")) for writer in writers
    ]
    assert steps == [("1", "tree", 1)] * 4 + [("2", "sh", 1), ("3", "sleep", None), ("4", "sleep", 1)]
    assert all(writer.end for writer in writers)
    # Of 200 ms. The recorder attaches once the program runs, when its first orphans may be gone.
    assert all(150 <= writer.total["cpu_ms"] < 400 for writer in writers[:4])


def test_scancel_signals_the_command_once_and_the_recording_ends():
    listener = (
        "import signal as s; wanted = {s.SIGRTMIN, s.SIGTERM}; s.pthread_sigmask(s.SIG_BLOCK, wanted)\n"
        "print('ready')\nwhile s.sigwait(wanted) != s.SIGTERM: print('got')\nprint('ended')"
    )
    job = submit("-n1", f'srun sextant record -- python3 -uc "{listener}"')
    wait_until(lambda: "ready" in output_of(job))
    shell(f"scancel --signal=34 {job}.0")
    wait_until(lambda: "got" in output_of(job))
    shell(f"sleep 1; scancel --signal=TERM {job}.0")
    wait_until(lambda: shell(f"squeue -h -j {job}").stdout == "")
    assert output_of(job).count("got") == 1 and "ended" in output_of(job)
    assert writers_in(PLACE / job)[0].end["exit_code"] == 0


@pytest.mark.parametrize("launch", ["srun", "mpirun"])
def test_a_task_can_end_its_workers_through_its_group(launch):
    (HOME / "task.sh").write_text("(sleep 20; echo left) & echo started; kill -- -$$; echo missed\n")
    job, _ = run_batch("-n1", f"{MPI}\n{launch} sextant record -- bash task.sh; true")
    assert "started" in output_of(job) and not {"left", "missed"} & set(output_of(job).split())


def test_a_job_that_is_suspended_stops_whole_and_goes_on():
    (HOME / "go").unlink(missing_ok=True)
    waiting = "sh -c 'echo ready $$; until [ -e go ]; do sleep 0.1; done; echo went on'"
    job = submit("-n2", f"srun sextant record -- {waiting}; echo status $?")
    wait_until(lambda: output_of(job).count("ready") == 2)
    tasks = ",".join(line.split()[1] for line in output_of(job).splitlines())
    for _ in range(2):
        subprocess.run(entering("root", f"scontrol suspend {job}"), check=True)
        wait_until(lambda: shell(f"ps -o s= -p {tasks}").stdout.split() == ["T", "T"])
        subprocess.run(entering("root", f"sleep 3; scontrol resume {job}"), check=True)
        wait_until(lambda: "T" not in shell(f"ps -o s= -p {tasks}").stdout)
    (HOME / "go").touch()
    wait_until(lambda: "status" in output_of(job))
    assert output_of(job).endswith("went on\nwent on\nstatus 0\n")


def test_an_arrays_elements_have_a_folder_each():
    job = submit("--array=3,4", "sextant record -- true")
    wait_until(lambda: shell(f"squeue -h -j {job}").stdout == "")
    folders = sorted(PLACE.glob(f"*.{job}_*"), key=lambda folder: folder.suffix)
    assert [writers_in(folder)[0].start["array_task_id"] for folder in folders] == [3, 4]


@pytest.mark.parametrize(
    "ending", ["sextant record --for 2", "timeout --preserve-status -s INT 4 sextant record"]
)
def test_a_running_job_is_joined_on_all_its_nodes_and_runs_on(ending):
    (HOME / "go").unlink(missing_ok=True)
    waiting = "sh -c 'echo ready; until [ -e go ]; do sleep 0.1; done'"
    job = submit("-N2 -n3 --mem=200", f"srun {waiting}; echo status $?; srun true; echo status $?")
    wait_until(lambda: output_of(job).count("ready") == 3)
    assert "(4 tasks on 2 nodes)" in shell(f"{ending} --job {job}").stderr

    writers = writers_in(PLACE / job)
    found = {(writer.start["step"], writer.start.get("rank")) for writer in writers}
    assert found == {("batch", None), ("0", 0), ("0", 1), ("0", 2)} and len(writers) == 4
    assert len({writer.start["node"] for writer in writers}) == 2
    assert all(writer.end["runs_on"] and writer["sample"] for writer in writers)
    assert "RUNNING" in shell(f"sextant job {job}").stdout

    (HOME / "go").touch()
    wait_until(lambda: shell(f"squeue -h -j {job}").stdout == "")
    assert output_of(job).count("status 0") == 2
    wait_until(lambda: shell(f"sacct -nP -o state -j {job}").stdout.split() == ["COMPLETED"] * 5)
    assert "is not running: it is COMPLETED" in shell(f"sextant record --job {job}", status=1).stderr
