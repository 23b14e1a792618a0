"""`sextant export`, judged by DuckDB, sqlite3 and h5py."""

import fcntl
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import pytest

from export_support import TABLES, column, content, duckdb, export, query
from harness import BINARY, DATA, PROGRAM, ROOT, environment, need_parquet, need_tool, sextant, sextant_json

SLURM = DATA / "slurm-22.05"
DUMP = SLURM / "accounting/parsable2-all.txt"
PROFILES = SLURM / "profile"
LEAK = sorted(PROFILES.glob("bob/1008_*"))
HEADER = "JobID|JobName|User|State|Submit|Start|End|Elapsed|NCPUS"
PHILLIPS_COLUMNS = (
    "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,Elapsed,"
    "ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName"
)


def record(job, state="COMPLETED", day="2026-03-05", hours=1, name="run"):
    end = "Unknown" if state == "RUNNING" else f"{day}T{10 + hours}:00:00"
    return f"{job}|{name}|ann|{state}|{day}T10:00:00|{day}T10:00:00|{end}|{hours:02}:00:00|2"


def add_records(out, *records):
    return export("-", "-o", out, stdin="\n".join([HEADER, *records, ""]))


def many_profiles(count):
    Path("many").mkdir()
    for job in range(1, count + 1):
        for path in LEAK:
            Path("many", path.name.replace("1008", str(job))).symlink_to(path)
    return "many"


def test_totals_are_those_of_usage(out):
    export(DUMP, PROFILES, "-o", out, status=3)
    usage = {row["user"]: row for row in sextant_json("usage", DUMP, "--by", "user")}
    totals = query(out, 'SELECT "user", count(*) AS jobs, sum(core_hours) AS hours FROM jobs GROUP BY 1')
    assert {row["user"] for row in totals} == set(usage) == {"alice", "bob", "carol"}
    for row in totals:
        assert row["jobs"] == usage[row["user"]]["jobs"]
        assert row["hours"] == pytest.approx(usage[row["user"]]["core_hours"])
    if out != "lake":
        total = subprocess.check_output([need_tool("sqlite3"), out, "SELECT sum(core_hours) FROM jobs"])
        assert float(total) == pytest.approx(sum(row["core_hours"] for row in usage.values()))


def test_a_real_dump_keeps_its_published_totals(out, shared):
    export(shared / "wild/sacct/xdmod-phillips.txt", "--columns", PHILLIPS_COLUMNS, "-o", out)
    [total] = query(out, "SELECT count(*) AS jobs, sum(core_hours) * 3600 AS core_s FROM jobs")
    assert total == {"jobs": 4285, "core_s": pytest.approx(42_364_758)}


def test_samples_are_the_recorded_ones_in_base_units(out):
    export(DUMP, *LEAK, "-o", out)
    with h5py.File(LEAK[0]) as file:
        recorded = file["node01/Tasks/0"][:]
    rows = query(out, "SELECT * FROM samples WHERE step = '0' AND series = 'Tasks' ORDER BY time")
    assert sorted(row["rss_bytes"] for row in rows) == sorted(1024 * recorded["RSS"])
    assert sum(row["cpu_s"] for row in rows) == pytest.approx(recorded["CPUTime"].sum())
    assert rows[0]["time"][:19] == time.strftime("%F %T", time.gmtime(recorded["EpochTime"][0]))
    assert {(row["raw_id"], row["node"], row["rank"], row["power_w"]) for row in rows} == {
        ("1008", "node01", 0, None)
    }
    joined = "SELECT name FROM findings JOIN jobs USING (job_key) WHERE code = 'memory_growth'"
    assert column(out, joined) == ["leak,v2"]


def test_a_profile_joins_its_array_task_by_raw_id(out):
    export(DUMP, *PROFILES.glob("carol/1024_*"), "-o", out)
    assert column(out, "SELECT DISTINCT id FROM samples JOIN jobs USING (job_key)") == ["1016_3"]


