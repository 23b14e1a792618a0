"""Reads public job histories into runs, and writes runs as a `sacct` dump.

docs/benchmarks.md credits their makers. Each file is on GitHub:

    trace_*.csv                    dos-group/sizey, data/
    LLNL-Atlas-2006-2.1-cln.swf    jad-darrous/predictsim, simulation/pyss/src/jad/logs/new/
    KTH-SP2-1996-2.1-cln.swf       jankopanski/Burst-Buffer-Scheduling, workloads/swf/
    curie-sample.swf               jad-darrous/predictsim,
                                   experiments/data/CEA-curie_sample/swf_unfiltered/log.swf
    wagap-2013.swf, hpc2n.swf      aleasimulator/alea, Alea/data-set/
    eagle.sacct.txt.xz             NREL/eagle-jobs, converted to `sacct -P` text
    cws-nfcore.sacct.txt.xz        CommonWorkflowScheduler/ExperimentsAndResults, converted likewise
    xdmod-phillips.txt             ubccr/xdmod, tests/artifacts/xdmod/referencedata/*.log
    xdmod-pozidriv.txt             the same, every fourth line
    slurm_data.txt.gz              qiita-spots/qiita, qiita_db/test/test_data/
    */execution_report_asok01.csv  CRC-FONDA/Lotaru-traces, traces/a1/

A job that reached its limit in a log in the Standard Workload Format counts as a timeout. Qiita names no
jobs, so equal requests form a group. In KTH, MetaCentrum, Curie, HPC2N and Buffalo, each user's jobs do.
Lotaru's runs are put in a synthetic order: samples of each input first, then the full inputs at once.
"""

import csv
import gzip
import lzma
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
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


def seconds(text: str) -> float:
    days, _, clock = text.rpartition("-")
    hours, minutes, rest = map(int, clock.split(":"))
    return ((int(days or 0) * 24 + hours) * 60 + minutes) * 60 + rest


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


def write_dump(dump: Path, named_runs: Iterable[tuple[str, float, float, Run]]) -> list[Run]:
    """Runs that completed with no time limit, each with its name and when it was submitted and started."""
    runs: list[Run] = []
    lines = ["JobID|JobName|State|Submit|Start|End|ElapsedRaw|NNodes|AllocCPUS|NTasks|ReqMem|MaxRSS\n"]
    for name, submit, start, run in named_runs:
        runs.append(run)
        times = f"{submit:.0f}|{start:.0f}|{start + run.elapsed_s:.0f}|{run.elapsed_s:.0f}"
        shared = f"COMPLETED|{times}|1|{run.cpus}"
        lines.append(f"{run.id}|{name.translate(SPELT)}|{shared}||{(run.limit_bytes or 0) / 2**20:.0f}M|\n")
        lines.append(f"{run.id}.batch|batch|{shared}|1||{(run.peak_bytes or 0) / 2**10:.0f}K\n")
    dump.write_text("".join(lines))
    return runs


def convert_qiita(packed: Path, dump: Path) -> list[Run]:
    """A `sacct` dump of completed jobs without names. Qiita gives each of its commands a fixed request, so
    that stands in for the name."""

    def size(text: str) -> float:
        return float(text.rstrip("KMG")) * {"K": 2**10, "M": 2**20, "G": 2**30}.get(text[-1], 1)

    def instant(text: str) -> float:
        return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()

    def named_runs(rows: Iterable[dict[str, str]]) -> Iterator[tuple[str, float, float, Run]]:
        for number, (_, group) in enumerate(groupby(rows, lambda row: row["JobID"].partition(".")[0]), 1):
            job, *steps = group
            cpus, request = int(job["AllocCPUS"]), job["ReqMem"]
            peak = max(size(step["MaxRSS"]) for step in steps) or None
            limit = size(request[:-1]) * (cpus if request.endswith("c") else 1)
            run = Run(str(number), True, cpus, int(job["ElapsedRaw"]), None, peak, limit)
            yield f"{request}-{cpus}", instant(job["Submit"]), instant(job["Start"]), run

    with gzip.open(packed, "rt") as source:
        return write_dump(dump, named_runs(csv.DictReader(source, delimiter="|")))


def convert_lotaru(report: Path, dump: Path) -> list[Run]:
    """Tasks on samples of a workflow's input, and on all of it. The file has no dates, so they are given
    some: the samples one after another, and then the full inputs at once."""
    with report.open() as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["Label"] == "test")
    now = 10**9
    named_runs = []
    for number, row in enumerate(rows, 1):
        elapsed_s = -(-int(row["Realtime"]) // 1000)
        memory = float(row["peak_rss"]) or None, float(row["memory"]) or None
        named_runs.append(
            (row["Task"], now, now, Run(str(number), True, int(row["cpus"]), elapsed_s, None, *memory))
        )
        now += 0 if row["Label"] == "test" else elapsed_s + 1
    return write_dump(dump, named_runs)


def convert_xdmod(log: Path, dump: Path) -> list[Run]:
    """`sacct -P` with Open XDMoD's columns. Its names are hashes, so each user's jobs form one group."""
    runs: list[Run] = []
    lines = ["JobID|User|JobName|State|Submit|Start|End|Elapsed|Timelimit|AllocCPUS\n"]
    for line in log.read_text().splitlines():
        user, submit, start, end, elapsed, state, cpus, limit = (
            line.split("|")[index] for index in (8, 10, 12, 13, 14, 16, 18, 23)
        )
        if limit[0].isdigit():
            runs.append(
                Run(str(len(runs) + 1), state == "COMPLETED", int(cpus), seconds(elapsed), seconds(limit))
            )
            lines.append(f"{len(runs)}|{user}|job|{state}|{submit}|{start}|{end}|{elapsed}|{limit}|{cpus}\n")
    dump.write_text("".join(lines))
    return runs
