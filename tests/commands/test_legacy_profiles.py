"""Profiles of Slurm 2.6 to 14.11. The differences are in docs/moving.md."""

import os
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import sextant, sextant_csv
from job_files import (
    LEGACY,
    content,
    copy_job,
    original_extract,
    read_manifest,
    read_records,
    read_rows,
    sh5util,
)

UTC = {"TZ": "UTC"}
JOBS = range(501, 511)
UNTOUCHED = [
    *(f"501/E-TimeSeries-{name}" for name in ("all", "Energy", "Lustre", "Network", "Task_0")),
    *(f"501/{name}" for name in ("E-Totals-Energy", "E-Totals-Network", "E-node", "E-step1", "I-step1")),
    *(f"{job}/E-TimeSeries-all" for job in (507, 509)),
    *("502/E-TimeSeries-Energy", "502/E-Totals-Energy", "502/I-Energy-Power", "502/I-Network-Packets_In"),
    *("502/I-Task-RSS", "508/E-TimeSeries-Tasks"),
]
CASES = {case["case"]: case for case in read_manifest(LEGACY / "manifest.tsv")}
UNTOUCHED += [name for name in CASES if name.startswith(("501/I-Energy", "501/I-Lustre", "501/I-Network"))]


def sampled(job):
    """What the plugin was given: {(step, node, series): rows of time and values}."""
    series = {}
    for row in read_manifest(LEGACY / "samples.tsv"):
        if row["job"] == str(job):
            values = [float(row["time"]), *map(float, row["values"].split())]
            series.setdefault((row["step"], row["node"], row["series"]), []).append(values)
    return {key: np.array(rows) for key, rows in series.items()}


def growth(counter):
    return [after - before if after >= before else after for before, after in pairwise(counter)]


def copy_legacy(job):
    return copy_job(job, LEGACY / "node-step")


def merge(job, *flags, env=UTC, **options):
    return sh5util("-j", job, "-p", "profile", "-u", "alice", *flags, env=env, **options)


@pytest.fixture(params=["merged by Slurm", "merged by Sextant"])
def export(request):
    def run(mode, job, *flags, **options):
        number = str(job).split(".")[0]
        source = LEGACY / f"merged/job_{number}.h5"
        if request.param == "merged by Sextant":
            copy_legacy(number)
            merge(number)
            source = source.name
        return sh5util(mode, "-j", job, "-i", source, "-o", "out.csv", *flags, env=UTC, **options)

    return run


def data_keys():
    return [tuple(row[1:4]) for row in read_rows() if row[0] != "Job"]


@pytest.mark.parametrize("name", UNTOUCHED)
def test_output_that_no_defect_touches_is_matched(name, export):
    words = shlex.split(CASES[name]["command"])
    mode = "-E" if "-E" in words else "-I"
    result = export(mode, words[2], *words[words.index(mode) + 1 : words.index("-o")])
    assert Path("out.csv").read_bytes() == (LEGACY / f"expected/{name}.csv").read_bytes()
    assert result.stdout == ((LEGACY / f"expected/{name}.out").read_text() if mode == "-I" else "")


@pytest.mark.parametrize("job", [501, 502, 503, 504, 507, 508, 509])
def test_merged_content_equals_the_reference_but_for_mended_totals(job):
    sources = copy_legacy(job)
    merge(job)
    assert not any(path.exists() for path in sources)
    shutil.copyfile(LEGACY / f"merged/job_{job}.h5", "reference.h5")
    mended = ("Reads", "Writes", "Megabytes", "CPU Time", "CPU Utilization", "Total Pages")
    with h5py.File(f"job_{job}.h5", "a") as ours, h5py.File("reference.h5", "a") as theirs:

        def blank_mended_totals(path, table):
            if isinstance(table, h5py.Dataset) and "/Totals/" in path:
                rows = table[()]
                for name in rows.dtype.names:
                    rows[name] = 0 if name.endswith(mended) else rows[name]
                table[()] = rows

        for file in (ours, theirs):
            file.visititems(blank_mended_totals)
        assert readable(content(ours), ours) == readable(content(theirs), theirs)


