"""`sextant stat` on files written here with h5py."""

import fcntl
import json
import os
import resource
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import DATA, sextant, sextant_csv, sextant_json

INPUTS = DATA / "event-files/inputs"
ROWS = [0, 0, 0, 2, 3, 3]  # The event of each hit, of five events.


def write_events(events=(10, 11, 12, 13, 14), dtype="i4", **hit_columns):
    with h5py.File("events.h5", "w") as file:
        file["event_table/event_id"] = np.array(events, dtype)[:, None]
        file["hits/charge"] = np.zeros((len(ROWS), 2), "f4")
        for name, values in hit_columns.items():
            file["hits/event_id" + ("" if name == "ids" else f".{name}")] = np.array(values, dtype)
    return "events.h5"


def findings_of(*arguments):
    return [
        (f["code"], f["table"], f["count"], f["first_row"])
        for f in sextant_json("stat", *arguments, status=3)["findings"]
    ]


@pytest.mark.parametrize("dtype", ["i1", "u2", ">i4", "u4", "u8"])
@pytest.mark.parametrize(
    "source", [{"ids": [10 + e for e in ROWS]}, {"seq": ROWS}, {"seq_cnt": [[0, 3], [2, 1], [3, 2]]}]
)
def test_event_sizes_come_from_whichever_key_exists(source, dtype):
    rows = sextant_json("stat", write_events(dtype=dtype, **source), "--events")
    assert [(row["id"], row["bytes"], row["missing_from"]) for row in rows] == [
        ("10", 24, None),
        ("11", 0, "hits"),
        ("12", 8, None),
        ("13", 16, None),
        ("14", 0, "hits"),
    ]


@pytest.mark.parametrize(
    ("columns", "finding"),
    [
        ({"ids": [10, 10, 99, 98, 13, 13]}, ("orphan_rows", "hits", 2, 2)),
        ({"ids": [10, 12, 11, 13, 10, 14]}, ("unsorted_rows", "hits", 2, 2)),
        ({"ids": [10, 10, 10, 12]}, ("unequal_columns", "hits", 1, 4)),
        ({"ids": [10, 10, 10, 12, 13, 13], "seq": [0, 0, 0, 1, 3, 3]}, ("wrong_keys", "hits", 1, 3)),
        ({"ids": [10, 10, 10, 12, 13, 13], "seq": [0, 0, 0, 2]}, ("wrong_keys", "hits", 2, 4)),
        ({"ids": [10, 10, 10, 12, 13, 13], "seq_cnt": [[0, 3], [2, 1]]}, ("wrong_keys", "hits", 1, 2)),
        ({"seq": [0, 0, 0, 2, 5, -1]}, ("wrong_keys", "hits", 2, 4)),
        ({"seq": [0, 0, 2, 1, 3, 3]}, ("unsorted_rows", "hits", 1, 3)),
        ({"seq_cnt": [[0, 3], [7, 3]]}, ("wrong_keys", "hits", 1, 1)),
        ({"seq_cnt": [[0, 3], [1, 2]]}, ("wrong_keys", "hits", 1, 2)),
        ({"seq_cnt": [0, 3, 1]}, ("wrong_keys", "hits", 3, 0)),
    ],
)
def test_each_fault_has_its_table_count_and_first_row(columns, finding):
    assert findings_of(write_events(**columns)) == [finding]


def test_a_repeated_id_is_reported_at_its_second_row():
    assert ("duplicate_ids", "event_table", 2, 2) in findings_of(write_events(events=(10, 11, 11, 13, 13)))


def test_trusted_keys_are_believed_and_ids_win_otherwise():
    path = write_events(ids=[10] * 6, seq_cnt=[[1, 2], [2, 4]])
    assert sextant_json("stat", path, status=3)["events"]["bytes"]["max"] == 48
    assert sextant_json("stat", path, "--trust-keys")["events"]["bytes"]["max"] == 32


