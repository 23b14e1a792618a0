"""Exporting job records and answering from the export, beside DuckDB and at the size of a large site.

ARCHIVE_JOBS sets the size of the first two rows. HISTORY_JOBS and HISTORY_MONTHS set that of the others,
which need about 8 GB of disk at the full size.
"""

import os
import subprocess
from functools import partial
from pathlib import Path

from harness import Arguments, Bench, Timing, describe, in_turn
from suite_accounting import MILLION, sacct_dump
from suite_export import remove

JOBS = int(os.environ.get("ARCHIVE_JOBS", MILLION))
HISTORY_JOBS = int(os.environ.get("HISTORY_JOBS", 30 * MILLION))
HISTORY_MONTHS = int(os.environ.get("HISTORY_MONTHS", "24"))
GIB = 1024


def duckdb_copy(dump: Path, target: Path) -> Arguments:
    source = f"read_csv('{dump}', delim='|', header=true, quote='', types={{'JobID': 'VARCHAR'}})"
    return ["duckdb", "-c", f"COPY (FROM {source}) TO '{target}'"]


def duckdb_usage(lake: Path) -> Arguments:
    """The totals and percentiles of `usage`, from the figures that the export has worked out already."""
    query = f"""
        SELECT "user", count(*), count(*) FILTER (state = 'FAILED'), sum(core_hours), sum(gpu_hours),
            sum(cpu_s) / 3600 / sum(core_hours) FILTER (cpu_s IS NOT NULL),
            sum(greatest(0, core_hours - cpu_s / 3600)) FILTER (cpu_s_bound = 'exact'),
            sum(mem_alloc_bytes * elapsed_s),
            sum(mem_peak_bytes * elapsed_s) / sum(mem_alloc_bytes * elapsed_s),
            sum(gpu_utilization * gpu_hours) / sum(gpu_hours), sum(energy_j),
            sum(core_hours) FILTER (state = 'FAILED'), sum(lost_core_hours),
            quantile_disc(wait_s, [0.5, 0.9, 0.99]), quantile_disc(eligible_wait_s, [0.5, 0.9, 0.99])
        FROM '{lake}/jobs/*/*.parquet' GROUP BY ALL"""
    return ["duckdb", "-csv", "-c", query]


def beside_duckdb(bench: Bench) -> None:
    dump, lake, copy = sacct_dump(bench, JOBS), bench.data / "archive", bench.data / "copy.parquet"
    export: Arguments = [bench.sextant, "export", dump, "-o", lake, "--tz", "UTC"]
    measures = [
        partial(bench.time, export, 1, partial(remove, lake)),
        partial(bench.time, duckdb_copy(dump, copy), 1, partial(remove, copy)),
    ]
    ours, peer = in_turn(measures, 3)
    bench.compare_within(f"Export {JOBS:,} jobs to Parquet", ours, "DuckDB's plain copy", peer, 5)
    usage: Arguments = [bench.sextant, "usage", lake, "--by", "user"]
    ours, peer = bench.time_in_turn([usage, duckdb_usage(lake)], runs=9)
    bench.compare_within("Usage by user from that export", ours, "DuckDB on its jobs", peer, 2.6)
    remove(lake)
    remove(copy)


def month_by_month(bench: Bench) -> None:
    dump, lake = bench.data / "month.txt", bench.data / "history"
    per_month, early = HISTORY_JOBS // HISTORY_MONTHS, max(1, HISTORY_MONTHS // 4)
    usage: Arguments = [bench.sextant, "usage", lake, "--by", "user"]
    remove(lake)
    exports: list[Timing] = []
    totals: list[Timing] = []
    for month in range(HISTORY_MONTHS):
        subprocess.run([bench.bin / "make_sacct_dump", str(per_month), dump, str(month)], check=True)
        exports.append(bench.time([bench.sextant, "export", dump, "-o", lake, "--tz", "UTC"], 1, alone=True))
        dump.unlink()
        if month + 1 in (early, HISTORY_MONTHS):
            totals.append(bench.time(usage, 3))

    def row(work: str, timing: Timing, beside: str, growth: float) -> None:
        met = growth < 1.8 and timing.peak_mib < GIB
        bench.row(work, describe(timing), beside, f"{growth:.2f}x the time a job", "under 1.8x, 1 GiB", met)

    first, last = (sum(one.seconds for one in some) for some in (exports[:early], exports[-early:]))
    whole = Timing(sum(one.seconds for one in exports), max(one.peak_mib for one in exports))
    work = f"Export {per_month * HISTORY_MONTHS:,} jobs in {HISTORY_MONTHS} months"
    row(work, whole, f"the last {early}: {last:.3g} s; the first: {first:.3g} s", last / first)
    growth = totals[-1].seconds / totals[0].seconds * early / HISTORY_MONTHS
    row("Total them by user", totals[-1], f"the first {early}: {describe(totals[0])}", growth)
    one = bench.time([bench.sextant, "job", str(MILLION + HISTORY_JOBS // 2), lake], 5)
    bench.row("Explain one of them", describe(one), "", "", "under 1 s", one.seconds < 1)
    remove(lake)


def main() -> None:
    bench = Bench(__doc__)
    if bench.wants("duckdb"):
        beside_duckdb(bench)
    if bench.wants("history"):
        month_by_month(bench)
    bench.finish()


if __name__ == "__main__":
    main()
