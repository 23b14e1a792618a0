"""Totals of every task table of a merged profile, as a careful h5py user would take them."""

import sys

import h5py

with h5py.File(sys.argv[1]) as file:
    for step_name, step in file["Steps"].items():
        for node_name, node in step["Nodes"].items():
            for rank, table in node["Tasks"].items():
                rows = table[:]
                columns = [rows[name] for name in rows.dtype.names[1:]]
                totals = [f"{c.min()},{c.max()},{c.sum()},{c.mean()}" for c in columns]
                print(step_name, node_name, rank, *totals, sep=",")
