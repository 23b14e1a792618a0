"""Where the recorder and its peers are run as an ordinary user, and how their own use is measured."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness import Bench

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests/commands"))
from journal_codec import writers_in  # type: ignore[import-not-found]  # noqa: E402

NOBODY = 65534
Words = Sequence[str | int | Path]


class Lab:
    """A folder that an ordinary user can reach, with the recorder, the peers and the programs."""

    def __init__(
        self, bench: Bench, folder: Path, from_conda: Sequence[str], from_debian: Sequence[str] = ()
    ) -> None:
        self.folder = folder
        self.user: dict[str, Any] = {}
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
            self.user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        self.user |= {
            "cwd": folder,
            "env": {"PATH": "/usr/bin:/bin", "HOME": str(folder), "OMP_NUM_THREADS": "1"},
        }
        for name in ("sextant-record", "sextant-stacks"):
            shutil.copy(bench.bin / name, folder)
        self.peers = folder / "peers"
        create = ["micromamba", "create", "-yq", "--override-channels", "-c", "conda-forge", "-p"]
        subprocess.run([*create, self.peers, *from_conda], check=True, stdout=sys.stderr)
        subprocess.run(
            [ROOT / "scripts/apt-install.sh", "gcc", "openmpi-bin", "libopenmpi-dev", *from_debian],
            stdout=sys.stderr,
        )

    def build(self, name: str, source: Path, compiler: Words) -> None:
        command = [*compiler, "-O2", source, "-o", self.folder / name]
        settings = {"PATH": "/usr/bin:/bin", "MPICH_CC": "cc"}
        subprocess.run(list(map(str, command)), check=True, env=settings, cwd=self.folder)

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
    if not (folder / "comm").read_text().startswith(("sextant", "prmon", "py-spy")):
        return []
    children = (folder / f"task/{pid}/children").read_text().split()
    return [folder, *(one for child in children for one in monitor_folders(int(child)))]


def monitor_cpu_ms(pid: int) -> float:
    files = [file for folder in monitor_folders(pid) for file in folder.glob("task/*/schedstat")]
    return sum(int(file.read_text().split()[0]) for file in files) / 1e6


def monitor_mib(pid: int, label: str) -> float:
    """The sum of its processes' VmHWM or VmRSS, in which a library that they share counts for each."""
    statuses = "".join((folder / "status").read_text() for folder in monitor_folders(pid))
    return sum(map(int, re.findall(rf"{label}:\s+(\d+)", statuses))) / 1024
