"""`sextant stat` beside h5stat and a NumPy script, on synthetic graph and event files."""

import json
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from harness import Bench, describe

EVENTS = 1_000_000
MEAN_ROWS = (0.3, 0.5, 1, 1, 2, 2, 3, 5, 10)  # For an event, in each table beside the event table.
CHUNK_ROWS = 262_144  # As ph5_concat and add_key write.


def add_column(table: h5py.Group, name: str, values: NDArray[np.generic]) -> None:
    width = 1 if name.endswith("seq_cnt") else values.shape[1]
    table.create_dataset(name, data=values, chunks=(min(CHUNK_ROWS, len(values)), width), compression=6)


def write_events(path: Path) -> None:
    random = np.random.default_rng(1025)
    index = np.arange(EVENTS)
    ids = np.column_stack((7000 + index // 50_000, index // 50 % 1000, index % 50_000)).astype("i4")
    counts = {f"table_{number}": random.poisson(mean, EVENTS) for number, mean in enumerate(MEAN_ROWS)}
    with h5py.File(path, "w") as file:
        for name, rows in {"event_table": np.ones(EVENTS, "i8"), **counts}.items():
            table = file.create_group(name)
            seq = np.repeat(index, rows)
            add_column(table, "event_id", ids[seq])
            add_column(table, "event_id.seq", seq[:, None])
            add_column(table, "event_id.seq_cnt", np.column_stack((index[rows > 0], rows[rows > 0])))
            add_column(table, "plane", (seq[:, None] % 3).astype("i4"))


def time_graphs(bench: Bench, form: str, count: int, work: str, target: float, most_mib: int | None) -> None:
    generator = [str(bench.bin / "make_datafile"), form, str(count)]
    path = bench.input(f"graph-{form}.h5", lambda new: subprocess.run([*generator, new], check=True))
    report = bench.data / "stat.json"
    ours = bench.time([bench.sextant, "stat", path, "--format", "json"], stdout=report)
    if json.loads(report.read_text())["graphs"]["count"] != count:
        sys.exit(f"{path}: sextant miscounted the graphs")
    bench.compare_with_slow(work, ours, ["h5stat", path], target)
    if most_mib:
        bench.row(
            "The same, memory", describe(ours), "", "", f"under {most_mib} MiB", ours.peak_mib < most_mib
        )


def time_events(bench: Bench) -> None:
    path = bench.input("events.h5", write_events)
    report, answer = bench.data / "stat.json", bench.data / "numpy.json"
    ours = bench.time([bench.sextant, "stat", path, "--format", "json"], stdout=report)
    peer = bench.time(
        [sys.executable, Path(__file__).resolve().with_name("events_with_numpy.py"), path],
        runs=3,
        stdout=answer,
    )
    figures = {**json.loads(report.read_text())["events"]["bytes"], "faults": 0}
    if any(figures[name] != value for name, value in json.loads(answer.read_text()).items()):
        sys.exit(f"{path}: sextant and NumPy disagree")
    bench.compare("stat, 1 M events x 10 tables, with key checks", ours, "h5py and NumPy", peer, 3)


def main() -> None:
    bench = Bench(__doc__)
    if bench.wants("stat groups"):
        time_graphs(bench, "groups", 50_000, "stat, 50,000 groups x 12 datasets", 15, 128)
    if bench.wants("stat compounds"):
        time_graphs(bench, "compounds", 200_000, "stat, 200,000 compound graphs in one dense group", 10, None)
    if bench.wants("stat events"):
        time_events(bench)
    bench.finish()


if __name__ == "__main__":
    main()
