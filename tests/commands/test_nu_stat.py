"""The nu_stat drop-in: equal to the original where that was right, and equal to the truth elsewhere."""

import re
from collections import Counter
from pathlib import Path

import pytest

from event_files import CASES, TRUTHS
from harness import sextant

SAME = [name for name, case in CASES.items() if case["verdict"] in ("ok", "silent")]
REFUSED = {
    "not_hdf5": "not an HDF5 file",
    "truncated": "truncated",
    "missing_file": "No such file",
    "no_arguments": "name an input file",
    "bad_option": "invalid option",
    "width_zero": "whole number above 0",
    "width_negative": "whole number above 0",
    "width_text": "whole number above 0",
    "e_without_group": "GROUP/DATASET",
}


@pytest.fixture(autouse=True)
def _inputs_at_hand(event_inputs, tmp_path):
    for path in event_inputs.iterdir():
        (tmp_path / path.name).symlink_to(path)


def run(name, **options):
    return sextant(*CASES[name]["command"].split(), **options)


def written():
    return {path.name: path.read_text() for path in Path().glob("*.csv")}


@pytest.mark.parametrize("name", SAME)
def test_output_equals_the_original(name):
    result = run(name)
    reference = {path.name: path.read_text() for path in CASES[name]["reference"].iterdir()}
    assert {"stdout.txt": result.stdout, **written()} == reference
    assert ("warning" in result.stderr) == (CASES[name]["verdict"] == "silent")


def expected_range(what, summary):
    keys = {"MAXIMUM": "max", "MINIMUM": "min", "MEDIAN ": "median_high"}
    return {f"{label} {what}": str(summary[key]).replace("None", "undefined") for label, key in keys.items()}


def expected_histogram(values, width):
    bins = Counter(value // width for value in values)
    return "".join(f"{index}, {bins[index]}\n" for index in range(max(bins, default=-1) + 1))


@pytest.mark.parametrize("name", sorted(CASES.keys() - SAME - REFUSED.keys()))
def test_output_is_right_where_the_original_was_not(name):
    truth = TRUTHS[CASES[name]["input"].removesuffix(".h5")]
    flags = dict(re.findall(r" -([ebtd]) (\S+)", CASES[name]["command"]))
    size_width = int(flags.get("b", 100_000))
    lines = {
        "number of HDF5 external links": len(truth["external_files"]),
        "input file size, including links": truth["file_bytes_with_external"],
        "total dataset size": truth["logical_bytes"],
        "number of groups in the file": truth["root_groups"],
        "total number of datasets": truth["datasets"],
        **expected_range("single group data size", truth["group_bytes"]),
    }
    files = {
        "group_size_hist.csv": expected_histogram(
            [g["logical_bytes"] for g in truth["groups"].values()], size_width
        )
    }
    if "graphs" in truth:
        for figure, what, flag in (("edges", "edge", "d"), ("label_rows", "hit ", "t")):
            lines |= expected_range(f"{what} count in a graph", truth[f"graph_{figure}"])
            values = [graph[figure] for graph in truth["graphs"].values()]
            files[f"{what.strip()}_count_hist.csv"] = expected_histogram(values, int(flags.get(flag, 100)))
    if "e" in flags:
        events = truth["events"]
        lines |= {
            "Total number of event IDs": events["count"],
            "Total number of non-empty events": events["non_empty"],
        }
        lines |= expected_range("single event data size", events["bytes_non_empty"])
        files["event_size_hist.csv"] = expected_histogram(
            Counter(dict(events["size_counts"])).elements(), size_width
        )
    if "vlen" in truth:
        lines["variable-length text size"] = truth["vlen"]["payload_bytes"]

    result = run(name, status=1 if truth["links"]["dangling"] else 0)
    printed = dict(re.findall(r"^(\S.{33})= +(\d+|undefined)\b", result.stdout, re.MULTILINE))
    assert printed == {label.ljust(34): str(value) for label, value in lines.items()}
    assert written() == files
    assert all(path in result.stderr for path in truth["links"]["dangling"])


@pytest.mark.parametrize("name", sorted(REFUSED.keys() & CASES.keys()))
def test_refusal_gives_the_reason_and_touches_nothing(name):
    Path("group_size_hist.csv").write_text("earlier")
    assert REFUSED[name] in run(name, status=1).stderr
    assert written() == {"group_size_hist.csv": "earlier"}


def test_a_histogram_that_cannot_be_written_leaves_no_other():
    Path("edge_count_hist.csv").mkdir()
    assert "edge_count_hist.csv" in sextant("nu_stat", "graphs.0001.h5", status=1).stderr
    assert not Path("group_size_hist.csv").exists()


def test_too_many_bins_are_refused():
    assert "more than 10,000,000 bins" in sextant("nu_stat", "-b", 1, "min_over_2gib.h5", status=1).stderr
    assert written() == {}


def test_flags_may_follow_the_file_and_a_shape_is_traced_once():
    assert (
        "\t\tDATASPACE ( 89 ) / ( 89 )\n\t\tSTORAGE_LAYOUT ( 89 )\n"
        in sextant("nu_stat", "graphs.0000.h5", "-v").stdout
    )