def readable(found, group):
    """Compares rows by value, since the original leaves stray bytes after each Date_Time."""
    for name, member in group.items():
        is_group = isinstance(member, h5py.Group)
        found[name] = readable(found[name], member) if is_group else (member.dtype.descr, member[()].tolist())
    return found


@pytest.mark.parametrize("job", [501, 506])
def test_lustre_totals_are_over_intervals(job, export):
    export("-E", job, "-s", "Lustre")
    samples = sampled(job)
    for row in read_records():
        for column, name in enumerate(("Reads", "Read_Megabytes", "Writes", "Write_Megabytes"), 1):
            amounts = growth(samples[row["Step"], row["Node"], "Lustre"][:, column])
            found = [float(row[f"{kind}_{name}"]) for kind in ("Min", "Ave", "Max", "Total")]
            assert found == pytest.approx(
                [min(amounts), np.mean(amounts), max(amounts), sum(amounts)], abs=1e-3
            )


@pytest.mark.parametrize("job", [501, 506, 508, 509, 510])
def test_task_totals_of_every_node_are_over_intervals(job, export):
    export("-E", job, "-s", "Tasks")
    samples = {key: rows for key, rows in sampled(job).items() if key[2].startswith("Task")}
    assert sorted(data_keys()) == sorted(samples)
    for row in read_records():
        time, _, cpu, rss, _, pages, read, _ = samples[row["Step"], row["Node"], row["Series"]].T
        rates = [
            100 * used / seconds for used, seconds in zip(growth(cpu), np.diff(time), strict=True) if seconds
        ]
        expected = {
            "Ave_CPU_Time": np.mean(growth(cpu)),
            "Total_CPU_Time": sum(growth(cpu)),
            "Min_CPU_Utilization": min(rates),
            "Ave_CPU_Utilization": np.mean(rates),
            "Ave_RSS": rss.sum() // len(rss),
            "Total_Pages": pages[-1],
            "Ave_Read_Megabytes": np.mean(growth(read)),
        }
        assert {name: float(row[name]) for name in expected} == pytest.approx(expected, abs=1e-3)


def test_stored_totals_are_mended_too():
    copy_legacy(501)
    merge(501)
    with h5py.File("job_501.h5") as file:
        totals = file["Step_0/Nodes/cn01/Totals"]
        assert totals["Lustre/Lustre Data"][0]["Total Reads"] == 244
        task = totals["Task_0/Task_0 Data"][0]
        assert (task["Ave CPU Time"], task["Min CPU Utilization"], task["Total Pages"]) == (16, 120, 7)


@pytest.mark.parametrize("job", [501, 502, 503, 504, 508])
def test_all_series_at_the_level_asked(job, export):
    export("-E", job)
    assert sorted(data_keys()) == sorted(sampled(job))
    assert read_rows()[0][:5] == ["Job", "Step", "Node", "Series", "Start_Time"]


def test_node_is_obeyed_and_headers_come_first(export):
    export("-E", 501, "-N", "cn02")
    assert sorted(data_keys()) == sorted(key for key in sampled(501) if key[1] == "cn02")
    export("-E", 501, "-s", "Task_2", "-l", "Node:TimeSeries")
    assert read_rows()[1:] == read_rows(LEGACY / "expected/501/E-TimeSeries-Task_2.csv")
    assert read_rows()[0][0] == "Job"


