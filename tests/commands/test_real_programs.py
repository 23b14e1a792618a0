"""`job` on real programs, against what each is known to have done (tests/data/real-programs/README.md)."""

import re

import pytest

from harness import DATA, sextant, sextant_json
from test_evidence import MIB, findings, hints, requests

PROGRAMS = DATA / "real-programs"


def inputs(job):
    return job, PROGRAMS / f"sacct/{job}.txt", PROGRAMS / "profile", "--tz", "UTC"


def explain(job):
    return sextant_json("job", *inputs(job))


def test_one_sample_of_a_leak_cuts_nothing_that_it_needs_and_a_profile_does_cut():
    sampled_once, profiled = explain(1002), explain(1001)
    assert (sampled_once["mem_peak_bound"], profiled["mem_peak_bound"]) == ("lower", "exact")
    assert requests(sampled_once).get("mem", 1024 * MIB) > 269 * MIB
    assert 269 * MIB < requests(profiled)["mem"] < 1024 * MIB


@pytest.mark.parametrize(("job", "limit"), [(1040, 200 * MIB), (1048, 250 * MIB)])
def test_a_kill_by_slurms_own_memory_check_is_out_of_memory(job, limit):
    report = explain(job)
    assert (findings(report)["out_of_memory"]["amount"], "failed" in findings(report)) == (limit, False)
    assert requests(report)["mem"] > 269 * MIB


@pytest.mark.parametrize(("job", "cause"), [(1007, "command not found"), (1009, "segmentation fault")])
def test_a_failure_is_explained_and_lowers_nothing(job, cause):
    report = explain(job)
    assert (cause in findings(report)["failed"]["remedy"], requests(report)) == (True, {})


@pytest.mark.parametrize("job", [1008, 1011])
def test_a_job_that_did_no_work_is_not_called_fine(job):
    assert "Nothing stands out" not in sextant("job", *inputs(job)).stdout
    assert requests(explain(job)) == {}


@pytest.mark.parametrize("job", [1016, 1017])
def test_a_fork_pool_counts_its_shared_array_again(job):
    report = explain(job)
    assert {code for code in findings(report) if "memory" in code} == {"shared_memory"}
    assert 530 * MIB < requests(report).get("mem", 1024 * MIB) <= 1024 * MIB


@pytest.mark.parametrize("job", [1014, 1015])
def test_spinning_ranks_are_named_as_a_blind_spot_and_none_is_taken_away(job):
    report = explain(job)
    assert "spinning" in hints(report)
    assert ("mpirun" in hints(report)) == (job == 1015)
    assert not {"ntasks", "nodes"} & set(requests(report))
    assert "spinning" not in hints(explain(1001))


def test_the_last_task_of_an_array_does_not_speak_for_the_largest():
    report = explain(1043)
    assert report["node_mem_peak_bytes"] == pytest.approx(612 * MIB, rel=0.001)
    assert requests(report).get("mem", 2048 * MIB) > 612 * MIB and "time" in requests(report)


def test_an_unused_node_is_named():
    assert findings(explain(1041))["idle_node"]["node"] == "node02"


def test_one_cpu_is_not_too_many():
    assert "fewer" not in findings(explain(1029))["low_cpu"]["remedy"]


@pytest.mark.parametrize("job", sorted(path.stem for path in PROGRAMS.glob("sacct/1*.txt")))
def test_every_screen_fits_and_counts_in_english(job):
    screen = sextant("job", *inputs(job)).stdout
    assert max(map(len, screen.splitlines())) <= 80
    assert not re.search(r"(?<![\d.])(0|1) (cores|CPUs|nodes|GPUs)\b", screen)
