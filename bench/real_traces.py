"""How often findings over time are made on real tasks that completed well, and on faults planted in them.

Reads a copy of github.com/dos-group/k-Segments-traces (Bader, Diedrich, Thamsen and Kao, IEEE BigData 2023),
which holds the memory and CPU use of each task of two nf-core workflows, every 2 s. Each task becomes a
profile and an accounting record with its real limits, and `sextant export` judges them all.
"""

import argparse
import csv
import random
import sqlite3
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import h5py
import numpy as np

START = 1_700_000_000
MIN_SAMPLES = 20  # Of growth_min_samples: shorter tasks would only flatter the rate.
ROW = [("ElapsedTime", "u8"), ("EpochTime", "u8"), ("CPUTime", "f8"), ("RSS", "u8")]
HEADER = "JobID|JobName|State|Start|End|AllocTRES\n"


@dataclass
class Task:
    name: str
    seconds: list[int]
    mib: list[float]
    cores: list[float]
    limits: dict[str, str]


def read_pairs(path: Path, key: str) -> dict[str, str]:
    """The values in one of InfluxDB's annotated CSV files, by another column."""
    with path.open(newline="") as file:
        rows = csv.DictReader(line for line in file if not line.startswith("#"))
        return {row[key]: row["_value"] for row in rows if row["_value"] != "_value"}


def read_tasks(workflow: Path) -> Iterator[Task]:
    for path in sorted(workflow.glob("*/*_memory.csv")):
        name = path.name.removesuffix("_memory.csv")
        memory = dict(sorted(read_pairs(path, "_time").items()))
        cpu = path.with_name(f"{name}_cpu.csv")
        if len(memory) < MIN_SAMPLES or not cpu.exists():
            continue
        percent = read_pairs(cpu, "_time")
        times = [datetime.fromisoformat(time).timestamp() for time in memory]
        yield Task(
            name,
            [round(time - times[0]) for time in times],
            [float(value) for value in memory.values()],
            [float(percent.get(time, 0)) / 100 for time in memory],
            read_pairs(path.with_name(f"{name}_metadata.csv"), "_field"),
        )


def write_profile(task: Task, path: Path) -> None:
    rows = np.zeros(len(task.seconds), ROW)
    rows["ElapsedTime"] = task.seconds
    rows["EpochTime"] = rows["ElapsedTime"] + START
    rows["CPUTime"] = np.diff(task.seconds, prepend=0) * np.array(task.cores)
    rows["RSS"] = np.array(task.mib) * 1024
    with h5py.File(path, "w") as file:
        file["node/Tasks/0"] = rows


def record(task: Task, job: int, state: str) -> str:
    start, end = (f"{datetime.fromtimestamp(START + at, UTC):%FT%T}" for at in (0, task.seconds[-1]))
    tres = f"cpu={task.limits['max_cpus']},mem={int(task.limits['max_mem']) // 2**20}M,node=1"
    return f"{job}|{task.name}|{state}|{start}|{end}|{tres}\n"


def with_leak(task: Task) -> Task:
    """It leaks, evenly and all its life, a tenth to all of the memory that it left unused."""
    unused = int(task.limits["max_mem"]) / 2**20 - max(task.mib)
    rate = random.Random(task.name).uniform(0.1, 1) * max(unused, 0) / task.seconds[-1]
    return replace(task, mib=[mib + rate * at for mib, at in zip(task.mib, task.seconds, strict=True)])


def with_hang(task: Task) -> Task:
    """From half way, or a minute before its end if that is sooner, it does nothing."""
    stop = min(task.seconds[-1] / 2, task.seconds[-1] - 60)
    return replace(
        task, cores=[cores * (at < stop) for cores, at in zip(task.cores, task.seconds, strict=True)]
    )


# A completed job is never said to hang, so for that rule the tasks end by a timeout.
TRIALS: list[tuple[str, str, str, Callable[[Task], Task]]] = [
    ("as recorded", "memory_growth", "COMPLETED", replace),
    ("with a leak", "memory_growth", "COMPLETED", with_leak),
    ("as recorded", "hang", "TIMEOUT", replace),
    ("with a hang", "hang", "TIMEOUT", with_hang),
]


def judge(sextant: Path, tasks: list[Task], state: str, code: str) -> list[tuple[str, str, str]]:
    """The task's name, the severity and the message of each finding with that code."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for job, task in enumerate(tasks, 1):
            write_profile(task, folder / f"{job}_batch_node.h5")
        records = (record(task, job, state) for job, task in enumerate(tasks, 1))
        (folder / "jobs.txt").write_text(HEADER + "".join(records))
        export = folder / "jobs.sqlite"
        subprocess.run([sextant, "export", folder, "--tz", "UTC", "--quiet", "-o", export], check=True)
        with closing(sqlite3.connect(export)) as database:
            question = "SELECT name, severity, message FROM findings JOIN jobs USING (job_key) WHERE code = ?"
            return database.execute(question, [code]).fetchall()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workflow", type=Path, help="the traces' eager or sarek folder")
    parser.add_argument("--sextant", type=Path, default=Path("build/release/bin/sextant"))
    parser.add_argument("--list", action="store_true", help="also print the findings on tasks as recorded")
    options = parser.parse_args()
    tasks = list(read_tasks(options.workflow))
    if not tasks:
        parser.error(f"{options.workflow} holds no PROCESS/TASK_memory.csv")
    print(f"{len(tasks)} tasks have {MIN_SAMPLES} samples or more")
    for title, code, state, change in TRIALS:
        found = judge(options.sextant, [change(task) for task in tasks], state, code)
        notes = sum(severity == "note" for _, severity, _ in found)
        print(f"{code}, {title}: {len(found)} ({len(found) / len(tasks):.1%}), of which {notes} are notes")
        for finding in found if options.list and change is replace else []:
            print(" ", *finding)


if __name__ == "__main__":
    main()
