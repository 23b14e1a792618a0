"""Dumps of many blocks, which are read in parallel and searched without being parsed."""

import random
import subprocess
import time
from pathlib import Path

import pytest

from harness import BINARY, need_parquet, sextant, sextant_json

HEADER = "JobID|JobIDRaw|JobName|User|State|Start|Elapsed|AllocTRES|NTasks|MaxRSS\n"
JOBS = 12_000
FIRST = 700_000


def cpus_of(index):
    return 1 + index * 7 % 191


def rows(index):
    raw = FIRST + index
    job = f"{FIRST + index // 10 * 10}_{index % 10}" if index % 1000 < 10 else raw
    size = f"cpu={cpus_of(index)},mem=4G,node=1"
    times = "COMPLETED|2026-03-01T10:00:00|01:00:00"
    return [
        f"{job}|{raw}|name{index // 3}|u{index % 5}|{times}|billing=1,{size}||\n",
        f"{job}.batch|{raw}.batch|batch||{times}|{size}|1|{index + 1}K\n",
    ]


@pytest.fixture
def lines():
    return [HEADER, *(row for index in range(JOBS) for row in rows(index))]


def saved(lines):
    Path("dump").write_text("".join(lines))
    return "dump"


def test_any_job_is_found_by_either_id(lines):
    dump = saved(lines)
    picks = [
        (index, str(FIRST + index)) for index in [JOBS - 1, 7003, *random.Random(1).sample(range(JOBS), 6)]
    ]
    for index, wanted in [*picks, (7003, "707000_3")]:
        (job,) = sextant_json("jobs", dump, "--job", wanted, "--fields", "name,cpus,mem_peak_bytes")
        assert job == {
            "name": f"name{index // 3}",
            "cpus": cpus_of(index),
            "mem_peak_bytes": (index + 1) * 1024,
        }


def test_a_bad_row_of_the_job_is_named_by_its_line(lines):
    index = 11_500
    lines[2 + 2 * index] = lines[2 + 2 * index].replace("01:00:00", "an hour")
    result = sextant("job", FIRST + index, saved(lines), status=3)
    assert f"dump: line {3 + 2 * index}: 'an hour' is not a value of Elapsed" in result.stderr


def test_jobs_of_many_sizes_add_up(lines):
    totals = {row["user"]: row["core_hours"] for row in sextant_json("usage", saved(lines), "--by", "user")}
    assert totals == {f"u{user}": sum(map(cpus_of, range(user, JOBS, 5))) for user in range(5)}


def test_an_export_writes_while_the_dump_still_arrives():
    """Else it would hold the whole dump. Job 1 is requeued in a later round than its first run."""
    need_parquet()
    jobs = 220_000
    row = "{}|ann|{}|2026-03-0{day}T10:00:00|2026-03-0{day}T10:00:00|01:00:00|1\n".format
    first = ["JobID|User|State|Submit|Start|Elapsed|NCPUS\n", row(1, "REQUEUED", day=1)]
    first += (row(job, "COMPLETED", day=1) for job in range(2, jobs + 1))
    with subprocess.Popen([BINARY, "export", "-", "-o", "lake"], stdin=subprocess.PIPE, text=True) as export:
        export.stdin.writelines(first)
        export.stdin.flush()
        deadline = time.monotonic() + 100
        while not any(Path("lake").glob("jobs/*/*.parquet")):
            assert export.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)
        export.stdin.write(row(1, "COMPLETED", day=2))
    assert export.returncode == 0
    (total,) = sextant_json("usage", "lake")
    assert (total["jobs"], total["core_hours"], total["requeued_core_hours"]) == (jobs, jobs + 1, 1)
