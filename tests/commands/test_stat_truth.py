"""`sextant stat` against answers that were computed with h5py, on both HDF5 back ends."""

from collections import Counter

import pytest

from event_files import TRUTHS
from harness import sextant, sextant_csv, sextant_json

READABLE = [name for name, truth in TRUTHS.items() if "error" not in truth]


def assert_summary(ours, truth):
    assert [ours[key] for key in ("min", "median", "max", "sum")] == [
        truth[key] for key in ("min", "median", "max", "sum")
    ]
    assert sum(ours["histogram"]["counts"]) == truth["n"]


def expected_findings(truth):
    """(code, path) with the count, or None where the truth says only that there is a fault."""
    expected = {("missing_link", path): 1 for path in truth["links"]["dangling"]}
    if "events" not in truth:
        return expected
    events = truth["events"]
    base = events["id_dataset"].rsplit("/", 1)[1]
    expected["duplicate_ids", events["id_dataset"]] = events["duplicate_ids"]
    for name, table in events["tables"].items():
        if "rows" in table:
            expected["orphan_rows", f"/{name}"] = table["orphan_rows"]
            expected["unsorted_rows", f"/{name}"] = 0 if table["in_event_order"] else None
            expected["unequal_columns", f"/{name}"] = len(table["ragged_columns"])
            expected["wrong_keys", f"/{name}/{base}.seq"] = table["seq_wrong_rows"] or 0
            expected["wrong_keys", f"/{name}/{base}.seq_cnt"] = (
                None if table["seq_cnt_correct"] is False else 0
            )
    return {key: count for key, count in expected.items() if count != 0}


def assert_events(ours, truth):
    assert [ours[key] for key in ("id_dataset", "count", "non_empty")] == [
        truth[key] for key in ("id_dataset", "count", "non_empty")
    ]
    assert_summary(ours["bytes"], truth["bytes_non_empty"])
    assert [(e["index"], e["id"], e["bytes"]) for e in ours["largest"]] == [
        (e["index"], "/".join(map(str, e["id"])), e["bytes"]) for e in truth["largest"] if e["bytes"]
    ]
    assert [table["name"] for table in ours["tables"]] == list(truth["tables"])
    for table in ours["tables"]:
        known = truth["tables"][table["name"]]
        assert table["events_with_rows"] == known.get("events_with_rows")
        if "rows" in known:
            assert (table["rows"], table["row_bytes"]) == (known["rows"], known["row_bytes"])
            assert table["events_lacking"] == truth["count"] - known["events_with_rows"]


@pytest.mark.parametrize("backend", ["auto", "library"])
@pytest.mark.parametrize("name", READABLE)
def test_figures_and_findings_equal_the_truth(event_inputs, name, backend):
    truth = TRUTHS[name]
    findings = expected_findings(truth)
    ours = sextant_json(
        "stat", event_inputs / f"{name}.h5", env={"SEXTANT_HDF5": backend}, status=3 if findings else 0
    )

    for key in ("file_bytes", "root_groups", "datasets", "logical_bytes", "stored_bytes"):
        assert ours[key] == truth[key], key
    assert ours["groups"] == truth["all_groups"]
    assert ours["file_with_links_bytes"] == truth["file_bytes_with_external"]
    assert sorted(ours["linked_files"]) == [str(event_inputs / other) for other in truth["external_files"]]
    for key, listed in (
        ("soft_links", "soft"),
        ("repeated_links", "repeated_hard"),
        ("named_types", "named_types"),
    ):
        assert ours[key] == len(truth["links"][listed])
    text = truth.get("vlen", {"elements": 0, "payload_bytes": 0})
    assert (ours["strings"], ours["text_bytes"]) == (text["elements"], text["payload_bytes"])
    assert_summary(ours["group_bytes"], truth["group_bytes"])

    found = {(finding["code"], finding["path"]): finding["count"] for finding in ours["findings"]}
    assert found.keys() == findings.keys()
    assert all(count in (None, found[key]) for key, count in findings.items())
    assert (ours["events"] is not None, ours["graphs"] is not None) == ("events" in truth, "graphs" in truth)
    if "events" in truth:
        assert_events(ours["events"], truth["events"])
    if "graphs" in truth:
        assert ours["graphs"]["count"] == len(truth["graphs"])
        for figure in ("bytes", "edges", "hits"):
            assert_summary(ours["graphs"][figure], truth[f"graph_{figure}"])


@pytest.mark.parametrize("name", READABLE)
def test_tables_equal_the_truth(event_inputs, name):
    truth = TRUTHS[name]
    path = event_inputs / f"{name}.h5"
    groups = sextant_csv("stat", path, "--depth", 1, status=(0, 3))[1:]
    assert {
        row["path"][1:]: {key: int(row[key]) for key in ("datasets", "logical_bytes", "stored_bytes")}
        for row in groups
        if row["kind"] == "group"
    } == truth["groups"]
    if "events" in truth:
        sizes = Counter(int(row["bytes"]) for row in sextant_csv("stat", path, "--events", status=(0, 3)))
        assert [[size, count] for size, count in sorted(sizes.items()) if size] == truth["events"][
            "size_counts"
        ]
    if "graphs" in truth:
        graphs = {row["name"]: row for row in sextant_json("stat", path, "--graphs")}
        assert graphs.keys() == truth["graphs"].keys()
        for graph, known in truth["graphs"].items():
            assert all(
                (graphs[graph][key] or 0) == known[key] for key in ("bytes", "edges", "hits", "label_rows")
            )
            empty = {array for array, edges in known["edges_by_name"].items() if edges == 0}
            assert set(filter(None, (graphs[graph]["empty_edge_arrays"] or "").split(","))) == empty


@pytest.mark.parametrize("name", sorted(TRUTHS.keys() - READABLE))
def test_unreadable_file_is_named(event_inputs, name):
    result = sextant("stat", event_inputs / f"{name}.h5", status=1)
    assert f"{name}.h5: " in result.stderr
    assert result.stdout == ""


def test_the_wrong_keys_in_upstreams_example_are_found(shared, event_inputs):
    findings = sextant_json("stat", event_inputs / "nova_upstream_concat.h5", status=3)["findings"]
    assert [(f["code"], f["count"]) for f in findings if f["table"] == "spill"] == [("wrong_keys", 86)]
