"""The rule behind `advise` and `job`. Each trap stands beside a request that is still lowered."""

import random

import pytest

from harness import DATA, sextant, sextant_json
from made_histories import GIB, HOUR, MIB, advice_on, alike, history

TIMEOUT = {"state": "TIMEOUT", "seconds": 10 * HOUR}


def lines_of_job(dump, job=1):
    return {
        row["option"]: row["amount"] for row in sextant_json("job", job, "-", "--table", "advice", stdin=dump)
    }


def pitfall(name):
    return (DATA / "pitfalls" / name).read_text()


def by_name(dump):
    return {row["name"]: row for row in sextant_json("advise", "-", stdin=dump)}


def test_a_job_is_a_history_of_one():
    one = advice_on(alike(1), "--min-runs", "1")
    assert (
        lines_of_job(alike(1))
        == {"time": one["time_s"], "mem": one["mem_bytes"]}
        == {"time": HOUR, "mem": 6 * GIB}
    )


def test_the_margin_follows_count_spread_and_age():
    def asked(dump):
        row = by_name(dump)["fit"]
        return row["time_s"], row["mem_bytes"]

    usual = {"seconds": 4 * HOUR, "rss": "20G"}
    assert asked(alike(5, **usual)) == (6 * HOUR, 24 * GIB)
    assert asked(alike(80, **usual)) == (4.5 * HOUR, 21 * GIB)
    time_s, mem_bytes = asked(history({"seconds": 3 * HOUR, "rss": "9G"}, *[{}] * 4, **usual))
    assert time_s > 6 * HOUR
    assert mem_bytes > 24 * GIB
    assert asked(history(*[{}] * 5, {"name": "later", "day": 100}, **usual)) == (8 * HOUR, 24 * GIB)


def test_time_is_cut_to_a_twelfth_at_most_and_a_request_that_was_enough_stays():
    assert advice_on(alike(seconds=300, limit=48 * HOUR))["time_s"] == 4 * HOUR
    kept = advice_on(alike(seconds=9 * HOUR, rss="30G"))
    assert (kept["time_s"], kept["mem_bytes"]) == (10 * HOUR, 32 * GIB)


def test_an_old_timeout_fades_and_a_new_one_does_not():
    assert advice_on(pitfall("history/hang.txt"))["time_s"] == 4 * HOUR
    assert advice_on(history(TIMEOUT, *[{}] * 5))["time_s"] == HOUR
    assert advice_on(history(*[{}] * 5, TIMEOUT, {}))["time_s"] == 10 * HOUR
    assert advice_on(history(*[{}] * 20, TIMEOUT))["time_s"] == 20 * HOUR
    assert advice_on(history(*[TIMEOUT, {}] * 5))["time_s"] == 20 * HOUR


@pytest.mark.parametrize("state", ["FAILED", "CANCELLED", "NODE_FAIL"])
@pytest.mark.parametrize("place", [0, 5])
def test_a_run_that_was_cut_short_is_a_lower_bound(state, place):
    runs = [{}] * 5
    runs.insert(place, {"state": state, "seconds": 5 * HOUR, "rss": "20G"})
    advice = advice_on(history(*runs))
    assert 5 * HOUR <= advice["time_s"] < 10 * HOUR
    assert 20 * GIB <= advice["mem_bytes"] < 32 * GIB


def test_runs_that_exit_at_once_are_no_evidence():
    assert by_name(pitfall("history/fail.txt")) == by_name(alike(20, seconds=2)) == {}
    assert lines_of_job(alike(1, seconds=1)) == {}
    assert "ended at once" in sextant("job", "-", stdin=alike(1, seconds=1)).stdout


@pytest.mark.parametrize("state", ["COMPLETED", "FAILED"])
def test_memory_that_a_brief_run_held_still_fits(state):
    def advised(rss):
        return advice_on(history({"state": state, "seconds": 2, "rss": rss}, *[{}] * 5))["mem_bytes"]

    assert 20 * GIB <= advised("20G") < 32 * GIB
    assert advised("2M") == 6 * GIB


