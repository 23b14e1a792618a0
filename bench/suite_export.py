"""Export of many small profiled jobs: time per job, memory, and how often the folder is listed."""

import os
import shutil
import subprocess
from functools import partial
from pathlib import Path

from harness import Arguments, Bench, Timing, describe

# One real job of 32 s, with a batch step and one more.
MODEL = Path(__file__).resolve().parents[1] / "tests/data/slurm-22.05/profile/bob"
MODEL_ID = "1008"
FEW, MANY = 2_500, 10_000


def make_archive(jobs: int, folder: Path) -> None:
    """Synthetic: one real profile under many job ids, and a dump with a record for each."""
    folder.mkdir()
    lines = ["JobID|JobName|User|State|Submit|Start|End|Elapsed|NCPUS|TotalCPU|ReqMem|MaxRSS"]
    times = "2026-12-25T11:40:54|2026-12-25T11:40:54|2026-12-25T11:41:26|00:00:32"
    for job in range(1, jobs + 1):
        for path in MODEL.glob(f"{MODEL_ID}_*.h5"):
            shutil.copyfile(path, folder / path.name.replace(MODEL_ID, str(job), 1))
        lines.append(f"{job}|run-{job}|user{job % 50}|COMPLETED|{times}|1|00:02.500|1G|")
        lines += [f"{job}.{step}|{step}||COMPLETED|{times}|1|00:01.250||9000K" for step in ("batch", "0")]
    (folder / "sacct.txt").write_text("\n".join(lines) + "\n")


def remove(path: Path) -> None:
    subprocess.run(["rm", "-rf", path], check=True)


def count_listings(command: Arguments, folder: Path, log: Path) -> int:
    """Each listing of a folder ends with one getdents64 call that returns nothing."""
    trace: Arguments = ["strace", "-fy", "--seccomp-bpf", "-e", "trace=getdents64", "-o", log]
    subprocess.run([*trace, *command], check=True, capture_output=True)
    return sum(f"<{folder}>" in line and line.endswith("= 0") for line in log.read_text().splitlines())


def main() -> None:
    bench = Bench(__doc__)
    archives = {jobs: bench.input(f"archive-{jobs}", partial(make_archive, jobs)) for jobs in (FEW, MANY)}

    def export(jobs: int, output: Path) -> Arguments:
        return [bench.sextant, "export", archives[jobs], "-o", output, "--tz", "UTC"]

    for kind, output in (("Parquet", bench.data / "lake"), ("SQLite", bench.data / "export.sqlite")):
        if not bench.wants(kind.lower()):
            continue
        few, many = (bench.time(export(jobs, output), 3, partial(remove, output)) for jobs in (FEW, MANY))
        report_growth(bench, f"Export {MANY:,} profiled jobs to {kind}", few, many)
        again = bench.time(export(MANY, output), 3, alone=True)
        bench.row("The same again, with nothing new", describe(again), "", "", "", None)
        remove(output)

    if bench.wants("listing") and shutil.which("strace"):
        output, log = bench.data / "lake", bench.data / "listings.log"
        listings = count_listings(export(FEW, output), archives[FEW], log)
        bench.row("Times that export lists the folder", str(listings), "", "", "1", listings == 1)
        remove(output)
        os.remove(log)
    bench.finish()


def report_growth(bench: Bench, work: str, few: Timing, many: Timing) -> None:
    peer = f"{FEW:,} jobs: {describe(few)}"
    per_job = (many.seconds / MANY) / (few.seconds / FEW)
    bench.row(work, describe(many), peer, f"{per_job:.2f}x the time a job", "under 1.5x", per_job < 1.5)
    growth = many.peak_mib / few.peak_mib
    bench.row("Its memory", f"{many.peak_mib:.0f} MiB", peer, f"{growth:.2f}x", "under 2.3x", growth < 2.3)


if __name__ == "__main__":
    main()
