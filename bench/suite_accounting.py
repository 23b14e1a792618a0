"""Reading a synthetic sacct dump into jobs, beside DuckDB's total of core-hours by user."""

import subprocess
from pathlib import Path

from harness import Arguments, Bench, describe

MILLION = 1_000_000
MOST_MIB = 4096


def sacct_dump(bench: Bench, jobs: int) -> Path:
    generator = bench.bin / "make_sacct_dump"
    return bench.input(
        f"sacct-{jobs}.txt", lambda path: subprocess.run([generator, str(jobs), path], check=True)
    )


def duckdb_core_hours(dump: Path) -> Arguments:
    """The least that answers the question: it converts three of the columns and never looks at a step."""
    query = f"""
        SELECT "User", sum(AllocCPUS * date_diff('second', "Start", "End")) / 3600 AS core_hours
        FROM read_csv('{dump}', delim='|', header=true, quote='', types={{'JobID': 'VARCHAR'}})
        WHERE "User" IS NOT NULL GROUP BY ALL"""
    return ["duckdb", "-csv", "-c", query]


def main() -> None:
    bench = Bench(__doc__)
    if bench.wants("million"):
        dump = sacct_dump(bench, MILLION)
        # The filter applies after assembly, so every job is built; one user's 2,000 are printed.
        ours: Arguments = [bench.sextant, "jobs", dump, "--user", "user7"]
        reading, peer = bench.time_in_turn([ours, duckdb_core_hours(dump)], runs=7)
        bench.compare(f"Read a million jobs, {dump.stat().st_size / 1e6:.0f} MB", reading, "DuckDB", peer, 1)
        listing = bench.time([bench.sextant, "jobs", dump, "--format", "csv"], runs=3)
        bench.row("List them all as CSV", describe(listing), "", "", "", None)
    if bench.wants("scale"):
        command: Arguments = [
            bench.sextant,
            "jobs",
            "--fields",
            "id,user,core_hours,cpu_efficiency",
            "--format",
            "csv",
        ]
        dumps = [sacct_dump(bench, jobs) for jobs in (MILLION, 10 * MILLION)]
        small, large = bench.time_in_turn([[*command, dump] for dump in dumps], runs=7)
        growth = large.seconds / small.seconds
        met = large.peak_mib < MOST_MIB and growth < 15
        bench.row(
            "List ten million jobs", describe(large), "", f"{growth:.3g}x a million", "under 15x, 4 GiB", met
        )
    bench.finish()


if __name__ == "__main__":
    main()
