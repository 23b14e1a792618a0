"""Writes the small files in hdf5/, which between them hold every structure that the direct reader knows."""

from pathlib import Path

import h5py
import numpy as np

for name, libver in (("earliest", "earliest"), ("latest", ("v110", "v110"))):
    with h5py.File(Path(__file__).with_name("hdf5") / f"{name}.h5", "w", libver=libver) as file:
        old = libver == "earliest"
        file.attrs.update({"count": 7, "fixed": np.bytes_("node01"), "text": "variable", "list": [1.5, 2.5]})
        file["type"] = np.dtype([("time", ">u8"), ("flag", "?"), ("grid", "f4", (2, 3)), ("name", "S5")])
        group = file.create_group("group")
        group.create_dataset("named", (2,), file["type"])[0] = (1, True, np.ones((2, 3)), b"abc")
        group.create_dataset(
            "stored", data=np.arange(70, dtype="u1"), chunks=(1 if old else 70,), compression=0
        )
        cube = np.arange(30, dtype="i4").reshape(3, 5, 2)
        group.create_dataset("cube", data=cube, chunks=(2, 2, 2), compression=6, shuffle=True)
        group.create_dataset("growing", data=np.arange(30, dtype="i2") * 999, chunks=(1,), maxshape=(None,))
        group.create_dataset("unwritten", (4,), "i2", fillvalue=9)
        group["strings"] = ["one", "three"]
        for number in range(9):
            group[f"soft{number}"] = h5py.SoftLink("/group")
        file["links/loop"] = file["/"]
        file["links/outside"] = h5py.ExternalLink("other.h5", "/there")