@pytest.mark.parametrize("ascending", [True, False])
def test_long_columns_stream_across_unequal_chunks(ascending):
    random = np.random.default_rng(4)
    ids = np.stack([np.full(30_000, 7), np.arange(30_000) // 900, np.arange(30_000) % 900], axis=1)
    ids = ids if ascending else random.permutation(ids)
    counts = random.poisson(9, len(ids)) * (np.arange(len(ids)) % 200 < 150)
    with h5py.File("nova.h5", "w") as file:
        for part, name in enumerate(("run", "subrun", "evt")):
            file[f"spill/{name}"] = ids[:, part : part + 1].astype("u4")
            values = np.repeat(ids[:, part], counts)[:, None].astype("u4")
            file.create_dataset(
                f"slices/{name}", data=values, chunks=(1001 * (part + 1), 1), compression=1, shuffle=True
            )
    assert [int(row["bytes"]) for row in sextant_csv("stat", "nova.h5", "--events")] == list(counts * 8)


def test_any_columns_can_be_named_as_the_id():
    with h5py.File("own.h5", "w") as file:
        file["data/shots/day"], file["data/shots/number"] = [1, 1, 2], [5, 6, 5]
        file["data/pulses/day"], file["data/pulses/number"] = [1, 2, 2], [5, 5, 5]
    rows = sextant_json("stat", "own.h5", "--events", "-e", "data/shots/day,data/shots/number")
    assert [(row["id"], row["bytes"]) for row in rows] == [("1/5", 8), ("1/6", 0), ("2/5", 16)]
    assert "own.h5: /data/shots/hour" in sextant("stat", "own.h5", "-e", "data/shots/hour", status=1).stderr
    assert "-e" in sextant("stat", "own.h5", "--partition", 2, status=1).stderr


def test_partition_is_shown_beside_the_even_split():
    partition = sextant_json("stat", write_events(seq=ROWS), "--partition", 2)["partition"]
    assert [(rank["first_event"], rank["bytes"]) for rank in partition["ranks"]] == [(0, 24), (1, 24)]
    assert partition["imbalance"] == 1
    assert partition["even_split"]["imbalance"] == pytest.approx(32 / 24)
    assert [row["bytes"] for row in sextant_csv("stat", "events.h5", "--partition", 2)] == ["24", "24"]


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_cycles_end_and_missing_targets_are_named(libver):
    with h5py.File("b.h5", "w", libver=libver) as other:
        other["x/values"] = np.zeros(5, "u1")
        other["x/back"] = h5py.ExternalLink("a.h5", "/")
    with h5py.File("a.h5", "w", libver=libver) as file:
        file["g/values"] = np.zeros(7, "u1")
        file["g/up"] = file["/"]
        file["self"] = h5py.SoftLink("/self")
        file["there"] = h5py.ExternalLink("/moved/away/b.h5", "/x")
        file["unnamed"] = h5py.ExternalLink("./b.h5", "/nothing")
    stats = sextant_json("stat", "a.h5", status=3)
    assert (stats["groups"], stats["datasets"], stats["logical_bytes"], stats["linked_files"]) == (
        2,
        2,
        12,
        ["b.h5"],
    )
    assert [(f["code"], f["path"]) for f in stats["findings"]] == [
        ("missing_link", "/self"),
        ("missing_link", "/unnamed"),
    ]


def test_more_linked_files_than_descriptors():
    with h5py.File("master.h5", "w") as master:
        for rank in range(100):
            with h5py.File(f"{rank}.h5", "w") as file:
                file["graph/edge_index"] = np.zeros((2, rank), "i8")
            master[f"graph{rank}"] = h5py.ExternalLink(f"{rank}.h5", "/graph")
    stats = sextant_json(
        "stat",
        "master.h5",
        "--threads",
        4,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)),
    )
    assert stats["graphs"]["edges"]["sum"] == sum(range(100))
    assert [graph["name"] for graph in stats["graphs"]["with_empty_edges"]] == ["graph0"]


def test_deep_nesting_and_a_dense_group_of_many_levels():
    with h5py.File("big.h5", "w", libver="latest") as file:
        file["/".join(["d"] * 3000)] = np.zeros(3, "u1")
        wide = file.create_group("wide")
        for index in range(6000):
            wide[f"{index:0120}"] = h5py.SoftLink("/d")
    result = sextant("stat", "big.h5", "-v")
    assert "libhdf5" not in result.stderr
    assert "3,000 groups, 1 dataset" in result.stdout
    assert "6,000 soft links" in result.stdout


