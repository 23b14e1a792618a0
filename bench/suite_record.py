"""`sextant record` beside prmon, as an ordinary user, on programs that keep their own account.

Needs micromamba, for prmon and MPICH, and Debian's gcc and Open MPI, which it installs if it may.
"""

import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness import Bench

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests/commands"))
from journal_codec import writers_in  # type: ignore[import-not-found]  # noqa: E402

NOBODY = 65534
WINDOW_S = 6
Words = Sequence[str | int | Path]


class Lab:
    """A folder that an ordinary user can reach, with the recorder, the peers and the programs."""

    def __init__(self, bench: Bench, folder: Path) -> None:
        self.folder = folder
        self.user: dict[str, Any] = {}
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
            self.user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        self.user |= {
            "cwd": folder,
            "env": {"PATH": "/usr/bin:/bin", "HOME": str(folder), "OMP_NUM_THREADS": "1"},
        }
        shutil.copy(bench.bin / "sextant-record", folder)
        self.peers = folder / "peers"
        create = ["micromamba", "create", "-yq", "--override-channels", "-c", "conda-forge", "-p"]
        subprocess.run([*create, self.peers, "prmon", "mpich"], check=True, stdout=sys.stderr)
        subprocess.run(
            [ROOT / "scripts/apt-install.sh", "gcc", "openmpi-bin", "libopenmpi-dev"], stdout=sys.stderr
        )
        mpich: Words = [self.peers / "bin/mpicc", f"-Wl,-rpath,{self.peers}/lib"]
        builds: dict[str, tuple[str, Words]] = {
            "tree": ("tree.c", ["cc", "-pthread"]),
            "compute": ("omp_imbalance.c", ["cc", "-fopenmp"]),
            "open_mpi": ("mpi_imbalance.c", ["mpicc"]),
            "mpich": ("mpi_imbalance.c", mpich),
        }
        for name, (source, compiler) in builds.items():
            command = [*compiler, "-O2", ROOT / "tests/data/recorder-programs" / source, "-o", folder / name]
            subprocess.run(
                list(map(str, command)), check=True, env={"PATH": "/usr/bin:/bin", "MPICH_CC": "cc"}
            )

    def ours(self, *options: str) -> Words:
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        return ["./sextant-record", "-o", "out", *options, "--"]

    def prmon(self, *options: str) -> Words:
        return [self.peers / "bin/prmon", "--interval", "1", *options, "--"]

    def run(self, command: Words) -> list[dict[str, float]]:
        """What the program says of itself, a line each."""
        done = subprocess.run(
            list(map(str, command)), capture_output=True, text=True, check=True, **self.user
        )
        lines = [line for line in (done.stdout + done.stderr).splitlines() if line.startswith("truth")]
        return [
            {name: float(value) for name, value in re.findall(r"(\w+)>?=([\d.]+)", line)} for line in lines
        ]

    def writers(self) -> Any:
        return writers_in(self.folder / "out")

    def prmon_summary(self) -> Any:
        return json.loads((self.folder / "prmon.json").read_text())["Max"]


def monitor_folders(pid: int) -> list[Path]:
    """In /proc: the monitor's own processes, and not the command's."""
    folder = Path(f"/proc/{pid}")
    if not (folder / "comm").read_text().startswith(("sextant", "prmon")):
        return []
    children = (folder / f"task/{pid}/children").read_text().split()
    return [folder, *(one for child in children for one in monitor_folders(int(child)))]


def monitor_cpu_ms(pid: int) -> float:
    files = [file for folder in monitor_folders(pid) for file in folder.glob("task/*/schedstat")]
    return sum(int(file.read_text().split()[0]) for file in files) / 1e6


def watch_monitor(lab: Lab, monitor: Words, kind: str) -> tuple[float, float]:
    """Its CPU milliseconds a second beside 64 processes once they have started, and its peak MiB."""
    command = [*monitor, "./tree", kind, 64, 100]
    with subprocess.Popen(list(map(str, command)), process_group=0, **lab.user) as run:
        time.sleep(2.5)
        before = monitor_cpu_ms(run.pid)
        time.sleep(WINDOW_S)
        used = monitor_cpu_ms(run.pid) - before
        statuses = "".join((folder / "status").read_text() for folder in monitor_folders(run.pid))
        os.killpg(run.pid, signal.SIGKILL)
    return used / WINDOW_S, sum(map(int, re.findall(r"VmHWM:\s+(\d+)", statuses))) / 1024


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
            "3x",
            ours < peer / 3,
        )
        share, default_mib = watch_monitor(lab, lab.ours(), kind)
        bench.row("The same, by default", f"{share / 10:.2f}% of a core", "", "", "under 0.5%", share < 5)
        sizes += [our_mib, default_mib]
    ours = watch_monitor(lab, lab.ours("--interval", "1"), "spin")[0]
    peer = watch_monitor(lab, lab.prmon("--fast-memmon"), "spin")[0]
    work = "CPU for one sample of 64 busy processes"
    bench.row(work, f"{ours:.2f} ms", f"prmon, fast mode {peer:.2f} ms", f"{peer / ours:.3g}x", "", None)
    bench.row(
        "The recorder's memory",
        f"{max(sizes):.1f} MiB",
        f"prmon {peer_mib:.1f} MiB",
        "",
        "under 8 MiB",
        max(sizes) < 8,
    )


def measure_slowdown(bench: Bench, lab: Lab) -> None:
    mpirun: Words = ["mpirun", "-n", 2, "--oversubscribe"]
    cases: list[tuple[str, Words, Words]] = [
        ("a compute-bound program", [], ["./compute", 20, 50_000_000, 1]),
        ("an MPI program", mpirun, ["./open_mpi", 2000, 500_000, 1]),
    ]
    for work, launcher, program in cases:
        # They take turns, and the fastest of each is the least disturbed by anything else.
        rounds = [
            [
                lab.run([*launcher, *monitor, *program])[0]["wall_s"]
                for monitor in ([], lab.ours(), lab.prmon())
            ]
            for _ in range(7)
        ]
        plain, ours, peer = (min(times) for times in zip(*rounds, strict=True))
        noise = statistics.median(times[0] for times in rounds) / plain - 1
        result = f"unrecorded runs differ by {noise:.1%}"
        bench.row(
            f"Slowdown of {work}",
            f"{ours / plain - 1:+.1%}",
            f"prmon {peer / plain - 1:+.1%}",
            result,
            "under 1%",
            ours < 1.01 * plain,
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
        error_row(bench, f"CPU time of 100 {work}", "s", figures, 0.02)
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
        ("MPICH", [lab.peers / "bin/mpirun"], "./mpich", 10),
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
        "slowdown": measure_slowdown,
    }
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="sextant-bench-") as folder:
        lab = Lab(bench, Path(folder))
        for name, measure in sections.items():
            if bench.wants(name):
                measure(bench, lab)
    bench.finish()


if __name__ == "__main__":
    main()
