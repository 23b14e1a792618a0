"""Which records of several dumps are one run, and which are one job."""

import random
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from harness import DATA, sextant, sextant_json

ARCHIVE = DATA / "pitfalls/archive"
EVIDENCE = DATA / "pitfalls/evidence"
HEADER = "JobID|JobName|User|State|Submit|Start|End|Elapsed|NCPUS|TotalCPU|MaxRSS\n"
HOUR = 3600


def at(seconds):
    return (datetime(2026, 3, 1) + timedelta(seconds=seconds)).isoformat()


def clock(seconds):
    return f"{seconds // HOUR:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def run(job, state, submit, start, length, cpu_s=60):
    times = f"{at(start)}|{at(start + length)}|{clock(length)}|2|{clock(cpu_s)}"
    return f"{job}|a|u|{state}|{at(submit)}|{times}|\n{job}.batch|batch||COMPLETED|{at(start)}|{times}|1G\n"


def dumps(*parts, header=HEADER):
    paths = [Path(f"dump{index}") for index in range(len(parts))]
    for path, records in zip(paths, parts, strict=True):
        path.write_text(header + "".join(records))
    return paths


def totals(*paths):
    (row,) = sextant_json("usage", *paths, "--tz", "UTC")
    return row["jobs"], pytest.approx(row["core_hours"])


def test_runs_that_look_alike_in_different_dumps_stay_apart():
    assert totals(ARCHIVE / "1-march.txt", ARCHIVE / "1-april.txt") == (1, 128 * (2 * 14370 + HOUR) / HOUR)
    assert totals(ARCHIVE / "1-cron-day1.txt", ARCHIVE / "1-cron-day2.txt") == (1, 2)


def history(choose):
    """Each job's runs and their length. Jobs recur or are requeued after round times, so runs look alike."""
    for job in range(1, 13):
        period = choose.choice([300, 900, HOUR, 4 * HOUR, 24 * HOUR])
        length = choose.choice([20, period // 2, period - 30, period])
        count = choose.choice([1, 2, 2, 3, 80])
        state = choose.choice(["COMPLETED", "REQUEUED", "PREEMPTED"])
        starts = [index * period for index in range(1, count + 1)]
        states = [state] * (count - 1) + ["COMPLETED"]
        yield (
            [
                run(job, each, start - period + length, start, length)
                for each, start in zip(states, starts, strict=True)
            ],
            length,
        )


@pytest.mark.parametrize("seed", range(12))
def test_splitting_repeating_and_reordering_dumps_never_changes_the_jobs(seed):
    choose = random.Random(seed)
    jobs = list(history(choose))
    records = [record for runs, _ in jobs for record in runs]
    whole = sextant_json("jobs", *dumps(records), "--tz", "UTC")
    assert [(job["runs"], job["elapsed_s"]) for job in whole] == [
        (len(runs), len(runs) * length) for runs, length in jobs
    ]

    records += choose.sample(records, len(records) // 3)
    choose.shuffle(records)
    count = choose.randint(2, 6)
    paths = dumps(*(records[index::count] for index in range(count)))
    assert sextant_json("jobs", *paths, choose.choice(paths), "--tz", "UTC") == whole


@pytest.mark.parametrize("shift", [HOUR, -8 * HOUR, 5 * HOUR + 45 * 60])
def test_a_dump_made_in_another_zone_counts_once_and_is_named(shift):
    def records(ahead):
        requeued = [
            run(2, "REQUEUED", ahead, ahead, HOUR),
            run(2, "COMPLETED", ahead + HOUR, ahead + 2 * HOUR, 600),
        ]
        return [run(1, "COMPLETED", ahead, ahead + 17, 1200), *requeued]

    paths = dumps(records(0), records(shift))
    assert totals(*paths) == (2, 3)
    assert "another time zone" in sextant("usage", *paths).stderr


def test_a_dump_without_seconds_counts_once():
    assert totals(*dumps([run(1, "FAILED", 17, 95, HOUR)], [run(1, "FAILED", 0, 60, HOUR)])) == (1, 2)


def test_steps_that_split_left_in_the_next_file_count_for_their_job():
    row, batch = run(1, "COMPLETED", 0, 0, HOUR).splitlines(keepends=True)
    step = batch.replace(".batch", ".0").replace("1G", "5G")
    (job,) = sextant_json("jobs", *dumps([row, batch], [step]))
    assert job["mem_peak_bytes"] == 5 << 30


@pytest.mark.parametrize("together", [False, True])
def test_a_waiting_range_loses_only_the_tasks_seen_elsewhere(together):
    rows = ["5_[1-9]|PENDING\n", "5_[7-9]|CANCELLED\n", "5_1|COMPLETED\n"]
    paths = dumps(*([rows] if together else rows), header="JobID|State\n")
    assert {job["id"] for job in sextant_json("jobs", *paths)} == {"5_1", "5_[2-6]", "5_[7-9]"}


def test_a_waiting_range_that_sacct_cut_short_stays_beside_a_cancelled_one():
    paths = dumps(["5_[1,3,5...]|PENDING\n", "5_[7-9]|CANCELLED\n"], header="JobID|State\n")
    assert {job["state"] for job in sextant_json("jobs", *paths)} == {"PENDING", "CANCELLED"}


@pytest.mark.parametrize("order", [1, -1])
def test_the_pieces_of_truncated_dumps_make_one_run(order):
    paths = [EVIDENCE / "window-part1.txt", EVIDENCE / "window-part2.txt"][::order]
    (job,) = sextant_json("jobs", *paths, *paths, "--tz", "UTC")
    assert (job["runs"], job["core_hours"], job["wait_s"], job["cpu_efficiency"]) == (1, 300, 4 * HOUR, 0.8)


@pytest.mark.parametrize("state", ["COMPLETED", "REQUEUED"])
@pytest.mark.parametrize("windows", [[(1, 24), (24, 48), (48, 50)], [(1, 24), (1, 50)], [(1, 30), (21, 50)]])
def test_windows_may_be_many_or_overlap(state, windows):
    pieces = [
        [run(1, state, 0, start * HOUR, (end - start) * HOUR, cpu_s=49 * HOUR)] for start, end in windows
    ]
    job, step = sextant_json("jobs", *dumps(*pieces), "--tz", "UTC", "--steps")
    assert (job["runs"], job["elapsed_s"], job["cpu_efficiency"], step["elapsed_s"]) == (
        1,
        49 * HOUR,
        0.5,
        49 * HOUR,
    )


def test_a_revoked_sibling_is_no_job_of_its_own():
    path = DATA / "pitfalls/outside-rules/federation.txt"
    assert [(job["cluster"], job["state"]) for job in sextant_json("jobs", path)] == [("east", "COMPLETED")]
    alone = [line for line in path.read_text().splitlines(keepends=True) if "|east|" not in line]
    assert [job["state"] for job in sextant_json("jobs", "-", stdin="".join(alone))] == ["REVOKED"]


def test_one_id_on_two_clusters():
    path = EVIDENCE / "two-clusters.txt"
    rows = sextant_json("usage", path, "--by", "cluster")
    assert [(row["cluster"], row["core_hours"]) for row in rows] == [("west", 8), ("east", 2)]
    assert [job["name"] for job in sextant_json("jobs", path, "--cluster", "west")] == ["second"]
    assert "first" in sextant("job", 41200, path, "--cluster", "east").stdout
    assert "east, west" in sextant("job", 41200, path, status=2).stderr
