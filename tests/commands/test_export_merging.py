"""Exporting inputs one by one, in any order, gives what reading them together gives."""

import random
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from export_support import TABLES, column, content, delete_table, export, query
from harness import DATA, sextant_json

ARCHIVE = DATA / "pitfalls/archive"
SLURM = DATA / "slurm-22.05"
ACCOUNTING = SLURM / "accounting"
DUMP = ACCOUNTING / "parsable2-all.txt"
ALL_TABLES = (*TABLES, "runs")
HOUR, DAY = 3600, 86400
ORIGIN = 1_774_742_400  # Three days before a month ends, in UTC.
BRIEF = ["JobID", "JobName", "User", "State", "Submit", "Start", "End", "Elapsed", "NCPUS"]
FULL = [*BRIEF, "JobIDRaw", "Account", "Cluster", "ExitCode", "TotalCPU", "NTasks", "MaxRSS", "AllocTRES"]


@dataclass
class Run:
    id: str
    raw_id: int
    user: str
    state: str
    submit: int
    start: int
    end: int
    cpus: int


def make_history(rng):
    """What happened on a cluster: requeues, resizes, arrays, and ids that two users had."""
    runs = []
    for number in range(100, 260, 10):
        user, submit = rng.choice(["al", "bo"]), ORIGIN + rng.randrange(4 * DAY)
        tasks = [(f"{number}_{task}", number + (task % 3)) for task in (1, 2, 3)]
        for job, raw_id in tasks if rng.random() < 0.25 else [(str(number), number)]:
            queued = submit
            cut_short = rng.choice([[], [], ["REQUEUED"], ["NODE_FAIL", "PREEMPTED"], ["RESIZING"]])
            for state in [*cut_short, rng.choice(["COMPLETED", "FAILED", "TIMEOUT"])]:
                resized = cut_short == ["RESIZING"] and state != "RESIZING"
                start = queued + (0 if resized else rng.randrange(100, DAY // 2))
                runs.append(
                    Run(
                        job,
                        raw_id,
                        user,
                        state,
                        queued,
                        start,
                        start + rng.randrange(100, DAY),
                        rng.choice([2, 8]),
                    )
                )
                queued = runs[-1].end
        if rng.random() < 0.2:
            other = submit + rng.choice([HOUR, 90 * DAY])
            runs.append(
                Run(str(number + 5), number + 5, "al", "COMPLETED", submit, submit + 7, submit + 500, 1)
            )
            runs.append(Run(str(number + 5), number + 5, "cy", "COMPLETED", other, other + 9, other + 900, 1))
    return runs


def rows_of(run, now, with_steps):
    """As sacct shows the run at that moment."""

    def stamp(moment):
        return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment)) if moment <= now else "Unknown"

    def duration(seconds):
        return f"{seconds // DAY}-{seconds // HOUR % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"

    elapsed = max(0, min(now, run.end) - run.start)
    state = "PENDING" if now < run.start else "RUNNING" if now < run.end else run.state
    measured = state == run.state != "RESIZING"
    job = {"JobID": run.id, "JobIDRaw": run.raw_id, "JobName": "md", "User": run.user, "State": state}
    job |= {"Submit": stamp(run.submit), "Start": stamp(run.start), "End": stamp(run.end), "NCPUS": run.cpus}
    job |= {"Elapsed": duration(elapsed), "Account": "phys", "Cluster": "east", "ExitCode": "0:0"}
    job |= {"TotalCPU": duration(elapsed * measured), "AllocTRES": f"billing=3,cpu={run.cpus},mem=4G,node=1"}
    step = job | {
        "JobID": f"{run.id}.batch",
        "JobIDRaw": f"{run.raw_id}.batch",
        "JobName": "batch",
        "User": "",
    }
    step |= {"NTasks": 1, "MaxRSS": f"{run.start % 977}.25M" if measured else ""}
    return [job, step] if with_steps and state not in ("PENDING", "RESIZING") else [job]


def write_dump(path, history, rng, now):
    """A window of some days, with many columns or few."""
    since = now - rng.choice([1, 2, 200]) * DAY
    columns, with_steps = rng.choice([(BRIEF, False), (FULL, False), (FULL, True)])
    rows, waiting = [], {}
    for run in history:
        if run.submit > now or run.end < since:
            continue
        is_first = not any(other.id == run.id and other.submit < run.submit for other in history)
        if "_" in run.id and is_first and now < run.start:
            waiting.setdefault(run.id.split("_")[0], []).append(run)
        else:
            rows += rows_of(run, now, with_steps)
    for number, tasks in waiting.items():
        listed = ",".join(task.id.split("_")[1] for task in tasks)
        rows.append(rows_of(tasks[0], now, False)[0] | {"JobID": f"{number}_[{listed}]", "JobIDRaw": number})
    lines = ["|".join(str(row.get(name, "")) for name in columns) for row in rows]
    Path(path).write_text("\n".join(["|".join(columns), *lines, ""]))
    return path


