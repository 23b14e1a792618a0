"""The peer for event files: sizes and key checks with h5py and NumPy, with no loop over rows."""

import json
import sys

import h5py
import numpy as np
from numpy.typing import NDArray


def packed(ids: NDArray[np.int32]) -> NDArray[np.int64]:
    """Run, subrun and event in one number. That they fit is assumed, which favours this script."""
    return ids[:, 0].astype(np.int64) << 44 | ids[:, 1].astype(np.int64) << 26 | ids[:, 2]


def main(path: str) -> None:
    with h5py.File(path) as file:
        events = packed(file["event_table/event_id"][:])
        order = np.argsort(events, kind="stable")
        ascending = events[order]
        faults = np.count_nonzero(ascending[1:] == ascending[:-1])
        sizes = np.zeros(len(events), np.int64)
        for name, table in file.items():
            ids = packed(table["event_id"][:])
            # Only the first row of each run of equal IDs is looked up.
            starts = np.flatnonzero(np.concatenate(([True], ids[1:] != ids[:-1])))
            lengths = np.diff(starts, append=len(ids))
            place = np.searchsorted(ascending, ids[starts], side="right") - 1
            known = ascending[place] == ids[starts]
            index = order[place]
            counts = np.bincount(index[known], lengths[known], len(events)).astype(np.int64)
            present = np.flatnonzero(counts)
            columns = [column for key, column in table.items() if not key.startswith("event_id")]

            faults += np.count_nonzero(~known) + np.count_nonzero(np.diff(index[known]) < 0)
            faults += np.count_nonzero(table["event_id.seq"][:, 0] != np.repeat(index, lengths))
            faults += not np.array_equal(
                table["event_id.seq_cnt"][:], np.column_stack((present, counts[present]))
            )
            faults += sum(len(column) != len(ids) for column in columns)
            if name != "event_table":
                sizes += counts * sum(column.dtype.itemsize * column.shape[1] for column in columns)
    sizes = sizes[sizes > 0]
    figures = {
        "min": sizes.min(),
        "median": np.median(sizes),
        "max": sizes.max(),
        "sum": sizes.sum(),
        "faults": faults,
    }
    print(json.dumps({name: float(value) for name, value in figures.items()}))


if __name__ == "__main__":
    main(sys.argv[1])
