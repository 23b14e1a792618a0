"""`extract` and `list` on real files, judged by h5py and by what each job is known to have done."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from pytest import approx

from harness import DATA, sextant, sextant_csv, sextant_json

SLURM = DATA / "slurm-22.05"
PROFILES = SLURM / "profile"
NEWER = SLURM / "slurm-26.05/profile"
MIB = 2**20


def merged(job):
    return SLURM / f"merged/job_{job}.h5"


def totals(*arguments, **options):
    return sextant_json("extract", *arguments, "--level", "totals", **options)


def recorded_tables(path, series):
    with h5py.File(path) as file:
        for step_name, step in file["Steps"].items():
            step_name = {"-4": "extern", "-6": "interactive"}.get(step_name, step_name)
            for node_name, node in step["Nodes"].items():
                if series == "Tasks":
                    for rank, rows in node.get("Tasks", {}).items():
                        yield (step_name, node_name, int(rank)), rows[:]
                elif series in node:
                    yield (step_name, node_name, None), node[series][:]


def by_table(rows):
    return {(row["step"], row["node"], row.get("rank")): row for row in rows}


@pytest.mark.parametrize("path", sorted(SLURM.glob("**/merged/*.h5")), ids=lambda path: path.stem)
def test_task_totals_equal_h5py(path):
    ours = by_table(totals(path))
    recorded = dict(recorded_tables(path, "Tasks"))
    assert ours.keys() == recorded.keys()
    for key, rows in recorded.items():
        covered = int(rows["EpochTime"][-1] - rows["EpochTime"][0])
        assert ours[key]["samples"] == len(rows)
        assert ours[key]["elapsed_s"] == rows["ElapsedTime"][-1]
        assert ours[key]["cpu_s"] == approx(rows["CPUTime"].sum())
        assert ours[key]["write_bytes"] == approx(rows["WriteMB"].sum() * MIB, abs=1)
        assert ours[key]["rss_bytes_max"] == (rows["RSS"].max() * 1024 or None)
        assert ours[key]["major_faults"] == rows["Pages"].max()
        later = rows["CPUTime"][rows["EpochTime"] > rows["EpochTime"][0]].sum()
        assert ours[key]["cpu_utilization_mean"] == (approx(later / covered) if covered else None)


def test_samples_are_the_recorded_rows_in_base_units():
    ours = sextant_json("extract", merged(1025), "--step", "1", "--rank", "2")
    rows = dict(recorded_tables(merged(1025), "Tasks"))["1", "node02", 2]
    assert [row["epoch_s"] for row in ours] == rows["EpochTime"].tolist()
    assert [row["elapsed_s"] for row in ours] == rows["ElapsedTime"].tolist()
    assert [row["rss_bytes"] for row in ours] == (rows["RSS"] * 1024).tolist()
    assert [row["cpu_s"] for row in ours] == rows["CPUTime"].tolist()
    assert ours[0]["cpu_utilization"] is None


def test_joules_are_watts_integrated_over_time():
    ours = by_table(totals(merged(1005), "--series", "energy"))
    for key, rows in recorded_tables(merged(1005), "Energy"):
        assert ours[key]["energy_j"] == (rows["Power"][1:] * np.diff(rows["EpochTime"])).sum()


@pytest.mark.parametrize("flags", [["--series", "all"], ["--level", "totals"], ["--item", "RSS"]])
def test_every_kind_of_input_and_back_end_gives_the_same(flags):
    expected = sextant("extract", merged(1025), *flags).stdout
    assert expected.count("\n") > 10
    for inputs in ([1025, PROFILES], sorted(PROFILES.glob("alice/1025_*")), [1025, PROFILES, merged(1025)]):
        assert sextant("extract", *inputs, *flags).stdout == expected
    assert sextant("extract", merged(1025), *flags, "--threads", "1").stdout == expected
    assert sextant("extract", merged(1025), *flags, env={"SEXTANT_HDF5": "library"}).stdout == expected


def test_formats_agree_and_follow_the_extension():
    rows = totals(merged(1001))
    sextant("extract", merged(1001), "--level", "totals", "-o", "out.jsonl")
    assert [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()] == rows
    as_csv = sextant_csv("extract", merged(1001), "--level", "totals")
    assert [float(row["cpu_s"]) for row in as_csv] == [row["cpu_s"] for row in rows]


def test_steps_and_ranks_are_named_and_in_numeric_order():
    assert list(dict.fromkeys(row["step"] for row in totals(merged(1007)))) == ["batch", *map(str, range(13))]
    assert [row["rank"] for row in totals(merged(1023), "--step", "0")] == list(range(12))
    assert {row["step"] for row in totals(1032, PROFILES)} >= {"extern", "interactive"}


def test_selection_by_step_host_list_and_rank():
    rows = totals(1025, PROFILES, "--step", "1-2", "--node", "node[01,03]", "--rank", "0,4-5")
    assert list(by_table(rows)) == [
        ("1", "node01", 0),
        ("1", "node03", 4),
        ("1", "node03", 5),
        ("2", "node01", 0),
    ]
    assert {row["step"] for row in totals("1025.batch", PROFILES)} == {"batch"}
    assert [row["node"] for row in totals("1015.0", PROFILES, "--node", "r1.h5n2")] == ["r1.h5n2"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([1025, PROFILES, "--step", "7"], 1, "no such step; there are batch, 0, 1, 2"),
        ([1025, PROFILES, "--node", "x"], 1, "there are node[01-04]"),
        ([1025, PROFILES, "--rank", "99"], 1, "from 0 to 7"),
        ([1025, PROFILES, "--series", "Power"], 1, "no such series"),
        ([1025, PROFILES, "--item", "Heat"], 1, "no field 'Heat'"),
        ([999, PROFILES], 1, "no profile of job 999"),
        ([1001, merged(1025)], 1, "no profile of job 1001"),
        (["absent.h5"], 1, "absent.h5: cannot open"),
        ([SLURM / "accounting/jobcomp.log"], 1, "jobcomp.log"),
        ([PROFILES], 2, "put the id of one before"),
        (["1016_3", PROFILES], 2, "JobIDRaw"),
        ([1025, PROFILES, "--level", "total"], 2, "samples, totals"),
        ([1025, PROFILES, "--node", "n[1-"], 2, "bad host list"),
    ],
)
def test_a_request_that_cannot_be_met_says_why_and_writes_nothing(arguments, status, message, tmp_path):
    assert message in sextant("extract", *arguments, "-o", "out.csv", status=status).stderr
    assert not list(tmp_path.iterdir())


def test_item_gives_the_simultaneous_peak_and_who_held_the_most():
    (peak,) = totals(merged(1023), "--item", "RSS", "--step", "0")
    assert peak["rss_bytes_sum"] == 347900 * 1024  # As sh5util 26.05 reports it.
    assert (peak["count"], peak["max_node"], peak["max_rank"], peak["peak"]) == (12, "node02", 4, True)


def test_a_step_too_short_to_sample_is_only_noted():
    result = sextant("extract", merged(1012), "--level", "totals")
    assert "no Tasks samples in step 0, 2" in result.stderr


def test_a_lost_file_is_named_and_the_rest_is_given():
    result = sextant("extract", 1003, PROFILES, "--level", "totals", status=3)
    assert "1003_0_node04.h5" in result.stderr and "node03" in result.stdout
    assert "on node02: its file holds no samples" in sextant("extract", 1028, PROFILES).stderr


def test_only_a_requeued_job_is_said_to_mix_runs():
    assert "step 1 is from an earlier run" in sextant("extract", 1004, PROFILES).stderr
    for job in (1007, 1025, 1031, 1032):
        assert "earlier run" not in sextant("extract", job, PROFILES).stderr


def test_the_later_run_of_a_node_step_wins():
    result = sextant("extract", 1004, SLURM / "snapshots/before-requeue", PROFILES)
    assert result.stdout == sextant("extract", 1004, PROFILES).stdout
    assert "holds a later run" in result.stderr


def test_swapped_network_fields_are_swapped_back():
    result = sextant(
        "extract", "1010.2", PROFILES, "--series", "Network", "--level", "totals", "--format", "json"
    )
    (row,) = json.loads(result.stdout)
    assert row["out_bytes"] == approx(12 * MIB, rel=0.1)
    assert row["packets_out"] == approx(12 * 1024, rel=0.1)
    assert "swapped" in result.stderr


def test_lustre_counters_are_differenced_whatever_they_started_from():
    for row in totals("1031.0", PROFILES, "--series", "Filesystem"):
        assert row["write_bytes"] < MIB  # The node's lifetime counter stood at 951 MiB.
    path = SLURM / "slurm-26.05/merged/job_2002.h5"
    ours = by_table(totals(path, "--series", "Filesystem"))
    for key, rows in recorded_tables(path, "Filesystem"):
        assert ours[key]["write_bytes"] == approx(rows["WriteMB"][-1] * MIB, abs=MIB / 100)


def test_unset_gpu_fields_are_unknown_and_said_to_be():
    result = sextant("extract", 2001, NEWER, "--format", "json")
    assert {(row["gpu_mem_bytes"], row["gpu_utilization"]) for row in json.loads(result.stdout)} == {
        (None, None)
    }
    assert "GPU fields hold leftover memory" in result.stderr


def test_a_profile_from_another_site(shared):
    result = sextant(
        "extract", shared / "wild/profile/balsamic-bwa-mem.h5", "--level", "totals", "--format", "json"
    )
    (row,) = json.loads(result.stdout)
    assert (row["samples"], row["elapsed_s"], row["rss_bytes_max"]) == (218, 6540, 21149536 * 1024)
    assert row["cpu_s"] == approx(67492.622)
    assert row["read_bytes"] / MIB == approx(209102.62)
    assert "more CPU time" in result.stderr


def test_list_gives_steps_nodes_series_and_units():
    rows = sextant_json("list", 1025, PROFILES)
    (rss,) = [row for row in rows if (row["step"], row["field"]) == ("1", "RSS")]
    assert (rss["job"], rss["nodes"], rss["tables"], rss["unit"]) == ("1025", "node[01-04]", 8, "KiB")
    assert rss["samples"] == sum(len(t) for key, t in recorded_tables(merged(1025), "Tasks") if key[0] == "1")
    jobs = {row["job"] for row in sextant_json("list", PROFILES, status=3)}
    assert jobs == {path.name.split("_")[0] for path in PROFILES.glob("*/*.h5")}


def test_the_input_is_never_the_output():
    copy = shutil.copy(merged(1001), "job_1001.h5")
    assert "is an input" in sextant("extract", ".", "-o", copy, status=2).stderr
    assert Path(copy).read_bytes() == merged(1001).read_bytes()
