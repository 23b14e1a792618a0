"""Looks at job files with h5py and Slurm's sh5util, as judges of what Sextant writes."""

import csv
import shutil
import subprocess
from pathlib import Path

import h5py

from harness import DATA, environment, need_tool, sextant

SLURM = DATA / "slurm-22.05"
LEGACY = DATA / "slurm-legacy-profile"
STEP_GROUPS = {"4294967292": "-4", "4294967290": "-6"}


def copy_job(job, source=SLURM / "profile", user="alice"):
    """Copies a job's node-step files into profile/USER, and returns their paths."""
    folder = Path("profile") / user
    folder.mkdir(parents=True, exist_ok=True)
    return [Path(shutil.copyfile(path, folder / path.name)) for path in sorted(source.glob(f"*/{job}_*.h5"))]


def content(group):
    """Every attribute, type and value below a group."""
    found = {"@" + name: (value.dtype.str, value.tolist()) for name, value in group.attrs.items()}
    for name, member in group.items():
        is_group = isinstance(member, h5py.Group)
        found[name] = content(member) if is_group else (member.dtype.descr, member[()].tobytes())
    return found


def nodes_of_sources(paths):
    nodes = {}
    for path in paths:
        _, step, node = path.name.removesuffix(".h5").split("_", 2)
        with h5py.File(path) as file:
            nodes[STEP_GROUPS.get(step, step), node] = content(file[node])
    return nodes


def nodes_of_job(path):
    """Also checks the counts of steps and nodes."""
    with h5py.File(path) as file:
        assert file.attrs["Number of Steps"].tolist() == [len(file["Steps"])]
        nodes = {}
        for name, step in file["Steps"].items():
            assert step.attrs["Number of Nodes"].tolist() == [len(step["Nodes"])]
            nodes |= {(name, node): content(group) for node, group in step["Nodes"].items()}
        return nodes


def sh5util(*arguments, **options):
    return sextant("sh5util", *arguments, **options)


def original_extract(job_file, *arguments):
    """The CSV that Slurm's own sh5util -E gives."""
    conf = Path("slurm.conf").resolve()
    conf.write_text("ClusterName=test\nSlurmctldHost=localhost\nNodeName=n1\nPartitionName=p Nodes=n1\n")
    command = [
        need_tool("sh5util"),
        "-E",
        "-j",
        "1",
        "-p",
        ".",
        "-i",
        job_file,
        "-o",
        "original.csv",
        *arguments,
    ]
    subprocess.run(command, env=environment(SLURM_CONF=str(conf)), check=True, capture_output=True)
    return Path("original.csv").read_text()


def read_manifest(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def read_rows(path="out.csv"):
    return [line.split(",") for line in Path(path).read_text().splitlines()]


def read_records(path="out.csv"):
    header, *rows = read_rows(path)
    return [dict(zip(header, row, strict=True)) for row in rows if row != header]