def test_datasets_table_and_fallback_to_libhdf5():
    with h5py.File("data.h5", "w", libver=("v110", "v110")) as file:
        file.create_dataset(
            "cube",
            data=np.ones((4, 5, 6), ">f8"),
            chunks=(2, 5, 3),
            maxshape=(None, None, 6),
            compression=4,
            shuffle=True,
        )
        file["one"] = np.uint16(1)
        stored = file["cube"].id.get_storage_size()
    assert [list(row.values())[:8] for row in sextant_csv("stat", "data.h5", "--datasets")] == [
        [
            "/cube",
            "float64 (big-endian)",
            "4x5x6",
            "chunked",
            "2x5x3",
            "shuffle,deflate(4)",
            "960",
            str(stored),
        ],
        ["/one", "uint16", "scalar", "contiguous", "", "", "2", "2"],
    ]
    assert "/cube: read through libhdf5, as it has a chunk index" in sextant("stat", "data.h5", "-v").stderr


@pytest.mark.parametrize(("maxshape", "events"), [(None, 3000), ((None, 1), 140_000)])
def test_paged_chunk_arrays_of_the_latest_format_are_read_directly(maxshape, events):
    ids = np.arange(events, dtype="i4")[:, None]
    with h5py.File("events.h5", "w", libver="latest") as file:
        file["event_table/event_id"] = ids
        file.create_dataset("hits/event_id", data=ids, chunks=(1, 1), maxshape=maxshape)
        charge = file.create_dataset(
            "hits/charge", (events, 1), "f4", chunks=(1, 1), maxshape=maxshape, compression=1
        )
        charge[-70:] = 1
        stored = 8 * events + charge.id.get_storage_size()
    result = sextant("stat", "events.h5", "-v", "--format", "json")
    assert "libhdf5" not in result.stderr
    stats = json.loads(result.stdout)
    assert (stats["stored_bytes"], stats["events"]["non_empty"]) == (stored, events)


def test_sizes_need_no_filter_plugin_though_text_does():
    with h5py.File("data.h5", "w") as file:
        file.create_dataset("numbers", data=np.zeros(100), compression="lzf")
        file.create_dataset("words", data=["word"] * 100, compression="lzf", shuffle=True)
    stats = sextant_json("stat", "data.h5", status=3, env={"HDF5_PLUGIN_PRELOAD": "::"})
    assert (stats["datasets"], stats["logical_bytes"]) == (2, 1600)
    assert [finding["path"] for finding in stats["findings"]] == ["/words"]


def test_tree_puts_the_largest_first():
    with h5py.File("data.h5", "w") as file:
        for path, size in {"a/x": 1, "a/y": 5, "b": 4, "c/d/z": 9}.items():
            file[path] = np.zeros(size, "u1")
    assert [(row["path"], row["stored_bytes"]) for row in sextant_json("stat", "data.h5", "--tree")] == [
        ("/", 19),
        ("/c", 9),
        ("/c/d", 9),
        ("/c/d/z", 9),
        ("/a", 6),
        ("/a/y", 5),
        ("/a/x", 1),
        ("/b", 4),
    ]


def test_wasteful_chunking_is_advice_and_not_a_fault():
    noise = np.random.default_rng(1).integers(0, 256, 200_000, "u1")
    with h5py.File("data.h5", "w") as file:
        file.create_dataset("tiny_chunks", data=noise, chunks=(100,))
        file.create_dataset(
            "oversized_chunks", data=noise[:10], chunks=(1 << 20,), maxshape=(None,), compression=1
        )
        file.create_dataset("chunked_small_data", data=noise[:10], compression=1)
        file.create_dataset("useless_filters", data=noise, chunks=(100_000,), compression=6)
        file.create_dataset("sound", data=noise % 4, chunks=(100_000,), compression=6)
    advice = sextant_json("stat", "data.h5")["advice"]
    assert [(each["example"], each["datasets"]) for each in advice] == [
        (f"/{each['code']}", 1) for each in advice
    ]
    assert len(advice) == 4


