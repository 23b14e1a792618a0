"""`sextant stat` on valid layouts that are easily misjudged, written here with h5py."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import DATA, sextant_json


def write_nova(ids, events, hit_events):
    with h5py.File("nova.h5", "w") as file:
        for table, rows in (("spill", range(len(events))), ("rec.hdr", hit_events)):
            for place, name in enumerate(ids):
                file[f"{table}/{name}"] = np.array([[events[row][place]] for row in rows], "u4")
            file[f"{table}/evt.seq"] = np.array(rows, "i8")[:, None]
    return "nova.h5"


@pytest.mark.parametrize("named", [[], ["-e", "/spill/evt"]])
@pytest.mark.parametrize("extra", [["cycle"], ["batch"], ["cycle", "batch"]])
def test_nova_events_that_differ_only_in_cycle_or_batch(extra, named):
    events = [(1, 1, *[again] * len(extra), evt) for again in (0, 1) for evt in (1, 2, 3)]
    path = write_nova(["run", "subrun", *extra, "evt"], events, sorted([*range(6)] * 2))
    rows = sextant_json("stat", path, "--events", *named)
    assert [row["id"] for row in rows] == ["/".join(map(str, event)) for event in events]
    assert {row["bytes"] for row in rows} == {2 * 4 * (2 + len(extra))}


def test_a_repeat_within_one_cycle_is_still_found():
    path = write_nova(["run", "subrun", "cycle", "evt"], [(1, 1, 0, 7), (1, 1, 1, 7), (1, 1, 1, 7)], [0])
    found = {f["code"]: f["count"] for f in sextant_json("stat", path, status=3)["findings"]}
    assert found["duplicate_ids"] == 1


def test_a_metadata_cache_image():
    report = sextant_json("stat", DATA / "pitfalls/cache-image.h5")
    assert (report["groups"], report["datasets"], report["logical_bytes"]) == (1, 1, 40)


def write_virtual(*sources):
    Path("data").mkdir()
    layout = h5py.VirtualLayout((len(sources), 4), "i4")
    for row, (name, path) in enumerate(sources):
        layout[row] = h5py.VirtualSource(name, path, (4,))
    for name in ("data/here.h5", "data/100%.h5", "data/virtual.h5"):
        with h5py.File(name, "w") as file:
            file["group/rows"] = np.arange(4, dtype="i4")
    with h5py.File("data/virtual.h5", "a") as file:
        file.create_virtual_dataset("frames", layout)
    return "data/virtual.h5"


def test_sources_that_exist_are_no_finding_and_add_no_size():
    names = ["here.h5", ".", "/moved/away/here.h5", "100%%.h5"]
    report = sextant_json("stat", write_virtual(*[(name, "group/rows") for name in names]))
    assert report["findings"] == []
    assert report["file_with_links_bytes"] == report["file_bytes"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (("gone.h5", "rows"), "no file gone.h5"),
        (("here.h5", "other"), "no dataset other in data/here.h5"),
        (("here.h5", "group"), "no dataset group in data/here.h5"),
        ((".", "other"), "no dataset other in data/virtual.h5"),
    ],
)
def test_a_missing_source_is_named(source, cause):
    path = write_virtual(("here.h5", "group/rows"), source, source)
    (finding,) = sextant_json("stat", path, status=3)["findings"]
    assert (finding["code"], finding["path"], finding["count"]) == ("missing_source", "/frames", 1)
    assert cause in finding["message"]


def test_sources_are_looked_for_under_the_prefix_of_libhdf5(monkeypatch):
    path = write_virtual(("far.h5", "group/rows"))
    Path("far").mkdir()
    Path("data/here.h5").rename("far/far.h5")
    sextant_json("stat", path, status=3)
    monkeypatch.setenv("HDF5_VDS_PREFIX", "${ORIGIN}/../far")
    assert sextant_json("stat", path)["findings"] == []


def test_a_missing_file_of_raw_values_is_named():
    with h5py.File("outer.h5", "w") as file:
        file.create_dataset("x", data=np.arange(4), external="values.bin")
    assert sextant_json("stat", "outer.h5")["findings"] == []
    Path("values.bin").unlink()
    assert "no file values.bin" in sextant_json("stat", "outer.h5", status=3)["findings"][0]["message"]


@pytest.mark.parametrize(
    "rows",
    [
        {"hit/x": 10, "hit/x_semantic": 10, "hit/x_filter": 10},
        {"hit/x_filter": 10, "sp/x": 4, "hit/x": 10, "evt/x": 1, "ophits/x": 7},
        {"u/x": 2, "u/x_semantic": 2, "v/x": 3, "y/x_filter": 5, "y/x_semantic": 5, "sp/x": 4},
        {"x_u": 2, "x_v": 3, "x_y": 5, "x_s_u": 2, "x_s_v": 3},
        {"x": 10, "x_semantic": 10},
    ],
)
def test_each_hit_counts_once(rows):
    members = [(name, "f4", (count, 5)) for name, count in rows.items()]
    with h5py.File("graphs.h5", "w") as file:
        file["dataset/r1_sr1_evt1"] = np.zeros((), members)
    assert [graph["hits"] for graph in sextant_json("stat", "graphs.h5", "--graphs")] == [10]