def assert_order_does_not_matter(out, inputs, *flags):
    for one in inputs:
        export(one, "-o", out, *flags, status=(0, 3))
    export(*inputs, "-o", "together-" + out, *flags, status=(0, 3))
    assert content(out, ALL_TABLES) == content("together-" + out, ALL_TABLES)
    listing = ["jobs", "--steps", "--fields", "all", *flags]
    assert sextant_json(*listing, out) == sextant_json(*listing, *inputs, status=(0, 3))


@pytest.mark.parametrize("seed", range(6))
def test_nightly_dumps_in_any_order(out, seed):
    rng = random.Random(seed)
    history = make_history(rng)
    nights = [ORIGIN + day * DAY + rng.randrange(DAY) for day in (1, 2, 3, 4, 6, 100)]
    dumps = [write_dump(f"night{number}.txt", history, rng, now) for number, now in enumerate(nights)]
    rng.shuffle(dumps)
    assert_order_does_not_matter(out, dumps, "--tz", "UTC")
    assert "0 jobs added, 0 updated" in export(*dumps, "-o", out, "--tz", "UTC")
    assert max(column(out, "SELECT runs FROM jobs")) > 1


@pytest.mark.parametrize("seed", range(3))
def test_real_records_of_every_form_and_profile_files_in_any_order(out, seed):
    rng = random.Random(seed)
    forms = [
        "jobcomp.log",
        "sacct.json",
        "parsable-while-running.txt",
        "default.txt",
        "allocations.txt",
        "long.txt",
    ]
    inputs = [DUMP, *(ACCOUNTING / name for name in rng.sample(forms, 3))]
    inputs += rng.sample(sorted(SLURM.glob("profile/*/1004_*")), 2) + sorted(SLURM.glob("profile/*/1023_0_*"))
    rng.shuffle(inputs)
    assert_order_does_not_matter(out, inputs)
    assert column(out, "SELECT count(DISTINCT node) FROM samples WHERE raw_id = '1023'") == [3]


@pytest.mark.parametrize("order", ["012", "021", "210"])
def test_truncated_windows_join_even_if_the_middle_comes_last(out, order):
    edges = ["2026-03-30T20:00:00", "2026-03-31T00:00:00", "2026-04-01T00:00:00", "2026-04-01T06:00:00"]
    for piece, hours in enumerate(["04", "1-00", "06"]):
        row = f"7|md|al|COMPLETED|2026-03-30T19:00:00|{edges[piece]}|{edges[piece + 1]}|{hours}:00:00|1"
        Path(str(piece) + ".txt").write_text("|".join(BRIEF) + f"\n{row}\n")
    assert_order_does_not_matter(out, [f"{piece}.txt" for piece in order], "--tz", "UTC")
    assert column(out, "SELECT core_hours FROM jobs") == [34]


@pytest.mark.parametrize("days", [(0, 1), (1, 0)])
def test_a_job_that_recurs_every_five_minutes_keeps_all_its_runs(out, days):
    for day in days:
        starts = range(ORIGIN + day * DAY, ORIGIN + (day + 1) * DAY, 300)
        runs = [Run("7", 7, "al", "COMPLETED", start - 280, start, start + 20, 1) for start in starts]
        write_dump(f"day{day}.txt", runs, random.Random(0), ORIGIN + (day + 1) * DAY - 1)
        export(f"day{day}.txt", "-o", out, "--tz", "UTC")
    assert column(out, "SELECT runs FROM jobs") == [576]


@pytest.mark.parametrize(
    ("names", "jobs", "hours", "lost"),
    [
        (["1-march", "1-april"], 1, 128 * (2 * 14370 + HOUR) / HOUR, 128 * 2 * 14370 / HOUR),
        (["1-cron-day1", "1-cron-day2"], 1, 2, 1),
        (["4-night1", "4-night2"], 1, 1100, 1000),
    ],
    ids=["months", "scrontab", "requeued"],
)
@pytest.mark.parametrize("backwards", [False, True])
def test_a_later_night_deletes_no_run_and_no_job(out, names, jobs, hours, lost, backwards):
    assert_order_does_not_matter(out, [ARCHIVE / f"{name}.txt" for name in names[:: -1 if backwards else 1]])
    [total] = query(
        out, "SELECT count(*) AS n, sum(core_hours) AS hours, sum(lost_core_hours) AS lost FROM jobs"
    )
    assert total == {"n": jobs, "hours": pytest.approx(hours), "lost": pytest.approx(lost)}


