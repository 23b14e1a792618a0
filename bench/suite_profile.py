"""Profiles: Sextant beside Slurm's sh5util, h5py and cat."""

import filecmp
import sys
from functools import partial
from pathlib import Path

from harness import Arguments, Bench, Timing, describe, in_turn
from slurm_jobs import (
    JOB,
    LONG,
    LONGER,
    TINY,
    USER,
    WIDE,
    Shape,
    merged_file,
    node_step_files,
    original_sh5util,
    slurm_environment,
)

MEMORY_LIMIT_MIB = 256
FEW_FILES: Arguments = ["prlimit", "--nofile=256"]
TOTALS = ["-E", "-s", "Tasks", "-l", "Node:Totals"]
SERIES = ["-E", "-s", "Tasks", "-l", "Node:TimeSeries"]
ITEM = ["-I", "-s", "Tasks", "-d", "RSS"]

bench = Bench(__doc__)
OURS = bench.data / "ours.out"
THEIRS = bench.data / "theirs.out"


def time_into(output: Path, command: Arguments, runs: int) -> Timing:
    env = slurm_environment(bench)
    return bench.time([*command, "-o", output], runs, lambda: output.unlink(missing_ok=True), env)


def drop_in(flags: Arguments, runs: int = 7) -> Timing:
    return time_into(OURS, [*FEW_FILES, bench.sextant, "sh5util", "-j", JOB, *flags], runs)


def original(flags: Arguments, runs: int = 1) -> Timing:
    return time_into(THEIRS, ["prlimit", original_sh5util(), "-j", JOB, *flags], runs)


def extract(source: Path, *flags: str, runs: int = 5) -> Timing:
    return time_into(OURS, [*FEW_FILES, bench.sextant, "extract", source, "--format", "csv", *flags], runs)


def compare_export(work: str, shape: Shape, flags: Arguments, target: float, turns: int = 0) -> Timing:
    flags = [*flags, "-p", bench.data, "-i", merged_file(bench, shape)]
    if turns:
        ours, theirs = in_turn([partial(drop_in, flags, 1), partial(original, flags)], turns)
    else:
        ours, theirs = drop_in(flags), original(flags)
    if not filecmp.cmp(OURS, THEIRS, shallow=False):
        sys.exit(f"{work}: {OURS} and {THEIRS} differ")
    bench.compare(work, ours, "sh5util", theirs, target)
    return theirs


def totals() -> None:
    theirs = compare_export("Totals, long", LONG, TOTALS, 90)
    job = merged_file(bench, LONG)
    ours = extract(job, "--level", "totals")
    bench.compare("`extract --level totals`, long", ours, "sh5util", theirs, 70)
    alone = extract(job, "--level", "totals", "--threads", "1")
    bench.compare("The same, on one thread", alone, "sh5util", theirs, None)
    h5py = bench.time([sys.executable, Path(__file__).resolve().with_name("peer_h5py_totals.py"), job], 1)
    bench.compare("`extract --level totals`, long", ours, "h5py", h5py, None)


def beside_cat() -> None:
    job = merged_file(bench, LONG)
    totals: Arguments = [bench.sextant, "extract", job, "--level", "totals", "--format", "csv"]
    ours, report, cat = bench.time_in_turn([totals, [bench.sextant, "job", job], ["cat", job]], 21)
    bench.compare_within("`extract --level totals`, long", ours, "cat", cat, 4.5)
    bench.compare_within("`job`, long", report, "cat", cat, 7.5)


def time_series() -> None:
    theirs = compare_export("Time series to CSV, long", LONG, SERIES, 50)
    job = merged_file(bench, LONG)
    samples = extract(job)
    bench.compare("`extract` to CSV, long", samples, "sh5util", theirs, 30)
    bench.compare("The same, on one thread", extract(job, "--threads", "1"), "sh5util", theirs, None)
    bench.compare("`extract --item RSS`, long", extract(job, "--item", "RSS"), "our time series", samples, 1)
    item, series = (drop_in([*flags, "-i", job], 3) for flags in (ITEM, SERIES))
    bench.compare("One item (RSS), long", item, "our time series", series, 1)


def wide() -> None:
    compare_export("Totals, wide", WIDE, TOTALS, 22)
    unmerged = extract(node_step_files(bench, WIDE), "--level", "totals")
    bench.row("`extract --level totals`, wide, unmerged", describe(unmerged), "", "", "", None)


def merges() -> None:
    for shape, target in ((LONG, 1.7), (WIDE, 1)):
        flags: Arguments = ["-S", "-u", USER, "-p", node_step_files(bench, shape)]
        bench.compare(
            f"Merge keeping sources, {shape.name}", drop_in(flags, 3), "sh5util", original(flags, 3), target
        )


def tiny() -> None:
    compare_export("A 10-sample job, start to exit", TINY, TOTALS, 0.8, turns=41)


def scaling() -> None:
    for work, flags in (("Totals", TOTALS), ("Time series", SERIES)):
        jobs = [merged_file(bench, shape) for shape in (LONG, LONGER)]
        long, longer = in_turn([partial(drop_in, [*flags, "-i", job], 1) for job in jobs], 7)
        met = longer.peak_mib < MEMORY_LIMIT_MIB and longer.seconds < 17.5 * long.seconds
        growth = f"{longer.seconds / long.seconds:.3g}x the time"
        bench.row(f"{work}, ten times as long", describe(longer), "", growth, "under 17.5x, 256 MiB", met)
    unmerged = extract(node_step_files(bench, LONGER), runs=1)
    met = unmerged.peak_mib < MEMORY_LIMIT_MIB
    bench.row(
        "`extract` to CSV, ten times as long, unmerged", describe(unmerged), "", "", "under 256 MiB", met
    )


for section in (totals, beside_cat, time_series, wide, merges, tiny, scaling):
    if bench.wants(section.__name__):
        section()
OURS.unlink(missing_ok=True)
THEIRS.unlink(missing_ok=True)
bench.finish()
