"""Small synthetic node-step files, for layouts and faults that the real ones lack."""

from pathlib import Path

import h5py
import numpy as np

START = 1_700_000_000


def table(times, order="<", start=START, **columns):
    """Rows at these seconds after `start`. Columns with any float are float64, the rest uint64."""
    columns = {"ElapsedTime": times, "EpochTime": [start + time for time in times], **columns}
    kinds = [
        (name, order + ("f8" if float in map(type, values) else "u8")) for name, values in columns.items()
    ]
    return np.array(list(zip(*columns.values(), strict=True)), dtype=kinds)


def write_node_step(path, tables, **attributes):
    path = Path(path)
    node = path.stem.split("_", 2)[2]
    with h5py.File(path, "w") as file:
        group = file.create_group(node)
        group.attrs["Node Name"] = np.array([node.encode()])
        for name, value in attributes.items():
            group.attrs[name] = np.array([value], dtype="i4")
        for name, rows in tables.items():
            group.create_dataset(name, data=rows, chunks=(10,), maxshape=(None,), compression=0)
    return path