@pytest.mark.parametrize(
    ("job", "series", "item", "column"),
    [
        (501, "Task", "RSS", 3),
        (501, "Task_1", "RSS", 3),
        (503, "Energy", "Power", 1),
        (504, "Energy", "Power", 1),
        (507, "Energy", "Power", 1),
        (508, "Task", "RSS", 3),
        (509, "Task", "RSS", 3),
    ],
)
def test_item_values_stand_under_their_headings(job, series, item, column, export):
    export("-I", job, "-s", series, "-d", item)
    expected, found = {}, {}
    for (step, node, name), rows in sampled(job).items():
        if name.startswith(series):
            expected[step, node if series == "Energy" else f"{name} {node}"] = rows[:, column].tolist()
    for row in read_records():
        cells = {label: float(cell) for label, cell in list(row.items())[11:] if cell not in ("", "0.0")}
        assert float(row[f"Min {item.lower()}"]) == min(cells.values()) == cells[row["Min Node"]]
        assert float(row[f"Total {item.lower()}"]) == sum(cells.values())
        for label, value in cells.items():
            found.setdefault((row["StepId"], label), []).append(value)
    assert found == expected


def test_job_without_step_0():
    copy_legacy(505)
    merge(505)
    sh5util("-E", "-j", 505, "-o", "out.csv")
    assert sorted(data_keys()) == sorted(sampled(505))


def test_no_rate_for_no_time_and_a_word_on_resets(export):
    assert export("-E", 506, "-s", "Task_0", "-l", "Node:TimeSeries").returncode == 0
    rates = [row["CPU Utilization"] for row in read_records()]
    assert rates == ["0.000", "80.000", "", "70.000", "0.000", "90.000", "0.000", "70.000"]
    copy_legacy(506)
    assert "a counter fell" in merge(506, "-o", "again.h5").stderr


def test_extract_aligns_by_time():
    rows = sextant_csv("extract", 502, LEGACY / "node-step", "--series", "Energy", "--item", "Power")
    samples = [row for key, series in sampled(502).items() if key[2] == "Energy" for row in series]
    times = sorted({row[0] for row in samples})
    assert [float(row["power_w_max"]) for row in rows] == [
        max(row[1] for row in samples if row[0] == time) for time in times
    ]


def test_only_what_was_asked_is_merged_and_deleted():
    sources = copy_legacy(501)
    shutil.copyfile(sources[2], "profile/alice/501_1_cn09.h5.bak")
    merge(501, "-S", "-o", "kept.h5")
    merge(501, "-o", "kept.h5", "-S")
    assert len(os.listdir("profile/alice")) == 5
    merge("501.1")
    assert sorted(os.listdir("profile/alice")) == ["501_0_cn01.h5", "501_0_cn02.h5", "501_1_cn09.h5.bak"]
    with h5py.File("job_501.h5") as file:
        assert (list(file), list(file["Step_1/Nodes"])) == (["Step_1"], ["cn01", "cn02"])


def test_nothing_is_deleted_beside_a_corrupt_file():
    sources = copy_legacy(501)
    os.truncate(sources[0], 9000)
    assert sources[0].name in merge(501, status=255).stderr
    assert all(path.exists() for path in sources)


def test_early_spelling(export):
    export("-E", 510, "-l", "Node:TimeSeries")
    by_2_6_2 = read_rows(LEGACY / "expected/510/E-TimeSeries-all.csv")
    assert [row for row in read_rows() if row[0] != "Job"] == by_2_6_2[1:]


def test_header_spellings_stay(export):
    for series in ("Task_0", "Lustre"):
        export("-E", 501, "-s", series)
        assert read_rows()[0] == read_rows(LEGACY / f"expected/501/E-Totals-{series}.csv")[0]


def test_bad_output_and_bad_item(export):
    assert "Failed to create output file" in export("-E", 501, "-o", "nosuch/x.csv", status=255).stderr
    assert "No data item volts" in export("-I", 501, "-s", "Energy", "-d", "Volts", status=1).stderr


def upgraded_times(*arguments):
    sextant("merge", *arguments, "-o", "new.h5")
    with h5py.File("new.h5") as file:
        return file["Steps/0/Nodes/cn01/Energy"]["EpochTime"].tolist()


def test_our_legacy_job_file_keeps_absolute_time():
    copy_legacy(501)
    merge(501, env={"TZ": "Asia/Tokyo"})
    assert upgraded_times("job_501.h5", "--tz", "UTC") == sampled(501)["0", "cn01", "Energy"][:, 0].tolist()


