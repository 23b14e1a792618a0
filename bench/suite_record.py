"""`sextant record` beside prmon, as an ordinary user, on programs that keep their own account.

Needs micromamba, for prmon and MPICH, and Debian's gcc and Open MPI, which it installs if it may.
"""

import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from harness import Bench
from lab import ROOT, Lab, Words, monitor_cpu_ms, monitor_mib

WINDOW_S = 10


def build_programs(lab: Lab) -> None:
    programs = ROOT / "tests/data/recorder-programs"
    lab.build("tree", programs / "tree.c", ["cc", "-pthread"])
    lab.build("open_mpi", programs / "mpi_imbalance.c", ["mpicc"])
    lab.build("mpich", programs / "mpi_imbalance.c", [lab.peers / "bin/mpicc", f"-Wl,-rpath,{lab.peers}/lib"])


def watch_monitor(lab: Lab, monitor: Words, kind: str) -> tuple[float, float]:
    """Its CPU milliseconds a second beside 64 processes once they have started, and its peak MiB."""
    command = [*monitor, "./tree", kind, 64, 100]
    with subprocess.Popen(list(map(str, command)), process_group=0, **lab.user) as run:
        time.sleep(5)
        before = monitor_cpu_ms(run.pid)
        time.sleep(WINDOW_S)
        used = monitor_cpu_ms(run.pid) - before
        mib = monitor_mib(run.pid, "VmHWM")
        os.killpg(run.pid, signal.SIGKILL)
    return used / WINDOW_S, mib


def measure_cost(bench: Bench, lab: Lab) -> None:
    sizes = []
    for kind, doing in (("sleep", "sleeping"), ("wake", "waking")):
        ours, our_mib = watch_monitor(lab, lab.ours("--interval", "1"), kind)
        peer, peer_mib = watch_monitor(lab, lab.prmon("--fast-memmon"), kind)
        work = f"CPU for one sample of 64 {doing} processes"
        bench.row(
            work,
            f"{ours:.2f} ms",
            f"prmon, fast mode {peer:.2f} ms",
            f"{peer / ours:.3g}x",
            "1.4x",
            peer / ours >= 1.4,
        )
        share, default_mib = watch_monitor(lab, lab.ours(), kind)
        bench.row("The same, by default", f"{share / 10:.2f}% of a core", "", "", "under 0.5%", share < 5)
        sizes += [our_mib, default_mib]
    ours = watch_monitor(lab, lab.ours("--interval", "1"), "spin")[0]
    peer = watch_monitor(lab, lab.prmon("--fast-memmon"), "spin")[0]
    work = "CPU for one sample of 64 busy processes, with a second of their stacks"
    bench.row(
        work,
        f"{ours:.2f} ms",
        f"prmon, fast mode {peer:.2f} ms",
        f"{peer / ours:.3g}x",
        "0.5x",
        peer / ours >= 0.5,
    )
    bench.row(
        "The recorder's memory beside them",
        f"{max(sizes):.1f} MiB",
        f"prmon {peer_mib:.1f} MiB",
        "",
        "under 16 MiB",
        max(sizes) < 16,
    )


def error_row(bench: Bench, work: str, unit: str, figures: tuple[float, float, float], within: float) -> None:
    truth, ours, peer = figures
    error = ours / truth - 1
    bench.row(
        f"{work} ({truth:.3g} {unit})",
        f"{ours:.3g} {unit}",
        f"prmon {peer:.3g} {unit}",
        f"{error:+.1%}",
        f"within {within:.0%}",
        abs(error) < within,
    )


def measure_accuracy(bench: Bench, lab: Lab) -> None:
    for kind, work in (("short", "brief children"), ("orphan", "orphans")):
        program: Words = ["./tree", kind, 100, 30]
        (truth,) = lab.run([*lab.ours(), *program])
        lab.run([*lab.prmon(), *program])
        peer = lab.prmon_summary()
        figures = (truth["cpu_s"], lab.writers()[0].total["cpu_ms"] / 1000, peer["utime"] + peer["stime"])
        error_row(bench, f"CPU time of 100 {work}", "s", figures, 0.03)
    for monitor in (lab.ours(), lab.prmon("--fast-memmon")):
        lab.run([*monitor, "./tree", "pool", 8, 3, 512])
    error_row(
        bench,
        "Peak of a fork pool",
        "MiB",
        (512, lab.writers()[0].peak_kib / 1024, lab.prmon_summary()["pss"] / 1024),
        0.03,
    )


def measure_mpi(bench: Bench, lab: Lab) -> None:
    open_mpi: Words = ["mpirun", "--oversubscribe"]
    cases: list[tuple[str, Words, str, int]] = [
        ("Open MPI", [*open_mpi, "--mca", "mpi_yield_when_idle", 0], "./open_mpi", 5),
        ("Open MPI, yielding", [*open_mpi, "--mca", "mpi_yield_when_idle", 1], "./open_mpi", 5),
        ("MPICH", [lab.peers / "bin/mpirun"], "./mpich", 15),
    ]
    for name, launcher, program, within in cases:
        accounts = lab.run([*launcher, "-n", 2, *lab.ours(), program, 40, 30_000_000, 2])
        truths = {int(account["rank"]): account["mpi_wall"] for account in accounts}
        shares = {
            one.start["rank"]: 100 * one.total["mpi_ms"] / one.total["watched_ms"] for one in lab.writers()
        }
        error = max(abs(shares[rank] - truth) for rank, truth in truths.items())
        work = f"Two ranks' shares in {name} ({truths[0]:.0f}%, {truths[1]:.0f}%)"
        bench.row(
            work,
            f"{shares[0]:.0f}%, {shares[1]:.0f}%",
            "",
            f"{error:.1f} points",
            f"within {within}",
            error < within,
        )


def main() -> None:
    bench = Bench(__doc__)
    sections = {
        "cost": measure_cost,
        "accuracy": measure_accuracy,
        "mpi": measure_mpi,
    }
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="sextant-bench-") as folder:
        lab = Lab(bench, Path(folder), ["prmon", "mpich"])
        build_programs(lab)
        for name, measure in sections.items():
            if bench.wants(name):
                measure(bench, lab)
    bench.finish()


if __name__ == "__main__":
    main()
