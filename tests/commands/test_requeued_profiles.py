"""A job that is requeued onto other nodes leaves both runs' files side by side."""

import sqlite3

import pytest

from harness import sextant, sextant_json
from made_profiles import START, table, write_node_step

LATER = START + 3600


def write(step, node, start, index=0, samples=3):
    rows = table([10 * at for at in range(samples)], start=start, CPUTime=[0.0] + [10.0] * (samples - 1))
    attributes = {"Node Index": index, "Number of Tasks": 1, "CPUs per Task": 1}
    write_node_step(f"7_{step}_{node}.h5", {f"Tasks/{index}": rows}, **attributes)


@pytest.mark.parametrize(("old", "new"), [("n1", "n2"), ("n2", "n1")])
@pytest.mark.parametrize("steps", [["batch", "0"], ["0"]])
@pytest.mark.parametrize("merged", [False, True])
def test_only_the_last_run_counts(old, new, steps, merged):
    for step in steps:
        write(step, old, START, samples=9)
        write(step, new, LATER)
    source = "job_7.h5" if merged else "."
    if merged:
        sextant("merge", "7", "-p", ".")
    job = sextant_json("job", "7", source)
    assert (job["cpu_s"], job["elapsed_s"]) == (20 * len(steps), 20)
    assert [step["tasks"] for step in job["steps"]] == [1] * len(steps)
    (finding,) = (each for each in job["findings"] if each["code"] == "requeued")
    assert old in finding["message"]
    assert f"step 0 on {old} is from an earlier run" in sextant("extract", "7", source).stderr
    sextant("export", source, "-o", "jobs.sqlite")
    marked = sqlite3.connect("jobs.sqlite").execute("SELECT DISTINCT node, earlier_run FROM samples")
    assert set(marked) == {(old, 1), (new, 0)}


def test_the_last_runs_extern_step_counts_although_it_starts_early():
    for node, start in (("n1", START), ("n2", LATER)):
        write("extern", node, start - 60)
        write("batch", node, start)
    assert sextant_json("job", "7", ".")["cpu_s"] == 40


def test_nodes_that_start_late_in_one_run_all_count():
    write("batch", "n1", START)
    write("0", "n1", START + 100)
    write("0", "n2", START + 30, index=1)
    job = sextant_json("job", "7", ".")
    assert job["cpu_s"] == 60
    assert "requeued" not in {each["code"] for each in job["findings"]}


def test_the_fuller_copy_of_a_node_is_read(tmp_path):
    write("0", "n1", START)
    sextant("merge", "7", "-p", ".")
    write("0", "n1", START, samples=5)
    for name in ("a", "z"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "7_0_n1.h5").write_bytes((tmp_path / "7_0_n1.h5").read_bytes())
        assert sextant_json("job", "job_7.h5", name)["cpu_s"] == 40


def test_the_gpu_use_of_the_last_run_is_not_given_as_that_of_all_runs():
    def record(state, start):
        return f"7|{state}|{start}|{start + 20}|20|1|n1|cpu=1,gres/gpu=1,node=1\n"

    header = "JobID|State|Start|End|ElapsedRaw|AllocCPUS|NodeList|AllocTRES\n"
    rows = table([0, 10, 20], start=LATER, CPUTime=[0.0, 10, 10], GPUUtilization=[50.0] * 3)
    write_node_step("7_batch_n1.h5", {"Tasks/0": rows})
    last = record("COMPLETED", LATER)
    once = sextant_json("job", "7", "7_batch_n1.h5", "-", stdin=header + last)
    twice = sextant_json("job", "7", "7_batch_n1.h5", "-", stdin=header + record("REQUEUED", START) + last)
    assert (once["runs"], once["gpu_utilization"]) == (1, 0.5)
    assert (twice["runs"], twice["gpu_utilization"]) == (2, None)
