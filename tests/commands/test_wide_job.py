"""A job with more nodes than a process may have open files."""

import resource

import h5py
import numpy as np

from harness import sextant, sextant_json
from job_files import nodes_of_job, nodes_of_sources
from made_profiles import table, write_node_step

NODES = 300


def few_open_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))


def test_every_node_is_read_merged_and_removed(tmp_path):
    for node in range(NODES):
        write_node_step(f"7_0_n{node}.h5", {f"Tasks/{node}": table([1, 2], CPUTime=[0.0, float(node)])})
    expected = [(f"n{node}", node) for node in range(NODES)]

    def cpu_by_node():
        rows = sextant_json("extract", ".", "--level", "totals", preexec_fn=few_open_files)
        return [(row["node"], row["cpu_s"]) for row in rows]

    assert cpu_by_node() == expected
    sextant("merge", 7, "-p", ".", "--remove", "--threads", 2, preexec_fn=few_open_files)
    assert [path.name for path in tmp_path.iterdir()] == ["job_7.h5"]
    assert cpu_by_node() == expected


def test_nodes_too_large_to_read_ahead_are_merged_in_their_turn():
    paths = [write_node_step(f"7_0_n{node:03}.h5", {f"Tasks/{node}": table([node])}) for node in range(NODES)]
    for node in (3, 4, 5, NODES - 2):
        rows = np.zeros(1_100_000, table([0]).dtype)  # Just over 16 MiB.
        rows["ElapsedTime"] = node + np.arange(len(rows))
        with h5py.File(paths[node], "a") as file:
            file.create_dataset(f"n{node:03}/Energy", data=rows, chunks=(10_000,), maxshape=(None,))
    sextant("merge", 7, "-p", ".", "--threads", 2)
    assert nodes_of_job("job_7.h5") == nodes_of_sources(paths)