def test_slurms_legacy_job_file_is_read_in_the_zone_given():
    times = upgraded_times(LEGACY / "merged/job_501.h5", "--tz", "+02:00")
    assert times == (sampled(501)["0", "cn01", "Energy"][:, 0] - 7200).tolist()


def test_header_without_the_series_in_the_first_step():
    shutil.copyfile(LEGACY / "merged/job_501.h5", "job_501.h5")
    with h5py.File("job_501.h5", "a") as file:
        for node in file["Step_0/Nodes"].values():
            del node["Time Series/Energy"]
    sh5util("-I", "-j", 501, "-s", "Energy", "-d", "Power")
    assert read_rows("Energy_power_501.csv") == read_rows(LEGACY / "expected/501/I-step1.csv")


@pytest.mark.parametrize("job", JOBS)
def test_totals_are_the_same_before_and_after_an_upgrade(job):
    def totals(source, **options):
        return sextant_csv(
            "extract", job, source, "--level", "totals", "--tz", "UTC", "--series", "all", **options
        )

    copy_legacy(job)
    sextant("merge", job, "-p", "profile", "--remove")
    before = totals(LEGACY / "node-step")
    assert before == totals(f"job_{job}.h5") == totals(LEGACY / "node-step", env={"SEXTANT_HDF5": "library"})
    if job != 505:
        assert before == totals(LEGACY / f"merged/job_{job}.h5")
    samples = sampled(job)
    assert len(before) == len(samples)
    for row in before:
        if row["series"] == "Tasks" and row["samples"] != "1":
            assert float(row["cpu_s"]) == sum(
                growth(samples[row["step"], row["node"], f"Task_{row['rank']}"][:, 2])
            )
        if row["series"] == "Filesystem":
            assert float(row["reads"]) == sum(growth(samples[row["step"], row["node"], "Lustre"][:, 1]))


def test_lustre_amounts_that_only_grow_are_not_taken_for_counters():
    source = copy_legacy(510)[0]
    with h5py.File(source, "a") as file:
        for total, sample in zip((5, 6, 50), file["Node_cn01/Time Series/Lustre"].values(), strict=True):
            (table,) = sample.values()
            table[0] = (*table[0].tolist()[:2], total, total, total, total)
    sextant("merge", 510, "-p", "profile")
    for profile in (source, "job_510.h5"):
        assert (
            sextant_csv("extract", profile, "--level", "totals", "--series", "Filesystem")[0]["reads"] == "45"
        )


def test_slurms_sh5util_extracts_an_upgraded_file():
    sextant("merge", 501, "-p", LEGACY / "node-step")
    for series, name, field, column in (
        ("Tasks", "Task_0", "RSS", 3),
        ("Network", "Network", "PacketsOut", 3),
    ):
        original_extract("job_501.h5", "-s", series)
        assert (
            int(read_records("original.csv")[0][f"Sum_{field}"])
            == sampled(501)["0", "cn01", name][:, column].sum()
        )


def test_layouts_do_not_mix():
    sources = copy_legacy(501)
    shutil.copyfile(LEGACY / "merged/job_501.h5", "job_501.h5")
    assert "cannot mix layouts" in sextant("merge", 501, "-p", "profile", status=1).stderr
    os.remove("job_501.h5")
    copy_job(1001)[0].rename("profile/alice/501_2_node01.h5")
    assert "cannot mix layouts" in merge(501, status=255).stderr
    assert all(path.exists() for path in sources)
    assert os.listdir() == ["profile"]


def test_merging_into_slurms_legacy_job_file_mends_it():
    sources = copy_legacy(501)
    shutil.copyfile(LEGACY / "merged/job_501.h5", "job_501.h5")
    merge(501)
    assert not any(path.exists() for path in sources)
    with h5py.File("job_501.h5") as file:
        assert file["Step_0/Nodes/cn01/Totals/Lustre/Lustre Data"][0]["Total Reads"] == 244
