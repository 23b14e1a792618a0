"""The rule behind `advise` and `job`. Each trap stands beside a request that is still lowered."""

import math
import random
import statistics

import pytest

from harness import DATA, sextant, sextant_json
from made_histories import GIB, HOUR, MIB, advice_on, alike, history

TIMEOUT = {"state": "TIMEOUT", "seconds": 10 * HOUR}
TIME_STEPS = [(600, 60), (HOUR, 300), (6 * HOUR, 900), (math.inf, HOUR)]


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


def as_documented(seconds, peaks, cpus, request_s, earlier_limit_s, without=None):
    """The table in adjustments.hpp, for a request of 64 GiB and before rounding."""

    def unless_left_out(name, value, otherwise=0):
        return otherwise if name == without else value

    count = len(seconds)
    time_s, mem_s = (min(1, statistics.stdev(map(math.log, each))) for each in (seconds, peaks))
    time_margin = 0.5 * unless_left_out("many_runs", max(0.25, math.sqrt(5 / count)), 1)
    mem_margin = 0.2 * unless_left_out("many_runs", max(0.25, 5 / count), 1)
    time = max(seconds) * (1 + time_margin + unless_left_out("spread", 2.5 * time_s / math.sqrt(count)))
    mem = max(peaks) * (1 + mem_margin + unless_left_out("spread", mem_s / math.sqrt(count)))
    time += unless_left_out("spare", 5 * time_s**2 * HOUR / cpus)
    mem += unless_left_out("spare", 1.25 * math.sqrt(mem_s) * GIB)
    if request_s > earlier_limit_s:
        time += unless_left_out("larger_request", 400 * time_s * HOUR / cpus)
    time = max(time, unless_left_out("deepest_cut", request_s / 12), unless_left_out("ten_minutes", 600))
    return time, max(mem, unless_left_out("deepest_cut", 64 * GIB / 6))