@pytest.mark.parametrize(
    ("name", "limit"), [("evidence/killed-step.txt", 32 * GIB), ("outside-rules/step-oom.txt", 7.8 * GIB)]
)
def test_a_step_killed_for_memory_counts(name, limit):
    advice = advice_on(pitfall(name))
    assert 2 * limit <= advice["mem_bytes"] <= 2.1 * limit
    assert (advice["mem_is_lower_bound"], advice["time_s"]) == (True, None)
    assert advice["time_withheld"]


def test_a_kill_for_memory_stays_a_lower_bound():
    advice = advice_on(history({"state": "OUT_OF_MEMORY", "mem": "16G"}, *[{}] * 30))
    assert 16 * GIB < advice["mem_bytes"] < 32 * GIB


def test_a_nextflow_task_signalled_before_its_limit_timed_out():
    dump = pitfall("outside-rules/nextflow-usr2.txt")
    assert "time = '120m'" in sextant("advise", "-", "--emit", "nextflow", stdin=dump).stdout
    assert advice_on(dump)["time_is_lower_bound"]


def test_steps_side_by_side_add_up_and_steps_in_a_row_do_not():
    dump = pitfall("evidence/side-by-side.txt")
    assert 28 * GIB <= by_name(dump)["farm"]["mem_bytes"] <= 32 * GIB
    assert lines_of_job(dump, 41010)["mem"] >= 28 * GIB
    assert lines_of_job(dump, 41015)["mem"] == 9 * GIB
    # Its steps had limits of their own, which one --mem would replace.
    assert advice_on(pitfall("outside-rules/side-by-side.txt"))["mem_bytes"] is None


def test_the_fewer_the_samples_the_less_is_cut():
    unsampled = pitfall("evidence/unsampled.txt")
    assert advice_on(unsampled)["mem_bytes"] is None
    assert "sampled" in advice_on(unsampled)["mem_withheld"]
    assert "No advice on memory" in sextant("job", 41040, "-", stdin=unsampled).stdout
    asked = [lines_of_job(alike(1, seconds=seconds))["mem"] for seconds in (45, 120, 210, 300)]
    assert asked == sorted(set(asked), reverse=True)
    assert asked[-1] == 6 * GIB
    # Steady growth to the end, seen only at 30 s of 59.
    assert advice_on(alike(100, seconds=59))["mem_bytes"] >= 5 * GIB * 59 / 30


def test_a_peak_that_may_be_cache_is_not_raised():
    assert lines_of_job(pitfall("evidence/file-cache.txt"), 41090).get("mem", 0) <= 20 * GIB
    assert lines_of_job(alike(1, rss="31G"))["mem"] == 38 * GIB


def test_hardware_threads_are_not_given_back():
    tally = by_name(pitfall("evidence/two-threads.txt"))["tally"]
    assert (tally["cpus"], tally["saved_core_hours"]) == (1, 0)
    whole_cores = advice_on(pitfall("outside-rules/nomultithread.txt"))
    assert (whole_cores["cpus"], whole_cores["saved_core_hours"]) == (8, 0)
    assert lines_of_job(pitfall("evidence/two-threads.txt"), 41116)["cpus-per-task"] == 1


def test_fewer_cpus_come_with_the_time_that_they_need():
    # 90 minutes on one CPU and 10 on all 64.
    run = {"cpus": 64, "seconds": 6000, "busy": 7.3}
    advice = advice_on(alike(**run))
    assert advice["cpus"] == 8
    assert advice["time_s"] >= 60 * (90 + 10 * 64 / 8)
    tight = advice_on(alike(**run, limit=2 * HOUR))
    assert (tight["cpus"], tight["time_s"]) == (64, 2 * HOUR)


