"""Inputs large enough for each threaded path to share them out. Under TSan, these show it has no race."""

import sqlite3
from itertools import product

import h5py
import numpy as np
import pytest

from harness import DATA, sextant
from job_files import nodes_of_job, nodes_of_sources
from made_profiles import table, write_node_step

JOBS = 70_000


def write_log(path):
    lines = [line.split(" ", 1) for line in (DATA / "slurm-filetxt/logs/basic.log").read_text().splitlines()]
    path.write_text(
        "".join(f"{int(job) + 10 * copy} {rest}\n" for copy in range(1500) for job, rest in lines)
    )


def write_graphs_and_events(path):
    with h5py.File(path, "w") as file:
        for index in range(1500):
            file[f"graphs/g{index}/edge_index"] = np.zeros((2, index % 7), "i8")
        file["spill/evt"] = np.arange(5000)[:, None]
        for index in range(6):
            file[f"table{index}/evt"] = np.repeat(np.arange(5000), index + 1)[:, None]
            file[f"table{index}/energy"] = np.zeros((5000 * (index + 1), 2))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    rows = (
        f"{job}|u{job % 50}|COMPLETED|{job % 999}|{1 + job % 8}|00:{job % 60:02}\n" for job in range(1, JOBS)
    )
    (folder / "dump.txt").write_text("JobID|User|State|ElapsedRaw|AllocCPUS|TotalCPU\n" + "".join(rows))
    write_log(folder / "accounting.log")
    write_graphs_and_events(folder / "data.h5")
    (folder / "profile").mkdir()
    samples = table(list(range(1500)), RSS=list(range(1500)), CPUTime=[1.0] * 1500)
    for node in range(20):
        write_node_step(
            folder / f"profile/7_0_n{node}.h5", {f"Tasks/{2 * node + at}": samples for at in (0, 1)}
        )
    sextant("merge", 7, "-p", folder / "profile", "-o", folder / "job_7.h5", "--threads", 1)
    return folder


OF_RECORDS = [
    "jobs dump.txt --fields id,core_hours",
    "usage dump.txt",
    "jobs accounting.log --steps --fields id,step,cpu_s",
]
OF_HDF5 = [
    "extract profile",
    "extract job_7.h5",
    "extract job_7.h5 --level totals",
    "extract job_7.h5 --item RSS",
    "job job_7.h5",
    "stat data.h5 --graphs",
    "stat data.h5 --events",
]


@pytest.mark.parametrize(
    ("command", "backend"), [*product(OF_RECORDS + OF_HDF5, ["auto"]), *product(OF_HDF5, ["library"])]
)
def test_the_result_does_not_depend_on_the_number_of_threads(inputs, command, backend):
    options = {"cwd": inputs, "env": {"SEXTANT_HDF5": backend}, "status": (0, 3)}
    alone, shared = (sextant(*command.split(), "--format", "csv", "--threads", n, **options) for n in (1, 4))
    assert alone.stdout.count("\n") > 1
    assert (shared.stdout, shared.stderr) == (alone.stdout, alone.stderr)


@pytest.mark.parametrize("flags", [[], ["--compress"]])
def test_a_merge_on_several_threads_copies_every_node(inputs, flags):
    sextant("merge", 7, "-p", inputs / "profile", "--threads", 4, *flags)
    assert nodes_of_job("job_7.h5") == nodes_of_sources(sorted((inputs / "profile").iterdir()))


def test_an_export_does_not_depend_on_the_number_of_threads():
    slurm = DATA / "slurm-22.05"
    dumps = []
    for threads in (1, 4):
        output = f"{threads}.sqlite"
        records = slurm / "accounting/parsable2-all.txt"
        sextant("export", slurm / "merged", records, "-o", output, "--threads", threads, status=(0, 3))
        dumps.append(list(sqlite3.connect(output).iterdump()))
    assert len(dumps[0]) > 1000
    assert dumps[0] == dumps[1]