@pytest.mark.parametrize(
    ("without", "count", "usual_s", "usual_gib", "limit_s", "request_s"),
    [
        ("many_runs", 80, 4 * HOUR, 20, 24 * HOUR, 24 * HOUR),
        ("spread", 5, 4 * HOUR, 20, 24 * HOUR, 24 * HOUR),
        ("spare", 20, 300, 12, 3 * HOUR, 3 * HOUR),
        ("larger_request", 10, 4 * HOUR, 20, 24 * HOUR, 96 * HOUR),
        ("deepest_cut", 10, 600, 1, 48 * HOUR, 48 * HOUR),
        ("ten_minutes", 80, 20, 20, HOUR // 2, HOUR // 2),
    ],
)
def test_each_adjustment_does_what_the_manual_says(without, count, usual_s, usual_gib, limit_s, request_s):
    cpus = 64 if without == "ten_minutes" else 8
    seconds = [usual_s * (1 + index % 2) for index in range(count)]
    peaks = [usual_gib * GIB * (1 + index % 2) for index in range(count)]
    runs = [{"seconds": each, "rss": f"{peak // MIB}M"} for each, peak in zip(seconds, peaks, strict=True)]
    dump = history(*runs, {"limit": request_s}, limit=limit_s, mem="64G", cpus=cpus, busy=cpus)
    advice = {}
    for left_out in (None, without):
        flags = ["--without", left_out] if left_out else []
        row = sextant_json("advise", "-", "--replay", "--runs", *flags, stdin=dump)[-1]
        time, mem = as_documented(seconds, peaks, cpus, request_s, limit_s, left_out)
        time_step = next(step for top, step in TIME_STEPS if time <= top)
        assert row["time_s"] == math.ceil(time / time_step) * time_step
        assert mem <= (row["mem_bytes"] or 64 * GIB)
        advice[left_out] = row
        if without != "ten_minutes":
            assert row["mem_bytes"] < mem + GIB
    assert advice[None] != advice[without]


def test_only_a_replay_leaves_out_an_adjustment_and_only_a_known_one():
    assert "--replay" in sextant("advise", "-", "--without", "spare", stdin=alike(), status=2).stderr
    refusal = sextant("advise", "-", "--replay", "--without", "age", stdin=alike(), status=2).stderr
    assert "deepest_cut" in refusal


@pytest.mark.parametrize(
    ("name", "next_need", "request_gib"), [("tiny-peaks", 300 * MIB, 10), ("small-batch", 16 * GIB, 120)]
)
def test_a_cut_leaves_room_for_larger_inputs_and_is_not_repeated(name, next_need, request_gib, tmp_path):
    runs, script = (DATA / f"pitfalls/real-failures/scripts/{name}.{kind}" for kind in ("txt", "sh"))
    assert next_need < advice_on(runs.read_text())["mem_bytes"] < request_gib * GIB / 4
    corrected = sextant("advise", runs, "--script", script).stdout
    assert f"--mem={request_gib}G" not in corrected
    (tmp_path / "new.sh").write_text(corrected)
    assert sextant("advise", runs, "--script", "new.sh").stdout == corrected


def test_a_deep_cut_is_made_in_steps_of_five_runs():
    def advised(later_runs):
        return advice_on(history(*[{"mem": "72G"}] * 5, *[{}] * later_runs, mem="12G", rss="260M"))[
            "mem_bytes"
        ]

    assert [advised(count) for count in (0, 4, 5)] == [72 * GIB / 6, 12 * GIB, 12 * GIB / 6]
    assert advice_on(alike(mem="1G", rss="14M"))["mem_bytes"] == 500 * MIB


def test_a_line_that_would_change_next_to_nothing_is_left_out():
    # With their margins, these need 2000M and the whole hour.
    snug = {"mem": "2G", "rss": "1650M", "seconds": 2400, "limit": HOUR}
    assert lines_of_job(alike(1, **snug)) == {}
    assert "#SBATCH" not in sextant("advise", "-", "--emit", "sbatch", stdin=alike(**snug)).stdout
    roomy = snug | {"mem": "3G", "limit": 2 * HOUR}
    assert lines_of_job(alike(1, **roomy)) == {"mem": 2000 * MIB, "time": HOUR}


def test_a_part_that_keeps_its_time_keeps_it_for_the_whole_job():
    def lines(seconds):
        dump = history({}, {"seconds": seconds}, day=1)
        for number in (1, 2):
            dump = dump.replace(f"\n{number}|", f"\n7+{number - 1}|").replace(
                f"\n{number}.", f"\n7+{number - 1}."
            )
        return lines_of_job(dump, 7)

    assert lines(4 * HOUR)["time"] == 6 * HOUR
    assert set(lines(13 * HOUR // 2)) == {"mem"}


def test_a_request_that_was_raised_after_a_kill_is_not_lowered_at_once():
    def advised(kill, later_runs):
        row = advice_on(history(*[{}] * 5, kill, *[{}] * later_runs))
        return row["time_s"], row["mem_bytes"]

    timeout = {"state": "TIMEOUT", "seconds": 2 * HOUR, "limit": 2 * HOUR}
    assert advised(timeout, 1)[0] == 10 * HOUR
    assert advised(timeout, 5)[0] <= HOUR
    killed = {"state": "OUT_OF_MEMORY", "mem": "8G"}
    assert advised(killed, 1)[1] == 32 * GIB
    assert 8 * GIB < advised(killed, 5)[1] < 16 * GIB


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
    assert advice_on(alike(20, seconds=3))["time_s"] == 10 * HOUR / 12
    assert "too briefly to judge" in sextant("job", "-", stdin=alike(1, seconds=1)).stdout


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
    assert lines_of_job(dump.replace("|32G|", "|64G|"), 41010)["mem"] == math.ceil(4 * 7 * 1.2) * GIB
    assert lines_of_job(dump, 41015)["mem"] == math.ceil(7 * 1.2) * GIB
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
    cached = pitfall("evidence/file-cache.txt")
    assert set(lines_of_job(cached, 41090)) == {"time"}
    without_io = cached.replace("fs/disk=322122547200", "fs/disk=0")
    assert lines_of_job(without_io, 41090)["mem"] == 1.2 * 20 * GIB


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


def test_cpus_are_lowered_unless_the_runs_were_mostly_their_start():
    assert advice_on(alike(seconds=25, busy=2))["cpus"] == 2
    brief = advice_on(alike(seconds=15, busy=2))
    assert brief["cpus"] is None and "too brief" in brief["cpu_withheld"]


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
    assert lines_of_job(pitfall("outside-rules/cpus-per-gpu.txt"), 101)["mem"] == math.ceil(250 / 6) * GIB


def test_snakemake_rules_are_told_apart():
    rules = by_name(pitfall("evidence/workflow-rules.txt"))
    assert {name: row["requested_mem_bytes"] / GIB for name, row in rules.items()} == {
        "index": 2,
        "call": 100,
    }
    assert GIB < rules["index"]["mem_bytes"] < 2 * GIB
    assert 80 * GIB < rules["call"]["mem_bytes"] <= 100 * GIB


def real_job(job):
    return (DATA / f"real-programs/sacct/{job}.txt").read_text()


@pytest.mark.parametrize("job", [1001, 1002, 1040])
def test_real_programs_get_the_memory_that_they_need(job):
    assert 269 * MIB < lines_of_job(real_job(job), job)["mem"] < GIB


@pytest.mark.parametrize("job", [1016, 1017])
def test_real_programs_that_share_pages_keep_their_memory(job):
    assert set(lines_of_job(real_job(job), job)) & {"time", "mem"} == {"time"}
    assert "shared pages" in advice_on(real_job(job), "--min-runs", "1")["mem_withheld"]


def test_real_ranks_under_mpirun_are_left_alone():
    assert lines_of_job(real_job(1015), 1015)["time"] == 600
    assert "several tasks" in advice_on(real_job(1015), "--min-runs", "1")["cpu_withheld"]
    assert not {"cpus-per-task", "ntasks", "nodes"} & set(lines_of_job(real_job(1015), 1015))


@pytest.mark.parametrize("profiled", [False, True])
def test_a_hang_gets_no_more_time_and_a_timeout_at_work_does(profiled):
    folder = DATA / "real-programs"
    profile = sorted(folder.glob("profile/*1005*")) if profiled else []
    advice = sextant_json("job", 1005, folder / "sacct/1005.txt", *profile, "--tz", "UTC")["advice"]
    # Its record alone is like that of light work, and a guess holds nothing back.
    assert [each["amount"] for each in advice["requests"] if each["option"] == "time"] == (
        [] if profiled else [120]
    )
    assert any("hung" in note for note in advice["notes"]) == profiled
    assert lines_of_job(history(TIMEOUT)) == {"time": 20 * HOUR}


def test_a_hang_in_a_history_gets_no_more_time():
    hung = DATA / "real-programs/sacct/1005.txt"
    (job,) = sextant_json("jobs", hung)
    same = {"user": job["user"], "name": job["name"], "limit": 60, "seconds": 20}
    after_hang = advice_on(alike(**same), hung)
    assert (job["state"], after_hang["time_s"], after_hang["time_is_lower_bound"]) == ("TIMEOUT", 60, False)
    after_work = advice_on(history(*[{}] * 5, TIMEOUT | {"seconds": 60}, **same))
    assert (after_work["time_s"], after_work["time_is_lower_bound"]) == (120, True)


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


@pytest.mark.parametrize("seed", range(5))
def test_a_cut_still_fits_every_completed_run_and_the_memory_of_the_others(seed):
    runs = random_runs(seed)
    advice = advice_on(history(*runs, limit=24 * HOUR))
    assert max(run["seconds"] for run in runs if run["state"] == "COMPLETED") < advice["time_s"] < 24 * HOUR
    assert max(int(run["rss"][:-1]) for run in runs) * MIB < advice["mem_bytes"] < 32 * GIB


@pytest.mark.parametrize("seed", range(3))
def test_a_replayed_run_gets_what_its_script_would_have(seed, tmp_path):
    runs = random_runs(seed)
    (tmp_path / "fit").write_text("#!/bin/sh\n#SBATCH -t 600 --mem=32G -c8\n")
    rows = sextant_json("advise", "-", "--replay", "--runs", stdin=history(*runs))[5::6]
    assert any(row["time_s"] for row in rows) and any(row["mem_bytes"] for row in rows)
    for row in rows:
        earlier = history(*runs[: int(row["id"]) - 1])
        _, _, _, time, mem, _ = sextant("advise", "-", "--script", "fit", stdin=earlier).stdout.split()
        seconds = sum(int(part) * unit for part, unit in zip(time.split(":"), (HOUR, 60, 1), strict=False))
        assert row["time_s"] == (None if time == "600" else seconds)
        assert (row["mem_bytes"] or 32 * GIB) == int(mem[6:-1]) * {"M": MIB, "G": GIB}[mem[-1]]
