"""Each run is totalled once, under its own account, and a total that cannot be exact says so."""

import csv
import io
import lzma
from datetime import datetime
from pathlib import Path

import pytest

from harness import DATA, sextant, sextant_json
from usage_support import HEADER, at, column, job, run_usage, totals

MOVED = DATA / "pitfalls/pages/moved.txt"
NOON = at("2026-03-10T12:00:00")


def test_each_report_names_only_the_runs_of_its_account():
    sextant("usage", MOVED, "--tz", "UTC", "--by", "account", "--reports", "all")
    first, second = (Path(f"all/{name}.txt").read_text() for name in ("genomics", "newproj"))
    # 128 CPUs for 100 h, and then for 1 h of which 12.8 were used.
    assert "Job 4200100" in first and "12,800" in first.partition("Job 4200100")[2]
    assert "115" in second.partition("Job 4200100")[2] and "12,800" not in second
    assert "newproj" not in first + Path("all/genomics.html").read_text()
    assert "genomics" not in second + Path("all/newproj.html").read_text()


@pytest.mark.parametrize(("account", "hours"), [("genomics", 12_800), ("newproj", 128)])
@pytest.mark.parametrize("by", ["user", "account", "node"])
def test_a_total_of_one_account_has_only_its_runs(by, account, hours):
    (row,) = sextant_json("usage", MOVED, "--account", account, "--by", by)
    assert row["core_hours"] == hours


def test_tasks_that_were_moved_and_moved_back():
    runs = []
    for task in ("7_1", "7_2"):
        runs.append(job(task, NOON, 1, busy=1, state="REQUEUED"))
        runs.append(job(task, NOON + 3600, 10, busy=1, state="PREEMPTED", account="geo"))
        runs.append(job(task, NOON + 11 * 3600, 2, busy=1))
    run_usage(runs, "--by", "account", "--reports", "all")
    for account, idle, lost in (("lab", 18, 8), ("geo", 60, 80)):
        (listed,) = Path(f"all/{account}.txt").read_text().split("\nJob 7")[1:]
        assert "2 tasks" in listed and f" {idle} " in listed and f" {lost} " in listed


def row(start, seconds, nodes="n1"):
    return job(5, NOON + start, (seconds + 0.5) / 3600, wait=start, nodes=nodes, tres="cpu=1")


CONTRADICTIONS = {
    "ends": [(7, 3600), (7, 4000)],
    "starts": [(7, 3600), (19, 3600)],
    "both": [(7, 3600), (19, 4000)],
    "one end": [(7, 3612), (19, 3600)],
    "nodes": [(7, 3600, "n1"), (7, 3600, "n2")],
    "both, from a whole minute": [(7, 3600), (60, 4000)],
    "nodes, from a whole minute": [(7, 3600, "n1"), (60, 3547, "n2")],
    "some alike": [(7, 3600), (7, 3600), (19, 4000), (60, 3600)],
}


@pytest.mark.parametrize("rows", CONTRADICTIONS.values(), ids=CONTRADICTIONS)
@pytest.mark.parametrize(
    "inputs", [["a"], ["a", "copy"], ["twice"], ["a", "twice"], ["all.sqlite", "a"], ["all.sqlite"]]
)
def test_rows_that_contradict_each_other_are_each_counted_once(inputs, rows):
    text = HEADER + "".join(row(*each) for each in rows)
    for name, times in (("a", 1), ("copy", 1), ("twice", 2)):
        Path(name).write_text(text * times)
    for _ in range(2 * ("all.sqlite" in inputs)):
        sextant("export", "a", "-o", "all.sqlite")
    result = sextant("usage", *inputs, "--format", "csv")
    (total,) = csv.DictReader(io.StringIO(result.stdout))
    assert int(total["jobs"]) == len(rows)
    assert float(total["core_hours"]) == pytest.approx(sum(each[1] for each in rows) / 3600)
    assert "job 5: rows with one id contradict each other" in result.stderr


@pytest.mark.parametrize("other", [(7, 4000), (19, 4000)])
def test_inputs_that_contradict_each_other_are_named(other):
    Path("a").write_text(HEADER + row(7, 3600))
    Path("b").write_text(HEADER + row(*other))
    assert "job 5: the inputs contradict each other" in sextant("usage", "a", "b").stderr
    assert sextant_json("usage", "a", "b")[0]["core_hours"] == pytest.approx(4000 / 3600)


@pytest.mark.parametrize(
    "rows",
    [
        [row(7, 3600), row(7, 3600)],
        [job(5, NOON + 7, 0.5, wait=7, state="RUNNING", tres="cpu=1"), row(7, 3600)],
        [row(7, 1793), row(1800, 1807)],
        [row(7, 3600), row(1800, 1807)],
        [row(7, 2393), row(1800, 1807)],
    ],
    ids=["repeated", "running", "truncated", "cut at its start", "windows that overlap"],
)
def test_overlapping_dumps_in_one_file_still_count_once(rows):
    assert run_usage(rows).stderr == ""
    assert [totals(rows)["ann"][name] for name in ("jobs", "core_hours")] == [1, 1]