def test_outliers_and_a_scalar_edge_array_in_compounds():
    with h5py.File("graphs.h5", "w") as file:
        for index, hits in enumerate([10, 11, 12, 13, 14, 15, 16, 17, 500]):
            edges = ("hit_to_hit/edge_index", "i8", (2, hits) if index else ())
            file[f"dataset/g{index}"] = np.zeros((), [("hit/x", "f4", (hits, 2)), edges])
    graphs = sextant_json("stat", "graphs.h5")["graphs"]
    assert [graph["name"] for graph in graphs["outliers"]] == ["dataset/g8"]
    assert [(g["name"], g["empty_edge_arrays"]) for g in graphs["with_empty_edges"]] == [
        ("dataset/g0", "hit_to_hit/edge_index")
    ]


def test_a_damaged_object_is_named_and_the_rest_is_counted():
    with h5py.File("data.h5", "w", libver="latest") as file:
        file["bad"], file["good"] = np.zeros(3, "u1"), np.zeros(4, "u1")
        address = h5py.h5o.get_info(file["bad"].id).addr
    content = bytearray(Path("data.h5").read_bytes())
    content[address + 30] ^= 1
    Path("data.h5").write_bytes(content)
    result = sextant("stat", "data.h5", "-v", status=3)
    assert "data.h5: /bad: its object header fails its checksum" in result.stderr
    assert "libhdf5" not in result.stderr
    assert "Logical  4 B" in result.stdout


def test_a_declared_size_that_the_file_cannot_hold_is_refused():
    with h5py.File("events.h5", "w") as file:
        file["event_table/event_id"] = [1]
        file.create_dataset("hits/event_id", shape=(1 << 50,), dtype="i4", chunks=(1024,))
    assert "/hits/event_id: declares 4.00 PiB" in sextant("stat", "events.h5", status=3).stderr


def test_a_locked_file_a_pipe_and_a_packed_file_each_say_so():
    with open(write_events()) as writer:
        fcntl.flock(writer, fcntl.LOCK_EX)
        assert "still writing" in sextant("stat", "events.h5", status=1).stderr
    os.mkfifo("pipe")
    assert "pipe or device" in sextant("stat", "pipe", status=1).stderr
    assert "unpack it" in sextant("stat", INPUTS / "ub_raw.h5.gz", status=1).stderr


def test_several_files_go_on_past_a_bad_one_and_nothing_is_written():
    paths = [INPUTS / name for name in ("median_odd.h5", "not_hdf5.h5", "median_even.h5")]
    assert [each["group_bytes"]["median"] for each in sextant_json("stat", *paths, status=3)] == [30, 25]
    assert [row["groups"] for row in sextant_csv("stat", *paths, status=3)] == ["5", "4"]
    assert list(Path().iterdir()) == []


def test_names_cannot_control_the_terminal():
    with h5py.File("data.h5", "w") as file:
        file.create_dataset("\x1b[2J/edge_index\x1b[2J", data=np.zeros((2, 0)))
        file.create_dataset("\x1b[2J/x", data=np.zeros(4), compression=1)
        file["\x1b[3J"] = h5py.SoftLink("/\x1b[4J")
    for arguments in (["stat"], ["stat", "--tree"], ["nu_stat", "-v"]):
        result = sextant(*arguments, "data.h5", status=(1, 3), env={"LC_ALL": "C"})
        assert "\\x1b[2J" in result.stdout
        assert "\x1b" not in result.stdout + result.stderr


def test_text_report_draws_the_histogram():
    text = sextant("stat", INPUTS / "median_odd.h5", env={"LC_ALL": "C"}).stdout
    assert "min 10 B, median 30 B, max 50 B" in text
    assert [line.split()[-2] for line in text.splitlines() if line.endswith("#")] == ["1", "2", "1", "1"]


@pytest.mark.parametrize("link", ["soft", "hard"])
@pytest.mark.parametrize("column", ["charge", "event_id"])
def test_a_second_name_for_a_column_adds_no_bytes(link, column):
    path = write_events(ids=[[10 + row] for row in ROWS])
    with h5py.File(path, "a") as file:
        file["hits/again"] = h5py.SoftLink(f"/hits/{column}") if link == "soft" else file[f"hits/{column}"]
    assert sextant_json("stat", path)["events"]["bytes"]["sum"] == len(ROWS) * 2 * 4
