"""The synthetic profiled jobs of the benchmarks, and Slurm's own sh5util to merge them."""

import getpass
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import Bench

USER = getpass.getuser()
JOB = "1"


@dataclass(frozen=True)
class Shape:
    name: str
    nodes: int
    tasks: int
    samples: int


LONG = Shape("long", 64, 32, 1440)
LONGER = Shape("longer", 64, 32, 14400)
WIDE = Shape("wide", 4096, 4, 20)
TINY = Shape("tiny", 1, 1, 10)


def original_sh5util() -> str:
    return shutil.which("sh5util") or sys.exit("sh5util is missing (Debian: slurm-wlm-hdf5-plugin)")


def slurm_environment(bench: Bench) -> dict[str, str]:
    """The least configuration with which sh5util starts."""
    conf = bench.data / "slurm.conf"
    conf.write_text("ClusterName=bench\nSlurmctldHost=localhost\nNodeName=n1\nPartitionName=p Nodes=n1\n")
    return {"SLURM_CONF": str(conf)}


def node_step_files(bench: Bench, shape: Shape) -> Path:
    """A profile folder that holds the job."""
    sizes = [str(size) for size in (shape.nodes, shape.tasks, shape.samples)]
    return bench.input(
        f"profile-{shape.name}",
        lambda path: subprocess.run([bench.bin / "make_profile", path / USER, JOB, *sizes], check=True),
    )


def merged_file(bench: Bench, shape: Shape) -> Path:
    """The job as Slurm's sh5util merges it."""

    def merge(path: Path) -> None:
        folder = node_step_files(bench, shape)
        command = [original_sh5util(), "-S", "-j", JOB, "-u", USER, "-p", str(folder), "-o", str(path)]
        subprocess.run(command, env=slurm_environment(bench), check=True, capture_output=True)

    return bench.input(f"profile-{shape.name}.h5", merge)