def test_a_real_array_that_lost_its_task_numbers(shared):
    path = shared / "wild/histories/eagle.sacct.txt.xz"
    expected = {}
    for each in csv.DictReader(io.StringIO(lzma.decompress(path.read_bytes()).decode()), delimiter="|"):
        held = datetime.fromisoformat(each["End"]) - datetime.fromisoformat(each["Start"])
        hours = held.total_seconds() / 3600 * int(each["AllocCPUS"])
        expected[each["User"]] = expected.get(each["User"], 0) + hours
    rows = sextant_json("usage", path, "--tz", "UTC")
    assert {each["user"]: each["core_hours"] for each in rows} == pytest.approx(expected)


def with_columns(names, *rows):
    """Each row is a run's text, and its further cells."""
    lines = [HEADER.rstrip() + f"|{names}", *(f"{text.rstrip()}|{cells}" for text, cells in rows)]
    Path("jobs.txt").write_text("\n".join(lines) + "\n")
    return "jobs.txt"


def test_a_shared_nodes_energy_counts_once_and_is_an_upper_bound():
    shared = [(job(number), "1080000|NO") for number in range(1, 21)]
    alone = [(job(number, user="bob", nodes=f"n{number}"), "1080000|NODE") for number in range(21, 24)]
    path = with_columns("ConsumedEnergyRaw|Exclusive", *shared, *alone)
    rows = {each["user"]: each for each in sextant_json("usage", path)}
    assert column(rows, "energy_bound") == {"ann": "upper", "bob": "exact"}
    assert rows["bob"]["energy_j"] == 3 * 1080000 and rows["ann"]["energy_j"] == pytest.approx(1080000)
    ann, bob = sextant("usage", path, "--html", "page.html").stdout.splitlines()[1:3]
    assert "<1.08 MJ" in ann and "<" not in bob
    assert "&lt;4.32 MJ" in Path("page.html").read_text()


def test_a_nodes_energy_is_divided_by_the_cpus_held_at_each_moment():
    # Each node draws 100 W. ann has n1 and n2 for two hours, and bob joins her on n1 for the second.
    dump = """JobID|User|State|Start|End|AllocCPUS|NNodes|NodeList|ConsumedEnergyRaw
1|ann|COMPLETED|2026-03-01T10:00:00|2026-03-01T12:00:00|2|2|n[1-2]|1440000
2|bob|COMPLETED|2026-03-01T11:00:00|2026-03-01T12:00:00|3|1|n1|360000
3|cy|COMPLETED|2026-03-01T12:00:00|2026-03-01T13:00:00|1|1|n1|360000
"""
    Path("one.txt").write_text(dump)
    Path("again.txt").write_text(dump)
    sextant("export", "one.txt", "-o", "all.sqlite")
    for inputs in (["one.txt"], ["one.txt", "again.txt"], ["all.sqlite"]):
        joules = {row["user"]: row["energy_j"] for row in sextant_json("usage", *inputs)}
        assert joules == pytest.approx({"ann": 360000 * 3.25, "bob": 360000 * 0.75, "cy": 360000})


def restarted(*counts, **given):
    """Some of three runs of an hour each, as sacct lists them."""
    states = ["REQUEUED", "REQUEUED", "COMPLETED"]
    return [(job(5, NOON + 3600 * count, state=states[count], **given), count) for count in counts]


@pytest.mark.parametrize(
    ("counts", "bound"), [((0, 1, 2), "exact"), ((2,), "lower"), ((1, 2), "lower"), ((0, 2), "lower")]
)
@pytest.mark.parametrize("stored", [False, True])
def test_totals_without_the_runs_before_a_restart_are_lower_bounds(stored, counts, bound):
    path = with_columns("Restarts", *restarted(*counts), (job(6, user="bob"), 0))
    if stored:
        sextant("export", path, "-o", path := "all.sqlite")
    rows = {each["user"]: each for each in sextant_json("usage", path)}
    assert column(rows, "core_hours_bound") == {"ann": bound, "bob": "exact"}
    result = sextant("usage", path, "--rate", "cpu=1", "--reports", "all")
    # The core-hours and the cost, which a report gives again for the user's account.
    marks = [text.count(f">{4 * len(counts)}") for text in (result.stdout, Path("all/ann.txt").read_text())]
    assert marks == ([2, 4] if bound == "lower" else [0, 0])
    assert ("--duplicates" in result.stderr) == (bound == "lower")


def test_runs_that_another_dump_has_or_that_lie_before_the_window_are_not_missed():
    Path(with_columns("Restarts", *restarted(0, 1))).rename("earlier.txt")
    path = with_columns("Restarts", *restarted(2))
    for more in (["earlier.txt"], ["--since", "2026-03-10T14:30"]):
        assert sextant_json("usage", path, "--tz", "UTC", *more)[0]["core_hours_bound"] == "exact"


@pytest.mark.parametrize(("count", "bound"), [(0, "exact"), (1, "lower")])
def test_json_counts_restarts_too(count, bound):
    text = (DATA / "slurm-22.05/slurm-26.05/accounting/sacct.json").read_text()
    text = text.replace('"restart_cnt": 0', f'"restart_cnt": {count}')
    assert sextant_json("usage", "-", "--by", "cluster", stdin=text)[0]["core_hours_bound"] == bound
