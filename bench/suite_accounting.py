"""Reading a synthetic sacct dump into jobs, and listing them."""

import subprocess
from functools import partial
from pathlib import Path

from harness import Arguments, Bench, describe, in_turn

MILLION = 1_000_000
MAX_MIB = 4096


def sacct_dump(bench: Bench, jobs: int) -> Path:
    generator = bench.bin / "make_sacct_dump"
    return bench.input(
        f"sacct-{jobs}.txt", lambda path: subprocess.run([generator, str(jobs), path], check=True)
    )


def main() -> None:
    bench = Bench(__doc__)
    if bench.wants("million"):
        dump = sacct_dump(bench, MILLION)
        # The filter applies after assembly, so every job is built.
        reading = bench.time([bench.sextant, "jobs", dump, "--user", "user7"], runs=7)
        bench.row("Read a million jobs, and print one user's 2,000", describe(reading), "", "", "", None)
        listing = bench.time([bench.sextant, "jobs", dump, "--format", "csv"], runs=3)
        bench.row("List them all as CSV", describe(listing), "", "", "", None)
    if bench.wants("one-job"):
        dump, job = sacct_dump(bench, MILLION), "1500000"
        # With its output on /dev/null, GNU grep stops at the first match.
        searches: list[Arguments] = [[bench.sextant, "job", job, dump], ["grep", f"^{job}[.|]", dump]]
        found = bench.data / "found.txt"
        ours, grep = in_turn([partial(bench.time, search, 1, stdout=found) for search in searches], 7)
        bench.compare_within("`job ID` among a million", ours, "grep", grep, 0.5)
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
        met = large.peak_mib < MAX_MIB and growth < 17.5
        bench.row(
            "Four columns of ten million jobs",
            describe(large),
            "",
            f"{growth:.3g}x those of a million",
            "under 17.5x, 4 GiB",
            met,
        )
    bench.finish()


if __name__ == "__main__":
    main()