def test_cpus_per_task_is_given_only_where_it_cannot_multiply():
    def lines(dump):
        return sextant("advise", "-", "--emit", "sbatch", stdin=dump).stdout

    assert "--cpus-per-task" not in lines(pitfall("outside-rules/mpirun-one-node.txt"))
    assert "--cpus-per-task" not in lines(alike(busy=3))
    assert "3 CPUs in all" in lines(alike(busy=3))
    assert "#SBATCH --cpus-per-task=3\n" in lines(alike(busy=3, tasks=1))
    assert "--mem-per-cpu" in lines(alike())
    assert "--mem-per-cpu" in sextant("job", "-", stdin=alike(1)).stdout


def test_a_shared_node_gets_a_memory_line():
    assert lines_of_job(pitfall("outside-rules/cpus-per-gpu.txt"), 101)["mem"] == 11 * GIB


def test_snakemake_rules_are_told_apart():
    rules = by_name(pitfall("evidence/workflow-rules.txt"))
    assert {name: row["mem_bytes"] for name, row in rules.items()} == {"index": 1250 * MIB, "call": 96 * GIB}


@pytest.mark.parametrize(
    ("job", "needed_mib"), [(1001, 269), (1002, 269), (1040, 269), (1016, 530), (1017, 530)]
)
def test_real_programs_get_the_memory_that_they_need(job, needed_mib):
    dump = (DATA / f"real-programs/sacct/{job}.txt").read_text()
    assert lines_of_job(dump, job).get("mem", float("inf")) > needed_mib * MIB


def test_real_ranks_under_mpirun_are_left_alone():
    assert set(lines_of_job((DATA / "real-programs/sacct/1015.txt").read_text(), 1015)) <= {"mem", "time"}


@pytest.mark.parametrize("profiled", [False, True])
def test_a_hang_gets_no_more_time_and_a_timeout_at_work_does(profiled):
    folder = DATA / "real-programs"
    profile = sorted(folder.glob("profile/*1005*")) if profiled else []
    advice = sextant_json("job", 1005, folder / "sacct/1005.txt", *profile, "--tz", "UTC")["advice"]
    assert [each for each in advice["requests"] if each["option"] == "time"] == []
    assert any("hung" in note for note in advice["notes"])
    assert lines_of_job(history(TIMEOUT)) == {"time": 20 * HOUR}


def test_a_history_of_hangs_gets_no_more_time():
    rows = sextant_json("advise", DATA / "real-programs/sacct/1005.txt", "--min-runs", "1")
    assert [row["time_s"] for row in rows if row["time_s"]] == []
    assert advice_on(history(TIMEOUT), "--min-runs", "1")["time_s"] == 20 * HOUR


def random_runs(seed):
    draw = random.Random(seed)
    states = ["COMPLETED"] * 12 + ["FAILED", "CANCELLED"]
    return [
        {
            "seconds": int(draw.lognormvariate(7.5, 0.7)),
            "rss": f"{draw.randint(500, 9000)}M",
            "state": draw.choice(states),
        }
        for _ in range(30)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_a_replayed_run_gets_what_its_script_would_have(seed, tmp_path):
    runs = random_runs(seed)
    (tmp_path / "fit").write_text("#!/bin/sh\n#SBATCH -t 600 --mem=32G -c8\n")
    for row in sextant_json("advise", "-", "--replay", "--runs", stdin=history(*runs))[5::6]:
        earlier = history(*runs[: int(row["id"]) - 1])
        _, _, _, time, mem, _ = sextant("advise", "-", "--script", "fit", stdin=earlier).stdout.split()
        seconds = sum(int(part) * unit for part, unit in zip(time.split(":"), (HOUR, 60, 1), strict=False))
        assert row["time_s"] == (None if time == "600" else seconds)
        assert (row["mem_bytes"] or 32 * GIB) == int(mem[6:-1]) * {"M": MIB, "G": GIB}[mem[-1]]
