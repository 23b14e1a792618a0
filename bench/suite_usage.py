"""Usage totals beside DuckDB, and the rate at which a synthetic text accounting log is read."""

from pathlib import Path

from harness import Arguments, Bench, describe
from suite_accounting import MAX_MIB, MILLION, sacct_dump


def duckdb_core_hours(dump: Path, settings: str = "") -> Arguments:
    """The least that answers the question: it converts three of the columns and never looks at a step."""
    query = f"""
        SELECT "User", sum(AllocCPUS * date_diff('second', "Start", "End")) / 3600 AS core_hours
        FROM read_csv('{dump}', delim='|', header=true, quote='', types={{'JobID': 'VARCHAR'}})
        WHERE "User" IS NOT NULL GROUP BY ALL"""
    return ["duckdb", "-csv", "-c", settings + query]


def job_records(job: int) -> list[str]:
    """A job of two steps, in the layout of Slurm 2.1 to 17.11."""
    start = 1_400_000_000 + 10 * job
    nodes = f"cn[{job % 500:03}-{job % 500 + 3:03}]"
    head = f"{job} batch {start - 5} {{}} {1000 + job % 500} 100 - -"
    records = [f"{head.format(start)} 0 run_{job % 97} 1 4294901658 8 {nodes} phys\n"]
    for step in range(2):
        tail = f"a.out {nodes} 0 1 2 3 phys 4294967295\n"
        size = 400_000 + job % 9973
        extremes = f"{2 * size} 1 {size}.25 {size} 2 {size // 2}.50 47 0 23.50 36 0 71.80"
        records.append(f"{head.format(start)} 1 {step} 1 0 8 8 0 {'0 ' * 20}{'0 0 0.00 ' * 4}{tail}")
        usage = f"574 386754 528 898485 45 488269 {'0 ' * 14}{extremes}"
        records.append(f"{head.format(start + 78)} 1 {step} 3 0 8 8 78 {usage} {tail}")
    return [*records, f"{head.format(start + 80)} 3 80 3 4294967295 0\n"]


def text_log(bench: Bench, jobs: int) -> Path:
    def write(path: Path) -> None:
        with path.open("w") as log:
            for first in range(1, jobs + 1, 100):
                # A hundred jobs run at a time, so their records are interleaved.
                for records in zip(*map(job_records, range(first, first + 100)), strict=True):
                    log.writelines(records)

    return bench.input(f"text-log-{jobs}.log", write)


def main() -> None:
    bench = Bench(__doc__)
    dump = sacct_dump(bench, MILLION)

    def usage(records: Path) -> Arguments:
        return [bench.sextant, "usage", records, "--by", "user"]

    if bench.wants("usage"):
        ours, peer = bench.time_in_turn([usage(dump), duckdb_core_hours(dump)], runs=11)
        bench.compare("Usage by user, a million jobs", ours, "DuckDB", peer, 0.85)
        alone: list[Arguments] = [
            [*usage(dump), "--threads", "1"],
            duckdb_core_hours(dump, "SET threads = 1;"),
        ]
        ours, peer = bench.time_in_turn(alone, runs=5)
        bench.compare("The same, both on one thread", ours, "DuckDB", peer, None)
    if bench.wants("log"):
        # Each beside a dump of about its size: starting up weighs more in a short run.
        for jobs, dump_jobs in ((40_000, 75_000), (400_000, MILLION)):
            log, like_dump = text_log(bench, jobs), sacct_dump(bench, dump_jobs)
            timing, of_dump = bench.time_in_turn([usage(log), usage(like_dump)], runs=7)
            dump_rate = like_dump.stat().st_size / 1e6 / of_dump.seconds
            rate = log.stat().st_size / 1e6 / timing.seconds
            work = f"Usage from a text log of {jobs:,} jobs, {log.stat().st_size / 1e6:.0f} MB"
            beside = f"a dump of {like_dump.stat().st_size / 1e6:.0f} MB, {dump_rate:.0f} MB/s"
            bench.row(
                work, describe(timing), beside, f"{rate:.0f} MB/s", "0.6x the dump's", rate >= 0.6 * dump_rate
            )
    if bench.wants("scale"):
        small, large = bench.time_in_turn(
            [usage(text_log(bench, jobs)) for jobs in (400_000, 10 * MILLION)], runs=7
        )
        per_job = large.seconds / small.seconds / 25
        met = large.peak_mib < MAX_MIB and per_job < 1.5
        result = f"{per_job:.2f}x the time a job"
        bench.row(
            "Usage from a text log of ten million jobs", describe(large), "", result, "under 1.5x, 4 GiB", met
        )
    bench.finish()


if __name__ == "__main__":
    main()
