"""Scores `advise --replay --runs` on real job histories, which bench/histories.py says where to get.

SEXTANT_HISTORIES names the folder that holds them, at any depth. Those that it lacks are skipped.
Each history is also replayed without each adjustment of the rule in turn.
"""

import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import Bench
from histories import Run, convert_dump, convert_lotaru, convert_qiita, convert_swf, convert_xdmod, read_trace

ADJUSTMENTS = ["many_runs", "spread", "spare", "larger_request", "deepest_cut", "ten_minutes"]

# Percent killed at most, and percent saved at least, so that giving no advice fails too. A replay has no
# noise.
Floor = tuple[float, float]


@dataclass
class History:
    name: str
    pattern: str
    convert: Callable[[Path, Path], list[Run]] | None  # None where Sextant reads the file as it is.
    time: Floor | None
    memory: Floor | None = None


HISTORIES = [
    History("Sizey", "trace_*.csv", None, (0.35, 50), (0.3, 34)),
    History("Atlas", "LLNL-Atlas-2006-2.1-cln.swf", convert_swf, (0.5, 22)),
    History("KTH", "KTH-SP2-1996-2.1-cln.swf", convert_swf, (0.4, 0.4)),
    History("MetaCentrum", "wagap-2013.swf", convert_swf, (1.6, 15)),
    History("Curie", "curie-sample.swf", convert_swf, (1.2, 15)),
    History("HPC2N", "hpc2n.swf", convert_swf, (0.4, 3)),
    History("Eagle", "eagle.sacct.txt.xz", convert_dump, (0.3, 1)),
    History("nf-core", "cws-nfcore.sacct.txt.xz", convert_dump, (0.1, 65), (0.1, 20)),
    History("Buffalo", "xdmod-p*.txt", convert_xdmod, (0.1, 70)),
    History("Qiita", "slurm_data.txt.gz", convert_qiita, None, (0.3, 13)),
    History("Lotaru", "execution_report_asok01.csv", convert_lotaru, None, (0.4, 40)),
]


@dataclass
class Score:
    runs: int = 0
    killed: int = 0
    requested: float = 0
    reserved: float = 0

    def add(self, used: float | None, request: float | None, advice: float | None, weight: float) -> None:
        """A run without advice keeps its request. A killed one pays, and runs again on its request."""
        if used is None or request is None:
            return
        killed = advice is not None and advice < min(used, request)
        self.runs += 1
        self.killed += killed
        self.requested += request * weight
        self.reserved += ((advice or request) + killed * request) * weight

    @property
    def killed_percent(self) -> float:
        return 100 * self.killed / self.runs

    @property
    def saved_percent(self) -> float:
        return 100 * (1 - self.reserved / self.requested)

    def __str__(self) -> str:
        return f"{self.killed:,} ({self.killed_percent:.2f}%) killed, {self.saved_percent:.1f}% saved"


def read(bench: Bench, history: History, paths: list[Path]) -> dict[Path, list[Run]]:
    """The runs, by the file in which Sextant is to read them."""
    if history.convert is None:
        return {path: list(read_trace(path)) for path in paths}
    dumps = [bench.data / f"{history.name}-{index}.txt" for index in range(len(paths))]
    return {dump: history.convert(path, dump) for path, dump in zip(paths, dumps, strict=True)}


def replay(bench: Bench, files: dict[Path, list[Run]], *flags: str) -> dict[str, Score]:
    time, memory = Score(), Score()
    for path, runs in files.items():
        command = [str(bench.sextant), "advise", str(path), "--replay", "--runs", "--format=json", "--tz=UTC"]
        advice = {row["id"]: row for row in json.loads(subprocess.check_output([*command, *flags]))}
        for run in runs:
            if run.completed:
                time.add(run.elapsed_s, run.limit_s, advice[run.id]["time_s"], run.cpus)
                memory.add(run.peak_bytes, run.limit_bytes, advice[run.id]["mem_bytes"], run.elapsed_s)
    return {"time": time, "memory": memory}


def report(bench: Bench, work: str, score: Score, floor: Floor) -> None:
    max_killed, min_saved = floor
    wanted = f"{max_killed:g}% killed, {min_saved:g}% saved"
    met = score.killed_percent <= max_killed and score.saved_percent >= min_saved
    bench.row(work, f"{score.runs:,} runs", "", str(score), wanted, met)


def main() -> None:
    bench = Bench(__doc__)
    folder = os.environ.get("SEXTANT_HISTORIES")
    for history in HISTORIES:
        if not bench.wants(history.name):
            continue
        work = f"Advice on {history.name}"
        paths = sorted(Path(folder).rglob(history.pattern)) if folder else []
        if not paths:
            bench.row(work, "", "", f"skipped: no {history.pattern} in SEXTANT_HISTORIES", "", None)
            continue
        files = read(bench, history, paths)
        scores = replay(bench, files)
        without = {name: replay(bench, files, "--without", name) for name in ADJUSTMENTS}
        for resource, floor in (("time", history.time), ("memory", history.memory)):
            if floor is None:
                continue
            report(bench, f"{work}, {resource}", scores[resource], floor)
            for name, others in without.items():
                if str(others[resource]) != str(scores[resource]):
                    bench.row(f"... without {name}", "", "", str(others[resource]), "", None)
    bench.finish()


if __name__ == "__main__":
    main()