def test_steps_of_every_run_are_kept(out):
    export(DUMP, "-o", out)
    steps = [line for line in DUMP.read_text().splitlines() if re.search(r"\|1004\.\w+\|1004\.", line)]
    assert len(column(out, "SELECT step FROM steps WHERE job_id = '1004'")) == len(steps)
    assert column(out, "SELECT DISTINCT run FROM steps WHERE job_id = '1004' ORDER BY 1") == [1, 2]


def test_a_second_run_changes_nothing(out):
    export(DUMP, PROFILES, "-o", out, status=3)
    before = content(out)
    assert "0 jobs added, 0 updated" in export(DUMP, PROFILES, "-o", out, status=3)
    assert content(out) == before


def test_a_running_job_is_updated_and_an_old_dump_does_not_undo_it(out):
    early = [record(1), record(2, "RUNNING")]
    add_records(out, *early)
    assert "1 job added, 1 updated, 0 unchanged" in add_records(out, record(2, hours=3), record(3))
    assert "0 jobs added, 0 updated, 2 unchanged" in add_records(out, *early)
    rows = query(out, "SELECT id, state, core_hours FROM jobs ORDER BY id")
    assert [tuple(row.values()) for row in rows] == [
        ("1", "COMPLETED", 2),
        ("2", "COMPLETED", 6),
        ("3", "COMPLETED", 2),
    ]


def test_waiting_array_tasks_give_way_to_the_tasks_that_ran(out):
    add_records(out, "7_[1-3]|run|ann|PENDING|2026-03-05T10:00:00|Unknown|Unknown|00:00:00|2")
    add_records(out, record("7_1"), record("7_2"), record("7_3"))
    assert column(out, "SELECT id FROM jobs ORDER BY id") == ["7_1", "7_2", "7_3"]


def test_a_reused_job_id_is_another_job(out):
    add_records(out, record(1008, day="2024-01-31"))
    add_records(out, record(1008, day="2025-06-01"))
    export(*LEAK, "-o", out)
    assert len(set(column(out, "SELECT job_key FROM jobs WHERE id = '1008'"))) == 3
    if out == "lake":
        assert column(out, "SELECT month FROM jobs ORDER BY 1") == ["2024-01", "2025-06", "2026-12"]


@pytest.mark.parametrize("order", [([DUMP], LEAK), (LEAK, [DUMP])], ids=["records first", "profile first"])
def test_records_and_profiles_may_come_in_separate_runs(out, order):
    export(DUMP, *LEAK, "-o", "at-once-" + out)
    for inputs in order:
        export(*inputs, "-o", out)
    joined = "SELECT name, count(*) AS n FROM samples JOIN jobs USING (job_key) GROUP BY name"
    assert query(out, joined) == query("at-once-" + out, joined) != []
    assert content(out) == content("at-once-" + out)
    assert "0 jobs added, 0 updated" in export(DUMP, *LEAK, "-o", out)


def test_samples_follow_new_files_and_outlive_purged_ones(out):
    for files, steps in ((LEAK[:1], ["0"]), (LEAK, ["0", "batch"]), (LEAK[1:], ["0", "batch"])):
        export(*files, "-o", out)
        assert column(out, "SELECT DISTINCT step FROM samples ORDER BY 1") == steps
    export(*LEAK, "-o", "fresh-" + out)
    count = "SELECT count(*) FROM samples"
    assert column(out, count) == column("fresh-" + out, count)


def test_damaged_jobs_are_named_and_the_rest_go_on(out):
    Path("9_0_node01.h5").write_bytes(LEAK[0].read_bytes()[:700])
    said = export("9_0_node01.h5", *PROFILES.glob("carol/1003_*"), *LEAK, "-o", out, status=3)
    assert re.search(r"job 9: .*9_0_node01.h5", said)
    assert re.search(r"job 1003: .*1003_0_node04.h5", said)
    assert column(out, "SELECT DISTINCT raw_id FROM samples ORDER BY 1") == ["1003", "1008"]
    assert column(out, "SELECT id FROM jobs WHERE profile_damaged") == ["1003"]


