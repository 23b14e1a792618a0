"""`usage` on a synthetic accounting log of PBS, beside a dump of sacct's with as many jobs."""

import json
import random
import subprocess
import time
from pathlib import Path

from harness import Bench, describe
from suite_accounting import MILLION, sacct_dump

FIRST_SUBMISSION = 1_767_225_600


def clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def made_jobs() -> list[tuple[int, int, int, int]]:
    """The user, the nodes, the CPUs on each and the seconds of each job."""
    chance = random.Random(1)
    return [
        (
            chance.randrange(500),
            chance.choice((1,) * 18 + (2, 8)),
            chance.choice((1, 1, 4, 16, 64)),
            chance.randrange(10, 86400),
        )
        for _ in range(MILLION)
    ]


def write_log(path: Path) -> None:
    """Only E entries, which cost the most: a real log also has a Q and an S for each job."""
    with path.open("w") as log:
        for job, (user, nodes, cpus, seconds) in enumerate(made_jobs(), 1):
            submit = FIRST_SUBMISSION + 30 * job
            start = submit + job % 900
            hosts = [f"node{(job + host) % 800:03}" for host in range(nodes)]
            log.write(
                f"{time.strftime('%m/%d/%Y %H:%M:%S', time.gmtime(start + seconds))};E;{job}.head;"
                f"user=user{user} jobname=run_{job} "
                f'group=lab{user % 40} account="project{user % 90}" project=_pbs_project_default '
                f"queue=work ctime={submit} qtime={submit} etime={submit} start={start} "
                f"exec_host={'+'.join(f'{host}/0*{cpus}' for host in hosts)} "
                f"exec_vnode={'+'.join(f'({host}:ncpus={cpus}:mem=8388608kb)' for host in hosts)} "
                f"Resource_List.mem={8 * nodes}gb Resource_List.ncpus={nodes * cpus} Resource_List.ngpus=0 "
                f"Resource_List.nodect={nodes} Resource_List.place=scatter "
                f"Resource_List.select={nodes}:ncpus={cpus}:mem=8gb Resource_List.walltime=24:00:00 "
                f"session={job % 99991} end={start + seconds} "
                f"Exit_status={(0, 0, 0, 0, 0, 0, 1, 271)[job % 8]} "
                f"resources_used.cpupercent=90 resources_used.cput={clock(seconds * nodes * cpus * 9 // 10)} "
                f"resources_used.mem={job % 7919 * 1000}kb resources_used.ncpus={nodes * cpus} "
                f"resources_used.vmem=9437184kb resources_used.walltime={clock(seconds)} run_count=1\n"
            )


def main() -> None:
    bench = Bench(__doc__)
    inputs = [bench.input("pbs-1000000.log", write_log), sacct_dump(bench, MILLION)]
    log, dump = bench.time_in_turn(
        [[bench.sextant, "usage", path, "--by", "user"] for path in inputs], runs=7
    )
    log_rate, dump_rate = (
        path.stat().st_size / timing.seconds / 1e6 for path, timing in zip(inputs, (log, dump), strict=True)
    )
    bench.row(
        "Usage from a PBS log of a million jobs",
        f"{describe(log)}, {log_rate:.0f} MB/s",
        f"a dump: {describe(dump)}, {dump_rate:.0f} MB/s",
        f"{log_rate / dump_rate:.2f} of its rate, {log.peak_mib / dump.peak_mib:.2f} of its memory",
        "0.5, and 1",
        log_rate >= dump_rate / 2 and log.peak_mib <= dump.peak_mib,
    )
    table = subprocess.check_output([bench.sextant, "usage", inputs[0], "--by", "user", "--format", "json"])
    found = sum(row["core_hours"] for row in json.loads(table))
    expected = sum(nodes * cpus * seconds for _, nodes, cpus, seconds in made_jobs()) / 3600
    bench.row(
        "Its core-hours",
        f"{found:.1f}",
        f"arithmetic {expected:.1f}",
        "",
        "the same",
        abs(found - expected) < 0.1,
    )
    bench.finish()


if __name__ == "__main__":
    main()
