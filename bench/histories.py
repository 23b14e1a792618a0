"""Reads public job histories into runs, and writes runs as a `sacct` dump."""

import csv
import lzma
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SPELT = str.maketrans("0123456789", "ghijklmnop")  # Sextant takes digits in a name for a running number.


@dataclass
class Run:
    id: str
    completed: bool
    cpus: int
    elapsed_s: float
    limit_s: float | None
    peak_bytes: float | None = None
    limit_bytes: float | None = None


def convert_swf(swf: Path, dump: Path) -> list[Run]:
    """The Standard Workload Format. A job that reached its limit is a timeout; one without is left out."""
    runs: list[Run] = []
    lines = ["JobID|User|JobName|State|Submit|Start|End|ElapsedRaw|TimelimitRaw|AllocCPUS\n"]
    for line in swf.read_text(errors="replace").splitlines():
        fields = line.split()
        if line.startswith(";") or len(fields) < 18:
            continue
        submit, wait, elapsed, cpus, limit, status = (int(float(fields[i])) for i in (1, 2, 3, 4, 8, 10))
        if elapsed < 0 or cpus <= 0 or limit <= 0:
            continue
        state = "TIMEOUT" if elapsed >= limit else {1: "COMPLETED", 5: "CANCELLED"}.get(status, "FAILED")
        minutes = -(-limit // 60)
        run = Run(str(len(runs) + 1), state == "COMPLETED", cpus, elapsed, 60 * minutes)
        runs.append(run)
        submit += 0 if submit > 10**9 else 10**9
        start = submit + max(wait, 0)
        names = f"u{fields[11]}|{fields[13].translate(SPELT)}"
        lines.append(
            f"{run.id}|{names}|{state}|{submit}|{start}|{start + elapsed}|{elapsed}|{minutes}|{cpus}\n"
        )
    dump.write_text("".join(lines))
    return runs


def read_trace(trace: Path) -> Iterator[Run]:
    """A Nextflow trace in raw units."""

    def number(text: str, unit: float = 1) -> float | None:
        return None if text == "-" else float(text) / unit or None

    with trace.open() as file:
        for row in csv.DictReader(file):
            yield Run(
                row["task_id"],
                row["status"] == "COMPLETED",
                int(row["cpus"]),
                number(row["realtime"], 1000) or 0,
                number(row["time"], 1000),
                number(row["peak_rss"]),
                number(row["memory"]),
            )


def convert_dump(packed: Path, dump: Path) -> list[Run]:
    """An xz-compressed `sacct -P` dump with memory in M and K. Ids may repeat, so they are made anew."""

    def seconds(text: str) -> float:
        days, _, clock = text.rpartition("-")
        hours, minutes, rest = map(int, clock.split(":"))
        return ((int(days or 0) * 24 + hours) * 60 + minutes) * 60 + rest

    runs: list[Run] = []
    with lzma.open(packed, "rt") as source, dump.open("w") as target:
        rows = csv.DictReader(source, delimiter="|")
        print(*rows.fieldnames or [], sep="|", file=target)
        for row in rows:
            _, dot, step = row["JobID"].partition(".")
            if step:
                runs[-1].peak_bytes = float(row["MaxRSS"].rstrip("K") or 0) * 2**10 or None
            else:
                limit_bytes = float(row["ReqMem"].rstrip("M") or 0) * 2**20 or None
                used = (int(row["AllocCPUS"]), seconds(row["Elapsed"]), seconds(row["Timelimit"]))
                runs.append(Run(str(len(runs) + 1), row["State"] == "COMPLETED", *used, None, limit_bytes))
            print(*(row | {"JobID": runs[-1].id + dot + step}).values(), sep="|", file=target)
    return runs