def test_names_stay_text(out):
    name = "x'); DROP TABLE jobs;-- \u00e9"
    Path("dump").write_bytes(f"{HEADER}\n{record(1, name=name)}\n".encode().replace(b"DROP", b"DROP\xff"))
    export("dump", "-o", out)
    assert column(out, "SELECT name FROM jobs") == [name.replace("DROP", "DROP\ufffd")]


def test_shards_at_once_equal_one_process_and_any_count_may_follow(out):
    def in_shards(count, *inputs):
        commands = ([BINARY, "export", *inputs, "-o", out, "--shard", f"{i}/{count}"] for i in range(count))
        tasks = [subprocess.Popen(c, env=environment(), stderr=subprocess.PIPE, text=True) for c in commands]
        said = [task.communicate()[1] for task in tasks]
        assert {task.returncode for task in tasks} <= {0, 3}, said
        return said

    assert not any(" 0 jobs added" in said for said in in_shards(4, DUMP))
    in_shards(3, DUMP, PROFILES)
    export(DUMP, PROFILES, "-o", "single-" + out, status=3)
    assert content(out) == content("single-" + out)


ARRAY = {"SLURM_ARRAY_TASK_MIN": "1", "SLURM_ARRAY_TASK_MAX": "7", "SLURM_ARRAY_TASK_COUNT": "3"}
ARRAY |= {"SLURM_ARRAY_TASK_STEP": "3", "SLURM_ARRAY_TASK_ID": "4"}
BATCH = {"ENVIRONMENT": "BATCH", "SLURM_PROCID": "0", "SLURM_NTASKS": "64"}


@pytest.mark.parametrize(
    ("env", "shard"),
    [
        ({"SLURM_PROCID": "2", "SLURM_NTASKS": "5"}, "2/5"),
        (BATCH, "0/1"),
        (BATCH | ARRAY, "1/3"),
        (BATCH | ARRAY | {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": "1"}, "3/6"),
    ],
)
def test_auto_takes_the_shard_from_slurm(env, shard):
    assert f"shard {shard}:" in export(*LEAK, "-o", "x.sqlite", "--shard", "auto", env=env)


@pytest.mark.parametrize(
    ("shard", "env"),
    [(text, {}) for text in ("auto", "4/4", "-1/4", "0/0", "1", "a/b", "1/2/3", "0/99999999999")]
    + [("auto", ARRAY | {"SLURM_ARRAY_TASK_STEP": "1"}), ("auto", {"SLURM_PROCID": "x"})],
)
def test_a_wrong_shard_is_refused_before_anything_is_written(shard, env):
    assert "--shard" in export(*LEAK, "-o", "lake", f"--shard={shard}", env=env, status=2)
    assert not Path("lake").exists()


def test_only_overlapping_shards_exclude_each_other():
    need_parquet()
    add_records("lake", record(1))
    with open("lake/_sextant/lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX, 1 << 31)
        assert "another export" in export(*LEAK, "-o", "lake", "--shard", "1/4", status=1)
        export(*LEAK, "-o", "lake", "--shard", "1/2")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes(out, how):
    profiles = many_profiles(300)
    add_records(out, record(5000))
    task = subprocess.Popen([BINARY, "export", profiles, "-o", out], env=environment())
    while not [*Path().glob("*-journal"), *Path().glob("lake/samples/*/.*.partial")]:
        assert task.poll() is None
    task.send_signal(how)
    assert task.wait() == -how
    assert column(out, "SELECT id FROM jobs") == ["5000"]
    assert how == signal.SIGKILL or not list(Path().rglob("*.partial"))

    export(profiles, "-o", out)
    counts = column(out, "SELECT count(*) FROM samples GROUP BY job_key")
    assert (len(counts), len(set(counts))) == (300, 1)
    assert not list(Path().rglob("*.partial"))


@pytest.mark.parametrize("renamed", range(len(TABLES) + 1))
def test_a_crash_between_a_parts_files_duplicates_nothing(renamed):
    need_parquet()
    export(*LEAK, "-o", "lake")
    whole = content("lake")
    [ledger] = Path("lake/_ledger").rglob("*.parquet")
    ledger.rename(ledger.with_suffix(".pending"))
    for table in TABLES[renamed:]:
        next(Path("lake", table).rglob("*.parquet")).unlink()
    export(*LEAK, "-o", "lake")
    assert content("lake") == whole


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:200])])
def test_a_lost_ledger_is_refused_and_costs_no_rows(harm):
    need_parquet()
    export(*LEAK, "-o", "lake")
    whole = content("lake")
    [ledger] = Path("lake/_ledger").rglob("*.parquet")
    harm(ledger)
    assert str(ledger) in export(*LEAK, "-o", "lake", status=1)
    assert content("lake") == whole


