"""Times Sextant beside its peers, in one run and on the same cached files.

A suite fails for a wrong result, or for a fall below a floor. A floor is never a goal: set it from the worst
figure measured, and leave a time or a ratio of times at least 30% for noise.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

Arguments = Sequence[str | Path]
BASELINE_SECONDS = 10


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mib: float


class Bench:
    """Shared by the suites: where the programs and inputs are, how to time, and the table of results."""

    def __init__(self, description: str | None) -> None:
        root = Path(__file__).resolve().parents[1]
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--bin", type=Path, default=root / "build/release/bin")
        parser.add_argument("--data", type=Path, default=root / "build/bench", help="inputs are kept here")
        parser.add_argument("--only", default="", help="run only the sections whose name holds this text")
        parser.add_argument("--baseline", type=Path, help="another sextant, to take turns with this one")
        options = parser.parse_args()
        self.bin: Path = options.bin.resolve()
        self.sextant = self.bin / "sextant"
        self.data: Path = options.data.resolve()
        self.data.mkdir(parents=True, exist_ok=True)
        self._only: str = options.only
        self._failures = 0
        self._baseline: Path | None = options.baseline and options.baseline.resolve()
        self._pairs: dict[str, list[tuple[Timing, Timing]]] = {}
        print("| Work | Sextant | Peer | Result | Floor | Held |\n|---|---|---|---|---|---|", flush=True)

    def wants(self, section: str) -> bool:
        return self._only in section

    def input(self, name: str, generate: Callable[[Path], object]) -> Path:
        """A generated file or folder, made once. `generate` is given the path to create."""
        path = self.data / name
        done = self.data / f".{name}.done"
        if not (done.exists() and path.exists()):
            print(f"generating {path}", file=sys.stderr)
            subprocess.run(["rm", "-rf", path], check=True)
            generate(path)
            os.sync()
            done.touch()
        return path

    def time(
        self,
        command: Arguments,
        runs: int = 5,
        before: Callable[[], object] | None = None,
        env: Mapping[str, str] | None = None,
        stdout: Path | None = None,
        cwd: Path | None = None,
        alone: bool = False,
    ) -> Timing:
        """The median wall time and the largest resident memory. `before` runs untimed before each run.

        `alone` leaves out the baseline, which would do other work, or leave ours none.
        """

        def once(arguments: Arguments) -> Timing:
            if before:
                before()
            return _run_once(arguments, {**os.environ, **(env or {})}, stdout, cwd or self.data)

        timings = []
        for _ in range(runs):
            old = None if alone else self._time_baseline(command, once)
            timings.append(once(command))
            if old:
                self._pairs.setdefault(self._label(command), []).append((timings[-1], old))
        return _summary_of(timings)

    def warm_up(self, command: Arguments) -> None:
        """An uncounted run, which brings large inputs into the page cache."""
        _run_once(command, dict(os.environ), None, self.data)

    def _label(self, command: Arguments) -> str:
        words = command[list(command).index(self.sextant) + 1 :]
        return " ".join(word.name if isinstance(word, Path) else word for word in words)

    def _time_baseline(self, command: Arguments, once: Callable[[Arguments], Timing]) -> Timing | None:
        """None if there is no baseline, it has had its share of time, or it cannot do this."""
        if not self._baseline or self.sextant not in command:
            return None
        pairs = self._pairs.get(self._label(command), [])
        if len(pairs) >= 3 and sum(old.seconds for _, old in pairs) > BASELINE_SECONDS:
            return None
        try:
            return once([self._baseline if word == self.sextant else word for word in command])
        except SystemExit:
            return None

    def time_in_turn(self, commands: Sequence[Arguments], runs: int) -> list[Timing]:
        """As `in_turn`, after an uncounted round that brings large inputs back into the page cache."""
        measures = [partial(self.time, command, 1) for command in commands]
        in_turn(measures, 1)
        return in_turn(measures, runs)

    def compare(self, work: str, ours: Timing, peer_name: str, peer: Timing, target: float | None) -> None:
        """A row for a speed-up; `target` is its floor."""
        ratio = peer.seconds / ours.seconds
        wanted = "" if target is None else f"{target:g}x"
        met = None if target is None else ratio >= target
        self.row(work, describe(ours), f"{peer_name} {peer.seconds:.3g} s", f"{ratio:.3g}x", wanted, met)

    def compare_within(self, work: str, ours: Timing, peer_name: str, peer: Timing, limit: float) -> None:
        """A row for a peer that does less; `limit` is the most that will do, in multiples of its time."""
        ratio = ours.seconds / peer.seconds
        beside = f"{peer_name} {peer.seconds:.3g} s"
        self.row(
            work, describe(ours), beside, f"{ratio:.2f} of its time", f"at most {limit:g}", ratio <= limit
        )

    def compare_with_slow(self, work: str, ours: Timing, command: Arguments, target: float) -> None:
        """For a peer that may take many minutes: it is stopped once we lead by three times the floor."""
        start = time.perf_counter()
        try:
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True, timeout=3 * target * ours.seconds)
        except subprocess.TimeoutExpired as stopped:
            peer = f"{command[0]} stopped unfinished after {stopped.timeout:.3g} s"
            self.row(work, describe(ours), peer, f"over {3 * target:g}x", f"{target:g}x", True)
        else:
            self.compare(work, ours, str(command[0]), Timing(time.perf_counter() - start, 0), target)

    def row(self, work: str, ours: str, peer: str, result: str, target: str, met: bool | None) -> None:
        self._failures += met is False
        verdict = {None: "", True: "yes", False: "NO"}[met]
        print(f"| {work} | {ours} | {peer} | {result} | {target} | {verdict} |", flush=True)

    def finish(self) -> None:
        if self._pairs:
            print("\n| Command | Sextant | Baseline | Ratio of times |\n|---|---|---|---|")
        for label, pairs in self._pairs.items():
            new, old = (_summary_of(timings) for timings in zip(*pairs, strict=True))
            print(f"| `{label}` | {describe(new)} | {describe(old)} | {new.seconds / old.seconds:.2f} |")
        sys.exit(f"Rows that are wrong or below their floor: {self._failures}" if self._failures else 0)


def describe(timing: Timing) -> str:
    return f"{timing.seconds:.3g} s, {timing.peak_mib:.0f} MiB"


def in_turn(measures: Sequence[Callable[[], Timing]], runs: int) -> list[Timing]:
    """For close comparisons: the measures take turns, so that a slow spell of the machine hits all."""
    rounds = [[measure() for measure in measures] for _ in range(runs)]
    return [_summary_of(timings) for timings in zip(*rounds, strict=True)]


def _summary_of(timings: Sequence[Timing]) -> Timing:
    return Timing(statistics.median(t.seconds for t in timings), max(t.peak_mib for t in timings))


def _run_once(command: Arguments, env: Mapping[str, str], stdout: Path | None, cwd: Path) -> Timing:
    # A child of Python inherits Python's peak memory; a child of GNU time starts small.
    with tempfile.NamedTemporaryFile("r") as peak, open(stdout or os.devnull, "wb") as sink:
        measured: Arguments = ["time", "--format=%M", f"--output={peak.name}", *command]
        start = time.perf_counter()
        result = subprocess.run(measured, stdout=sink, stderr=subprocess.PIPE, env=env, cwd=cwd, check=False)
        seconds = time.perf_counter() - start
        if result.returncode != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stderr.decode(errors='replace')}")
        return Timing(seconds, int(peak.read()) / 1024)
