"""Scores `advise --replay --runs` on real job histories, which docs/advise.md says where to get.

SEXTANT_HISTORIES names the folder that holds them, at any depth. Those that it lacks are skipped.
"""

import json
import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness import Bench
from histories import Run, convert_dump, convert_swf, read_trace

# Percent killed at most, and percent saved at least. A history that had no part in choosing the rule's
# constants has no target for savings.
Target = tuple[float, float | None]
OTHER_TIME: Target = (1, None)
OTHER_MEMORY: Target = (0.5, None)
HISTORIES: list[tuple[str, str, Target, Target | None]] = [
    ("Sizey", "trace_*.csv", (0.3, 55), (0.3, 38)),
    ("Atlas", "LLNL-Atlas-2006-2.1-cln.swf", (0.5, 22), None),
    ("KTH", "KTH-SP2-1996-2.1-cln.swf", (0.7, 2), None),
    ("MetaCentrum", "wagap-2013.swf", (1.5, 15), None),
    ("Curie", "curie-sample.swf", OTHER_TIME, None),
    ("HPC2N", "hpc2n.swf", OTHER_TIME, None),
    ("Eagle", "eagle.sacct.txt.xz", OTHER_TIME, None),
    ("nf-core", "cws-nfcore.sacct.txt.xz", OTHER_TIME, OTHER_MEMORY),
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


def replay(bench: Bench, path: Path, time: Score, memory: Score) -> None:
    runs: Iterable[Run]
    if path.suffix == ".csv":
        runs = read_trace(path)
    else:
        source, path = path, bench.data / f"{path.stem}.txt"
        runs = convert_swf(source, path) if source.suffix == ".swf" else convert_dump(source, path)
    command = [str(bench.sextant), "advise", str(path), "--replay", "--runs", "--format=json", "--tz=UTC"]
    advice = {row["id"]: row for row in json.loads(subprocess.check_output(command))}
    for run in runs:
        if run.completed:
            time.add(run.elapsed_s, run.limit_s, advice[run.id]["time_s"], run.cpus)
            memory.add(run.peak_bytes, run.limit_bytes, advice[run.id]["mem_bytes"], run.elapsed_s)


def report(bench: Bench, work: str, score: Score, target: Target) -> None:
    killed = 100 * score.killed / score.runs
    saved = 100 * (1 - score.reserved / score.requested)
    max_killed, min_saved = target
    wanted = f"{max_killed:g}% killed" + ("" if min_saved is None else f", {min_saved:g}% saved")
    met = killed <= max_killed and (min_saved is None or saved >= min_saved)
    bench.row(work, f"{score.runs:,} runs", "", f"{killed:.2f}% killed, {saved:.1f}% saved", wanted, met)


def main() -> None:
    bench = Bench(__doc__)
    folder = os.environ.get("SEXTANT_HISTORIES")
    for name, pattern, time_target, memory_target in HISTORIES:
        if not bench.wants(name):
            continue
        paths = sorted(Path(folder).rglob(pattern)) if folder else []
        if not paths:
            bench.row(f"Advice on {name}", "", "", f"skipped: no {pattern} in SEXTANT_HISTORIES", "", None)
            continue
        time, memory = Score(), Score()
        for path in paths:
            replay(bench, path, time, memory)
        report(bench, f"Advice on {name}, time", time, time_target)
        if memory_target:
            report(bench, f"Advice on {name}, memory", memory, memory_target)
    bench.finish()


if __name__ == "__main__":
    main()