def test_what_is_not_an_export_is_left_alone():
    need_parquet()
    Path("folder/jobs").mkdir(parents=True)
    Path("notes.sqlite").write_text("not a database, but long enough to be taken for one" * 9)
    query("other.sqlite", "CREATE TABLE mine (x)")
    before = {path: path.read_bytes() for path in Path().glob("*.sqlite")}
    for target in ("folder", "notes.sqlite", "other.sqlite"):
        assert target in export(*LEAK, "-o", target, status=1)
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


def test_bad_requests_leave_nothing_behind(out):
    Path("empty").mkdir()
    export("missing.txt", "-o", out, status=1)
    export("empty", "-o", out, status=1)
    export(DUMP, "-o", "jobs.csv", status=2)
    export(DUMP, status=2)
    assert [path.name for path in Path().iterdir()] == ["empty"]


@pytest.mark.parametrize(
    "stored", sorted(DATA.glob("export/v*/*")), ids=lambda p: f"{p.parent.name}/{p.name}"
)
def test_an_export_of_every_release_can_be_extended(stored):
    """Never remake these: they stand for what users have stored.

    Each was made from job 1008's step 0, and the records of jobs 1 and 2, the second still running.
    """
    if stored.is_dir():
        need_parquet()
    (shutil.copytree if stored.is_dir() else shutil.copy)(stored, stored.name)
    assert "1 job added, 1 updated, 1 unchanged" in add_records(
        stored.name, record(1), record(2, hours=3), record(3)
    )
    assert "0 jobs added, 1 updated" in export(*LEAK, "-o", stored.name)
    add_records("fresh-" + stored.name, record(1), record(2, hours=3), record(3))
    export(*LEAK, "-o", "fresh-" + stored.name)
    # Job 1 keeps the findings of the release that stored it.
    assert content(stored.name) | {"findings": []} == content("fresh-" + stored.name) | {"findings": []}


@pytest.mark.parametrize("name", ["jobs.sqlite", "lake"])
def test_an_older_export_gains_the_new_columns_and_keeps_every_value(name):
    stored = DATA / "export/v1" / name
    if stored.is_dir():
        need_parquet()
    (shutil.copytree if stored.is_dir() else shutil.copy)(stored, name)
    before = {table: query(name, f"SELECT * FROM {table}") for table in TABLES}
    assert "0 jobs added, 0 updated, 1 unchanged" in add_records(name, record(1))
    add_records("fresh-" + name, record(1))
    fresh = query("fresh-" + name, "SELECT * FROM jobs")[0]
    assert query(name, "SELECT * FROM jobs")[0].keys() == fresh.keys() > before["jobs"][0].keys()
    for table, rows in before.items():
        after = query(name, f"SELECT * FROM {table}")
        assert after == [dict.fromkeys(after[0]) | row for row in rows]
    if stored.is_dir():
        assert Path("lake/_sextant/schema_version").read_text() == "4\n"
    else:
        assert column(name, "PRAGMA user_version") == [4]


def test_a_column_from_a_later_release_is_never_lost(out):
    add_records(out, record(1), record(2, "RUNNING"))
    if out == "lake":
        (part,) = Path("lake/jobs").glob("*/*.parquet")
        duckdb(
            f"COPY (SELECT *, 7 AS later FROM read_parquet('{part}', hive_partitioning=0)) TO 'new.parquet'"
        )
        Path("new.parquet").replace(part)
        assert "column 'later'" in export(*LEAK, "-o", out, status=1)
    else:
        query(out, "ALTER TABLE jobs ADD COLUMN later INTEGER DEFAULT 7")
        add_records(out, record(2))
    assert column(out, "SELECT later FROM jobs WHERE id = '1'") == [7]