@pytest.mark.parametrize("names", [("4-night2", "6-other-user"), ("6-other-user", "4-night2")])
def test_another_users_job_of_the_same_id_and_time_is_another_job(out, names):
    for name in names:
        assert "1 job added, 0 updated, 0 unchanged" in export(ARCHIVE / f"{name}.txt", "-o", out)
    assert column(out, 'SELECT "user" FROM jobs JOIN runs USING (job_key, "user") ORDER BY 1') == ["al", "bo"]
    assert column(out, "SELECT count(DISTINCT job_key) FROM jobs") == [2]


def test_a_poorer_record_wipes_out_nothing(out):
    export(DUMP, "-o", out)
    export(ACCOUNTING / "jobcomp.log", "-o", out)
    assert query(out, "SELECT cpu_s, elapsed_s FROM jobs WHERE id = '1005'") == [
        {"cpu_s": 2.044, "elapsed_s": 22}
    ]
    assert column(out, "SELECT count(*) FROM steps WHERE job_id = '1005'") == [2]


def test_a_corrected_zone_moves_the_jobs_and_doubles_none(out):
    export(DUMP, "-o", out, "--tz", "UTC")
    assert "0 jobs added, 30 updated" in export(DUMP, "-o", out, "--tz", "Europe/Berlin")
    assert column(out, "SELECT start FROM jobs WHERE id = '1025'")[0].startswith("2026-12-25 11:42:58")
    export(DUMP, "-o", "right-" + out, "--tz", "Europe/Berlin")
    assert content(out, ALL_TABLES) == content("right-" + out, ALL_TABLES)


def test_a_corrected_account_replaces_the_stored_one(out):
    for account in ("wrong", "right"):
        said = export(
            "-",
            "-o",
            out,
            stdin=f"JobID|Account|State|Start|Elapsed\n7|{account}|FAILED|2026-03-01T10:00:00|01:00\n",
        )
    assert "1 updated" in said
    assert column(out, "SELECT account FROM jobs") == ["right"]


def test_a_corrected_threshold_renews_findings_even_once_the_profile_is_purged(out):
    leaks = "SELECT job_id FROM findings WHERE code = 'memory_growth'"
    Path("site.conf").write_text("growth_min_mib = 1000000\n")
    export(DUMP, *SLURM.glob("profile/bob/1008_*"), "-o", out, "--config", "site.conf")
    assert column(out, leaks) == []
    assert "0 updated" in export(DUMP, "-o", out, "--config", "site.conf")
    assert "30 updated" in export(DUMP, "-o", out)
    assert column(out, leaks) == ["1008"]


@pytest.mark.parametrize("table", [*ALL_TABLES, "_run_steps", "_profiles"])
def test_a_deleted_table_is_named_and_rebuilt(out, table):
    sources = [ACCOUNTING / "by-id.txt", *SLURM.glob("profile/bob/1008_*")]
    export(*sources, "-o", out)
    before = content(out)
    delete_table(out, table)
    # What is worked out from other tables needs none of the sources.
    again = [] if table in ("jobs", "steps", "findings") else sources
    assert f"table {table} was missing" in export("-", *again, "-o", out, stdin="JobID|State\n")
    assert content(out) == before
    assert "missing" not in export(*sources, "-o", out)


def test_rows_deleted_from_a_database_are_rebuilt_too():
    export(DUMP, "-o", "jobs.sqlite")
    before = content("jobs.sqlite")
    query("jobs.sqlite", "CREATE VIEW mine AS SELECT * FROM steps")
    query("jobs.sqlite", "DELETE FROM steps")
    assert column("jobs.sqlite", "SELECT count(*) FROM mine") == [0]
    export(DUMP, "-o", "jobs.sqlite")
    assert content("jobs.sqlite") == before
    assert column("jobs.sqlite", "SELECT count(*) FROM mine") == [len(before["steps"])]


def test_shards_of_changing_counts_come_to_the_same(out):
    rng = random.Random(1)
    history = make_history(rng)
    dumps = [write_dump(f"night{day}.txt", history, rng, ORIGIN + day * DAY) for day in (3, 1, 2, 100)]
    for dump, count in zip(dumps, (3, 2, 4, 3), strict=True):
        for index in rng.sample(range(count), count):
            export(dump, "-o", out, "--shard", f"{index}/{count}", "--tz", "UTC")
    export(*dumps, "-o", "together-" + out, "--tz", "UTC")
    assert content(out, ALL_TABLES) == content("together-" + out, ALL_TABLES)