def test_a_newer_schema_is_refused(out):
    add_records(out, record(1))
    if out == "lake":
        Path("lake/_sextant/schema_version").write_text("99\n")
    else:
        query(out, "PRAGMA user_version = 99")
    assert "schema 99" in export(*LEAK, "-o", out, status=1)
    assert column(out, "SELECT id FROM jobs") == ["1"]


def documented_columns():
    """The type of each column of each table, as a reader of the manual would find it."""
    page = (ROOT / "docs/columns.md").read_text().split("### Versions")[0]
    introduction, *sections = page.split("\n### In ")
    tables = re.findall(r"`(\w+)`", " ".join(re.findall(r"^- (.*?):", introduction, re.MULTILINE)))
    types = {table: {} for table in tables}
    for section in sections:
        heading = section.splitlines()[0]
        named = re.findall(r"`(\w+)`", heading)
        for table in set(tables) - set(named) if heading.startswith("all") else named:
            for names, usual, others in re.findall(
                r"^- (.*?)(?: \((\w+)(.*?)\))?: \S", section, re.MULTILINE
            ):
                special = re.search(rf"(\w+) in `{table}`", others)
                types[table] |= dict.fromkeys(
                    re.findall(r"\w+", names), special[1] if special else usual or "text"
                )
    return types


def test_the_documented_columns_are_the_real_ones(out):
    parquet = {"text": "VARCHAR", "integer": "BIGINT", "real": "DOUBLE", "boolean": "BOOLEAN"}
    parquet |= {"fraction": "DOUBLE", "time": "TIMESTAMP WITH TIME ZONE"}
    sqlite = {"text": "TEXT", "integer": "INTEGER", "real": "REAL", "boolean": "INTEGER"}
    sqlite |= {"fraction": "REAL", "time": "TEXT"}
    add_records(out, record(1))
    documented = documented_columns()
    for table, columns in documented.items():
        if out == "lake":
            real = duckdb(f"SELECT column_name, column_type FROM (DESCRIBE FROM 'lake/{table}/*/*.parquet')")
            expected = {name: parquet[kind] for name, kind in columns.items()} | {"month": "VARCHAR"}
        else:
            real = query(out, f"SELECT name, type FROM pragma_table_info('{table}')")
            expected = {name: sqlite[kind] for name, kind in columns.items()}
        assert dict(row.values() for row in real) == expected, table
    if out == "lake":
        stored = [path.name for path in Path(out).iterdir()]
    else:
        stored = column(out, "SELECT name FROM sqlite_master WHERE type = 'table'")
    assert set(documented) == {name for name in stored if not name.startswith("_")}


@pytest.mark.parametrize(
    "command",
    [["jobs", DUMP], ["usage", DUMP, "--by", "user"], ["advise", DUMP], ["extract", *LEAK], ["list", *LEAK]],
    ids=lambda command: command[0],
)
def test_any_table_can_be_parquet(command):
    need_parquet()
    sextant(*command, "-o", "table.parquet", "--tz", "UTC")
    rows, expected = duckdb("FROM 'table.parquet'"), sextant_json(*command, "--tz", "UTC")
    for row in rows:
        for key, value in row.items():
            if isinstance(value, str):
                row[key] = re.sub(r"^(\S{10}) (\S{8})\+00$", r"\1T\2+00:00", value)
    assert rows == [pytest.approx(row) for row in expected]


def test_a_build_without_parquet_says_how_to_get_one():
    Path("bin").mkdir()
    shutil.copy(PROGRAM, "bin/sextant")
    for arguments in (["export", DUMP, "-o", "lake"], ["jobs", DUMP, "-o", "jobs.parquet"]):
        result = subprocess.run(["bin/sextant", *arguments], capture_output=True, text=True)
        assert (result.returncode, "Parquet" in result.stderr) == (1, True)
    assert [path.name for path in Path().iterdir()] == ["bin"]
    assert "libparquet" not in subprocess.check_output([need_tool("ldd"), PROGRAM], text=True)
